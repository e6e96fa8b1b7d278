# Compiles the files of each folder as one. Most of the time goes on the headers and templates that
# they share, so this is several times as fast. Their private names must differ.
option(GPUWHY_UNITY "Compile each folder as one file" ON)

function(gpuwhy_unite target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${GPUWHY_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    get_filename_component(folder ${source} DIRECTORY)
    get_filename_component(group ${folder} NAME)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
