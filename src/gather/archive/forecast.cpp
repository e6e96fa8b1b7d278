// A file that is left out here is still read correctly, at the cost of unpacking it again.
#include "gather/archive/forecast.h"

#include "base/path.h"
#include "formats/gpu_code.h"
#include "formats/pe.h"
#include "formats/symbols.h"

namespace gpuwhy {
namespace {

bool is_metadata(const std::string& path, const std::string& name) {
  if (name == "__init__.py")
    return parent_of(parent_of(path)).ends_with("-packages") || contains(path, "/jax_plugins/");
  return one_of(name, {"METADATA",      "PKG-INFO",      "RECORD",
                       "INSTALLER",     "WHEEL",         "top_level.txt",
                       "pyvenv.cfg",    "ld.so.cache",   "ld.so.preload",
                       "version.py",    "version.json",  "version",
                       "_rocm_init.py", "build_info.py", "build_and_package_info.py",
                       "_wheel.json",   "macros.h",      "Config.h",
                       "CUDAConfig.h",  "HIPConfig.h"}) ||
         name.ends_with(".pth") || name.ends_with(".egg-info") || name.ends_with(".icd") ||
         name.starts_with("__editable__") || path.ends_with("/_extension/utils.py");
}

bool wants(const std::string& path) {
  const std::string name = base_name(path);
  return is_library_name(name) || name.ends_with(".kpack") || is_metadata(path, name) ||
         (name.starts_with("python") && parent_of(path).ends_with("/bin"));
}

/// Their strings hold build settings, names to load, or the loader's own folders.
bool is_searched(const std::string& name) {
  return starts_with_any(
      name, {"libtorch_cpu", "libtorch_python", "libonnxruntime", "onnxruntime_pybind",
             "libctranslate2", "lib_lightgbm", "taichi_python", "libigdrcl", "libze_intel_gpu",
             "libze_loader", "libOpenCL", "ld-", "libc.so", "libc-2"});
}

void touch(const ByteSource& file, uint64_t at, uint64_t size) {
  constexpr uint64_t kBlock = 1 << 20;
  if (size > kMaxTableBytes || !fits(at, size, file.size())) return;
  for (uint64_t done = 0; done < size; done += kBlock)
    (void)file.read(at + done, std::min(kBlock, size - done), "section");
}

void read(const std::string& path, const ByteSource& file) {
  constexpr uint64_t kLargestMetadata = 16 << 20;
  const std::string name = base_name(path);
  if (!is_binary_of_interest(file)) {
    // A checkpoint may be named .pth too.
    if (file.size() <= (name.ends_with(".pth") ? 1 << 16 : kLargestMetadata))
      touch(file, 0, file.size());
    return;
  }
  scan_gpu_code(file);
  if (const auto pe = Pe::open(file)) {
    (void)(pe->imports() && pe->exports() && pe->file_version().empty());
    if (const PeSection* constants = pe->section(".rdata");
        constants && starts_with_any(name, {"onnxruntime", "ctranslate2"}))
      touch(file, constants->offset, constants->size);
  }
  const auto elf = Elf::open(file);
  const auto dynamic = elf.and_then(read_dynamic);
  if (!dynamic) return;
  (void)SymbolTable::read(*elf, *dynamic, nullptr);
  if (const auto strings = elf->offset_of(dynamic->tag(DT_STRTAB), "dynamic strings"))
    touch(file, *strings, dynamic->tag(DT_STRSZ));
  for (const Section& section : elf->sections())
    if (section.name == ".note.cuda.fwd_compatibility" ||
        (is_searched(name) &&
         one_of(section.name, {".rodata", ".comment", ".rela.dyn", ".data", ".data.rel.ro"})))
      touch(file, section.header.sh_offset, section.header.sh_size);
}

}  // namespace

ReadAhead survey_forecast() { return {wants, read}; }

}  // namespace gpuwhy
