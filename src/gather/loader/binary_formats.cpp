#include "gather/loader/binary_formats.h"

#include "formats/sycl.h"
#include "gather/loader/alternatives.h"
#include "gather/loader/dll_loader.h"
#include "gather/loader/glibc.h"

namespace gpuwhy {
namespace {

Result<Outline> outline_elf(const ByteSource& file) {
  GPUWHY_TRY(elf, Elf::open(file));
  Outline outline{.damaged = !elf.section_damage().empty()};
  if (elf.section(".nv_fatbin")) outline.backends.push_back(Backend::cuda);
  if (elf.section(".hip_fatbin") || elf.section(".rocm_kpack_ref"))
    outline.backends.push_back(Backend::rocm);
  if (elf.section(kSyclTableSection)) outline.backends.push_back(Backend::xpu);
  return outline;
}

bool is_wreck_of_elf(const ByteSource& file) {
  const std::string start =
      file.read(0, std::min<uint64_t>(SELFMAG, file.size()), "magic number").value_or("");
  if (start.find_first_not_of('\0') == std::string::npos) return true;
  const auto identity = identify_elf(file);
  return std::string_view(ELFMAG).starts_with(start) && (!identity || identity->is_64_little);
}

Result<Strings> imports_of_elf(const ByteSource& file) {
  GPUWHY_TRY(elf, Elf::open(file));
  GPUWHY_TRY(dynamic, read_dynamic(elf));
  return std::move(dynamic.needed);
}

Result<Outline> outline_pe(const ByteSource& file) {
  GPUWHY_TRY(pe, Pe::open(file));
  Outline outline;
  if (pe.section(".nv_fatb")) outline.backends.push_back(Backend::cuda);
  if (pe.section(".hip_fat")) outline.backends.push_back(Backend::rocm);
  return outline;
}

bool is_wreck_of_pe(const ByteSource& file) {
  const std::string start =
      file.read(0, std::min<uint64_t>(2, file.size()), "magic number").value_or("");
  return start == "MZ" || start.find_first_not_of('\0') == std::string::npos;
}

Result<Strings> imports_of_pe(const ByteSource& file) {
  GPUWHY_TRY(imports, Pe::open(file).and_then(&Pe::imports));
  Strings names;
  for (const PeImport& import : imports) names.push_back(import.library);
  return names;
}

constexpr std::array kFormats{
    BinaryFormat{
        .os = Os::linux,
        .system = "Linux",
        .module_suffix = ".so",
        .library_pattern = "lib{}.so",
        .driver_library = "libcuda.so.1",
        .outline = outline_elf,
        .is_wreck = is_wreck_of_elf,
        .imports = imports_of_elf,
        .gpu_code = scan_gpu_code,
        .start = [](Process& process,
                    const std::string& program) { return GlibcLoader(process).start(program); },
        .open = [](Process& process, const std::string& name,
                   const OpenMode& mode) { return GlibcLoader(process).dlopen(name, mode); },
        .alternatives = find_alternatives},
    BinaryFormat{
        .os = Os::windows,
        .system = "Windows",
        .module_suffix = ".pyd",
        .library_pattern = "{}.dll",
        .driver_library = "nvcuda.dll",
        .outline = outline_pe,
        .is_wreck = is_wreck_of_pe,
        .imports = imports_of_pe,
        .gpu_code = scan_gpu_code,
        .start = [](Process& process,
                    const std::string& program) { return DllLoader(process).start(program); },
        .open = [](Process& process, const std::string& name,
                   const OpenMode& mode) { return DllLoader(process).open(name, mode); },
        .alternatives = find_dll_alternatives},
    BinaryFormat{.os = Os::macos, .system = "macOS", .module_suffix = "-darwin.so"}};

}  // namespace

std::span<const BinaryFormat> all_binary_formats() { return kFormats; }

const BinaryFormat& binary_format_of(Os os) { return kFormats.at(static_cast<size_t>(os)); }

}  // namespace gpuwhy
