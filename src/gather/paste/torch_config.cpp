// The lines and the conditions on them are those of at::show_config() and CUDAHooks::showConfig().
#include "gather/paste/torch_config.h"

#include "base/format.h"
#include "base/version.h"
#include "model/paste.h"

namespace gpuwhy {
namespace {

constexpr std::string_view kStart = "PyTorch built with:";
constexpr std::string_view kSettings = "Build settings:";
constexpr const char* kSource = "the pasted torch.__config__.show()";
/// A block is about 3 KB, and what introduces it is less.
constexpr size_t kReach = 16 << 10;

struct Block {
  std::string lines;     // up to the settings
  std::string settings;  // empty if the paste stops before them
  bool has_gaps = false;
};

bool is_config_line(std::string_view line) {
  return std::ranges::any_of(
      Strings{"GCC ", "clang ", "MSVC ", "C++ Version", "Intel(R)", "OpenMP", " is enabled",
              "CPU capability", "Cross compiling", "XPU backend", " Runtime ", "NVCC arch",
              "code=", "CuDNN ", "MIOpen ", "Magma "},
      [&](const std::string& mark) { return contains(line, mark); });
}

bool is_setting_name(std::string_view name) {
  return !name.empty() && is_letter(name[0]) &&
         name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string_view::npos;
}

/// What a terminal or a mail program wrapped.
bool continues_settings(std::string_view line) {
  const Strings parts = words(line);
  return !parts.empty() && std::ranges::all_of(parts, [](const std::string& word) {
    return (word.starts_with('-') && word.size() > 1 && is_letter(word[1])) ||
           (word.ends_with(',') && is_setting_name(before(word, "="))) || word == "CXX_FLAGS=";
  });
}

/// A terminal breaks every long line at one width, even inside a word. The settings fill several.
std::string rejoined(std::string_view text) {
  constexpr size_t kNarrowest = 60;
  const std::string plain = replace_all(text, "\r", "");
  const auto lines = split(plain, '\n');
  size_t width = 0;
  size_t longest = kNarrowest;
  for (size_t i = 0; i + 1 < lines.size() && width == 0; ++i) {
    if (lines[i].size() >= longest && lines[i].size() == lines[i + 1].size())
      width = lines[i].size();
    longest = std::max(longest, lines[i].size());
  }
  std::string whole;
  for (size_t i = 0; i < lines.size(); ++i) {
    const bool next_is_item = i + 1 < lines.size() && trim(lines[i + 1]).starts_with("- ") &&
                              !lines[i].ends_with("\\n") && !lines[i].ends_with("\\n ");
    whole.append(lines[i]).append(width > 0 && lines[i].size() == width && !next_is_item ? ""
                                                                                         : "\n");
  }
  return whole;
}

/// `text` starts with the line that holds the block's first words.
Block cut_block(std::string_view text) {
  const std::string unescaped =
      replace_all(replace_all(after(rejoined(text), kStart), "\\r", ""), "\\n", "\n");
  Block block;
  int strangers = 0;
  for (const std::string_view line : split(unescaped, '\n')) {
    if (!block.settings.empty()) {
      if (!continues_settings(line)) break;
      block.settings += " " + std::string(trim(line));
    } else if (contains(line, kSettings) || is_config_line(line)) {
      block.has_gaps = strangers > 0 || block.has_gaps;
      block.lines += std::string(before(line, kSettings)) + "\n";
      if (contains(line, kSettings))
        block.settings = " " + std::string(trim(after(line, kSettings)));
    } else if (!trim(line).empty() && ++strangers > 4) {
      break;
    }
  }
  block.has_gaps = block.has_gaps || contains(block.lines, "...") || contains(block.lines, "…");
  return block;
}

/// Each value ends with a comma, so one without was cut short.
StringMap parse_settings(std::string_view text) {
  StringMap settings;
  std::string name;
  std::string value;
  for (const std::string& word : words(text)) {
    const bool starts = contains(word, "=") && is_setting_name(before(word, "="));
    if (starts && (name.empty() || value.ends_with(','))) {
      if (!name.empty()) settings[name] = trim(value, " ,");
      name = before(word, "=");
      value = after(word, "=");
    } else if (!value.ends_with(',') || word.starts_with('-')) {
      value += " " + word;
    }
  }
  if (!name.empty() && value.ends_with(',')) settings[name] = trim(value, " ,");
  return settings;
}

std::string version_after(std::string_view text, std::string_view mark) {
  const std::string_view rest = trim(after(text, mark), " v");
  return std::string(trim(rest.substr(0, rest.find_first_not_of("0123456789.")), "."));
}

void read_lines(const Block& block, Package& package) {
  StringMap& settings = package.settings;
  const std::string& lines = block.lines;
  // Clang also claims to be GCC 4.2, so it comes later.
  for (const char* compiler : {"GCC", "clang", "MSVC"})
    if (const std::string version = version_after(lines, strf("{} ", compiler)); !version.empty())
      settings["compiler"] = strf("{} {}", compiler, version);

  // A missing line means OFF only in a whole block, and GPU lines are printed only beside a GPU.
  const bool whole = !block.settings.empty() && !block.has_gaps && settings.contains("compiler") &&
                     contains(lines, "C++ Version");
  const bool gpu_lines = whole && contains(lines, " Runtime ");
  const bool prints_lapack = Version(package.version) >= Version("1.10");
  const struct {
    const char* key;
    const char* mark;
    bool silence_counts;
  } features[] = {
      {"mkl", "Math Kernel Library Version ", whole && lookup(settings, "BLAS_INFO") != "mkl"},
      {"onednn", "MKL-DNN ", whole},
      {"openmp", "OpenMP ", whole},
      {"lapack", "LAPACK is enabled", whole && prints_lapack && !settings.contains("LAPACK_INFO")},
      {"nnpack", "NNPACK is enabled", whole},
      {"cudnn", "CuDNN ", gpu_lines && contains(lines, "CUDA Runtime")},
      {"miopen", "MIOpen ", false},
      {"magma", "Magma ", gpu_lines}};
  for (const auto& [key, mark, silence_counts] : features) {
    if (contains(lines, mark) || silence_counts)
      settings[key] = contains(lines, mark) ? "ON" : "OFF";
    // The cuDNN line garbles version 9.1 into 90.1; CUDNN_VERSION has it right.
    if (const std::string version = version_after(lines, mark);
        !version.empty() && !one_of(key, {"openmp", "cudnn"}))
      settings[strf("{}_version", key)] = version;
  }
  if (settings.contains("LAPACK_INFO")) settings["lapack"] = "ON";
  for (const char* abi : {"0", "1"})
    if (contains(lookup(settings, "CXX_FLAGS"), strf("_GLIBCXX_USE_CXX11_ABI={}", abi)))
      settings["cxx11_abi"] = abi;
}

void read_backend(const Block& block, Package& package) {
  const auto is = [&](const char* name, std::initializer_list<std::string_view> values) {
    return one_of(lookup(package.settings, name), values);
  };
  std::string runtime = version_after(block.lines, "HIP Runtime ");
  if (!runtime.empty() || is("USE_ROCM", {"ON", "1"})) {
    package.backend.set(Backend::rocm, kSource);
  } else {
    runtime = lookup(package.settings, "CUDA_VERSION");
    if (runtime.empty()) runtime = version_after(block.lines, "CUDA Runtime ");
    if (!runtime.empty() || is("USE_CUDA", {"ON", "1"}))
      package.backend.set(Backend::cuda, kSource);
    else if (is("USE_CUDA", {"OFF", "0"}) && is("USE_ROCM", {"OFF", "0"}) &&
             !is("USE_XPU", {"ON", "1"}))
      package.backend.set(Backend::cpu, kSource);
    else
      package.backend.set_unknown("the pasted text does not say");
  }
  if (!runtime.empty()) package.runtime_version.set(runtime, kSource);
}

void read_code(const Block& block, Package& package) {
  if (!package.backend.known() || package.backend.is(Backend::cpu)) return;
  const std::string_view flags = after(block.lines, "NVCC architecture flags:");
  // A list that the paste ends in may have been cut short.
  bool whole = !block.has_gaps &&
               (!block.settings.empty() || contains(flags, "CuDNN") || contains(flags, "Magma"));
  const auto lines = split(flags, '\n');
  std::string list(lines[0]);
  for (size_t i = 1; i < lines.size() && contains(lines[i], "code="); ++i) list += trim(lines[i]);
  std::vector<CodeEntry> code;
  for (const std::string& part : words(before(list, " - "), "; ")) {
    const Strings names = words(after(part, ",code="), "[],\"\\");
    whole = whole && (part == "-gencode" || (contains(part, "arch=compute_") && !names.empty()));
    for (const std::string& name : names) {
      const auto arch = parse_arch(name);
      whole = whole && arch;
      if (arch)
        code.push_back({{*arch, name.starts_with("sm") ? CodeKind::native : CodeKind::ptx}, 1});
    }
  }
  if (!whole) code.clear();
  Library& library = package.libraries.emplace_back(Library{.path = kSource});
  if (code.empty()) library.damage = "it does not list the GPUs that this build serves";
  add_container(library.groups, std::move(code), false);
}

/// torch.__version__ nearby has the tag that TORCH_VERSION lacks.
std::string full_version(std::string_view lead, const std::string& version) {
  std::string full = version;
  for (const std::string& word : words(lead, " \t\r\n'\",=()"))
    if (!version.empty() && word.starts_with(version) &&
        starts_with_any(word.substr(version.size()), {"+", "a0", ".dev", ".post"}))
      full = word;
  return full;
}

std::string python_version(std::string_view lead) {
  std::string version;
  const Strings parts = words(lead, " \t\r\n'\",:()");
  for (size_t i = 1; i < parts.size(); ++i)
    if (parts[i - 1] == "Python" && matches("3.[0-9]*", parts[i]))
      version = Version(parts[i]).head(2);
  return version;
}

/// The last line before the transcript or the block. Of an address, the end names the build.
std::string heading_in(std::string_view lead) {
  constexpr size_t kLongest = 80;
  auto lines = split(lead, '\n');
  lines.pop_back();  // the start of the block's own line
  for (; !lines.empty(); lines.pop_back()) {
    const std::string_view line = trim(lines.back());
    if (contains(line, kSettings) || continues_settings(line)) break;
    if (starts_with_any(line, {">>>", "'", "\"", "In [", "Out[", "```", "~~~", "$ ", "Python 3",
                               "Type \"", "[GCC"}) ||
        contains(line, "__config__") || trim(line, " #*=-_:").empty())
      continue;
    if (contains(line, "://")) {
      const Strings path = words(before(after(line, "://"), " "), "/()<>");
      if (path.size() > 2) return path[path.size() - 2] + "/" + path.back();
    }
    const std::string_view title = trim(line, " #*=-_:");
    return title.size() > kLongest || title.starts_with("PyTorch: ") ? "" : std::string(title);
  }
  return {};
}

}  // namespace

std::vector<Build> read_torch_configs(std::string_view text) {
  std::vector<Build> builds;
  size_t previous = 0;
  for (size_t at = text.find(kStart); at != std::string_view::npos;
       at = text.find(kStart, previous)) {
    const size_t from = std::max(previous, at - std::min(at, kReach));
    const std::string_view lead = text.substr(from, at - from);
    previous = at + kStart.size();
    const size_t start = from + (lead.rfind('\n') + 1);
    const size_t length = before(text.substr(previous, kReach), kStart).size();
    const Block block = cut_block(text.substr(start, previous - start + length));
    if (block.lines.empty() && block.settings.empty()) continue;

    Build& build =
        builds.emplace_back(Build{.target = heading_in(lead), .kind = TargetKind::paste});
    if (const std::string python = python_version(lead); !python.empty())
      build.python.version.set(python, "the pasted text");
    Package& package =
        build.packages.emplace_back(Package{.name = "torch",
                                            .framework = Framework::torch,
                                            .path = kSource,
                                            .settings = parse_settings(block.settings)});
    package.version = full_version(lead, lookup(package.settings, "TORCH_VERSION"));
    read_lines(block, package);
    read_backend(block, package);
    read_code(block, package);
  }
  if (builds.size() == 1) builds[0].target.clear();
  return builds;
}

}  // namespace gpuwhy
