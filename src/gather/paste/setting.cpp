// The setting of a text, as topics that the tables' conditions name, and how far its program got.
#include "base/path.h"
#include "base/version.h"
#include "gather/paste/statements.h"
#include "model/vendors.h"

namespace gpuwhy {
namespace {

void add_arch_topics(const Arch& arch, const Source& source, Paste& paste) {
  constexpr int kFirstBlackwell = 100;
  constexpr int kFirstAmpere = 80;
  const auto add = [&](const std::string& topic) { paste.topics.try_emplace(topic, source); };
  add(to_string(arch.vendor));
  paste.named.try_emplace("arch", before(to_string(arch), ":"));
  if (arch.vendor == Vendor::nvidia) {
    if (arch.sm >= kFirstBlackwell) add("blackwell");
    if (arch.sm < kFirstAmpere) add("before-ampere");
  } else if (!arch.gfx.empty()) {
    add(arch.gfx);
    add(arch.gfx.substr(0, arch.gfx.size() - 1) + "x");
  }
}

void add_gpu_topics(const Statements& statements, Paste& paste) {
  std::vector<Gpu> gpus = paste.host.gpus;
  if (paste.mentioned_gpu.known()) gpus.push_back(paste.mentioned_gpu.value);
  // The processor's own graphics are rarely what a text is about, where there is a card.
  std::ranges::stable_partition(gpus, is_card);
  for (const Gpu& gpu : gpus) {
    const Source& source = gpu.name.known() ? gpu.name.source : gpu.arch.source;
    if (gpu.integrated.is(true)) paste.topics.try_emplace("integrated", source);
    if (gpu.integrated.is(true) && gpu.vendor != gpus[0].vendor) continue;
    paste.topics.try_emplace(to_string(gpu.vendor), source);
    if (gpu.arch.known()) add_arch_topics(gpu.arch.value, source, paste);
  }
  if (std::ranges::count_if(paste.host.gpus, is_card) > 1)
    paste.topics.try_emplace("several-gpus", gpus[1].name.source);
  if (const auto& driver = paste.host.nvidia.module.version; driver.known())
    paste.topics.try_emplace("nvidia", driver.source);
  for (const Statement& statement : statements) {
    if (const auto arch = parse_arch(statement["arch"]); arch && !statement.says("compiling"))
      add_arch_topics(*arch, statement.source(), paste);
    // Nobody has ROCm by default, as they have CUDA.
    if (!paste.is_about("nvidia|intel") && !statement.sighting->message->loose &&
        backend_in(statement) == Backend::rocm)
      paste.topics.try_emplace("amd", statement.source());
  }
  if (const Statement* sign = first_saying(statements, "amd_unless_other");
      sign && !paste.is_about("nvidia|intel")) {
    paste.topics.try_emplace("amd", sign->source());
    for (const Statement& statement : statements)
      if (const auto arch = parse_arch(lower(statement["amd_unless_other"])))
        add_arch_topics(*arch, statement.source(), paste);
  }
  if (paste.is_about("nvidia|amd+!xpu")) paste.topics.erase("intel");
}

/// "GPU: AMD" names no model, and still rules the other vendor's causes out.
void suppose_stated_gpu(const Statements& statements, Paste& paste) {
  const Statement* stated = first_saying(statements, "vendor");
  if (!stated || paste.mentioned_gpu.known() || paste.is_about("amd+nvidia") ||
      std::ranges::any_of(paste.host.gpus, is_judged) || !paste.is_about("amd|nvidia"))
    return;
  Gpu gpu{.vendor = paste.is_about("amd") ? Vendor::amd : Vendor::nvidia};
  gpu.name.set(strf("{} GPU", title(gpu.vendor)), stated->source());
  gpu.arch.set_unknown(stated->source());
  paste.mentioned_gpu.set(gpu, stated->source());
}

void add_system_topics(Paste& paste) {
  const System& system = paste.host.system;
  const auto add = [&](const std::string& topic, const auto& fact) {
    if (fact.known()) paste.topics.try_emplace(topic, fact.source);
  };
  add(to_string(system.os.value), system.os);
  add("container", system.container);
  add("jetson", system.jetson);
  if (system.wsl.is(true)) add("wsl", system.wsl);
  if (system.kernel.known()) paste.named.try_emplace("kernel", system.kernel.value);
  for (const auto& [name, line] : paste.variables) paste.topics.try_emplace(name, line.source);
  for (const Package& package : paste.build.packages) {
    paste.topics.try_emplace(package.name, package.path);
    if (package.backend.is(Backend::rocm) && !paste.is_about("nvidia|intel"))
      add("amd", package.backend);
  }
}

/// The first vendor's library that a message names, with the CUDA release and the wheel that have
/// it.
void name_library(const Catalog& catalog, const Statement& statement, Paste& paste) {
  const std::string file = base_name(statement["library"]);
  const VendorLibrary* row = file.empty() ? nullptr : catalog.vendor_library(file);
  if (file.empty() && statement.says("product"))
    paste.named.try_emplace("product", statement["product"]);
  if (!row || !paste.named.try_emplace("library", file).second) return;
  paste.topics.try_emplace("names-library", statement.source());
  paste.named["product"] = row->name;
  const std::string stem = library_stem(file);
  std::vector<int> releases;
  for (const int cuda : {11, 12, 13})
    if (file == catalog.cuda_soname(stem, cuda) || file == catalog.cuda_dll(stem, cuda))
      releases.push_back(cuda);
  const int own = Version(library_version(file)).part(0);
  if (releases.size() == 1) {
    paste.named["product"] += strf(" of CUDA {}", releases[0]);
    if (!row->wheel.empty()) paste.named["wheel"] = row->wheel_name(releases[0]);
  } else if (row->has_own_versions() && own > 1) {
    paste.named["product"] += strf(" {}", own);
    if (!row->wheel.empty()) paste.named["wheel"] = strf("{}=={}.*", row->wheel_name(12), own);
  }
}

void read_progress(const Statement& statement, Paste& paste) {
  const size_t line = statement.sighting->line;
  if (statement.says("sees") || statement.says("used")) {
    paste.last_found = line;
    paste.topics.try_emplace("found", statement.source());
  }
  if (statement.says("used")) {
    paste.last_used = line;
    paste.topics.try_emplace("used", statement.source());
  }
}

}  // namespace

void read_setting(const Catalog& catalog, const Statements& statements, Paste& paste) {
  constexpr size_t kMostPrompts = 64;
  for (const Statement& statement : statements) {
    for (const std::string& topic :
         words(lower(statement["topic"] + "," + statement["vendor"]), ", /+&"))
      paste.topics.try_emplace(topic, statement.source());
    for (const auto& [key, value] : statement.facts)
      if (key.starts_with("name.")) paste.named.try_emplace(std::string(after(key, ".")), value);
    if (statement.says("prompt") && paste.prompts.size() < kMostPrompts)
      paste.prompts.push_back(statement["prompt"]);
    read_progress(statement, paste);
    name_library(catalog, statement, paste);
  }
  if (const Statement* named = first_saying(statements, "container_named"))
    paste.container_named =
        replace_all(lower((*named)["container_named"]), "singularity", "apptainer");
  add_system_topics(paste);
  add_gpu_topics(statements, paste);
  suppose_stated_gpu(statements, paste);
}

}  // namespace gpuwhy
