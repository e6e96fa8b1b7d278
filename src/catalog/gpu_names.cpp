#include "catalog/gpu_names.h"

#include <bit>

namespace gpuwhy {
namespace {

/// "Radeon RX6800XT" gives rx, 6800, xt. Words that tell no two products apart are dropped.
Strings tokens_of(std::string_view name) {
  std::string spaced;
  for (const char c : replace_all(replace_all(lower(name), "(tm)", " "), "(r)", " ")) {
    if (!spaced.empty() && is_digit(c) != is_digit(spaced.back())) spaced += ' ';
    spaced += is_digit(c) || is_letter(c) ? c : ' ';
  }
  Strings tokens = words(spaced);
  std::erase_if(tokens, [](const std::string& token) {
    return one_of(token, {"nvidia", "geforce", "tesla", "amd", "ati", "radeon", "instinct",
                          "graphics", "gpu", "generation", "agx", "intel"});
  });
  return tokens;
}

/// True if the tokens from `start` describe only the board: "SXM4-80GB", "Laptop", "Max-Q".
bool is_board_detail(const Strings& tokens, size_t start) {
  if (tokens.back() == "max") return false;  // Apple's "M4 Max" is no Tesla M4
  return std::all_of(
      tokens.begin() + static_cast<std::ptrdiff_t>(start), tokens.end(),
      [](const std::string& token) {
        return (is_digit(token[0]) && token.size() <= 3) ||
               one_of(token,
                      {"sxm",     "pcie",   "pci",         "nvl",      "gb",     "g",      "hbm",
                       "e",       "oam",    "vf",          "hf",       "laptop", "mobile", "max",
                       "q",       "super",  "lhr",         "oem",      "oc",     "with",   "design",
                       "edition", "server", "workstation", "founders", "nano",   "nx"});
      });
}

Vendor vendor_named(std::string_view typed) {
  const std::string text = lower(trim(typed));
  if (starts_with_any(text, {"amd", "radeon", "instinct"})) return Vendor::amd;
  if (starts_with_any(text, {"intel", "arc", "iris", "uhd"})) return Vendor::intel;
  return starts_with_any(text, {"nvidia", "geforce", "tesla"}) ? Vendor::nvidia : Vendor::other;
}

std::string_view first_number(std::string_view text) {
  const auto* start = std::ranges::find_if(text, is_digit);
  return {start, std::find_if_not(start, text.end(), is_digit)};
}

using Matches = std::vector<const GpuName*>;

/// Tries ever looser readings, and gives the matches of the first that has any.
Matches match(const Catalog& catalog, const Strings& typed, Vendor vendor) {
  Matches exact;
  Matches without_series;
  Matches partial;
  Matches with_detail;
  size_t longest = 0;
  const std::string number(first_number(join(typed, " ")));
  for (const GpuName& row : catalog.gpu_names) {
    // In every reading one name holds all the words of the other, and most rows fail on a number.
    const std::string_view own = first_number(row.name);
    if (!contains(row.name, number) && !own.empty() && !has(typed, own)) continue;
    const Strings known = tokens_of(row.name);
    if (known.empty() || (vendor != Vendor::other && vendor != row.arch.vendor)) continue;
    const size_t series =
        one_of(known[0], {"rtx", "gtx", "gt", "rx"}) && typed[0] != known[0] ? 1 : 0;
    const Strings model(known.begin() + static_cast<std::ptrdiff_t>(series), known.end());
    if (typed == known) exact.push_back(&row);
    if (typed == model) without_series.push_back(&row);
    if (std::ranges::all_of(typed, [&](const std::string& token) { return has(known, token); }))
      partial.push_back(&row);
    if (typed.size() > model.size() && model.size() >= longest &&
        std::equal(model.begin(), model.end(), typed.begin()) &&
        is_board_detail(typed, model.size())) {
      if (model.size() > longest) with_detail.clear();
      longest = model.size();
      with_detail.push_back(&row);
    }
  }
  for (const Matches* found : {&exact, &without_series, &partial})
    if (!found->empty()) return *found;
  return with_detail;
}

void imply_arch(const Catalog& catalog, const PciId* row, Gpu& gpu) {
  const auto imply = [&](const Arch& arch, Source why) {
    gpu.arch.fill(arch, std::move(why), FactState::implied);
  };
  if (row && row->arch && row->last.empty())
    imply(*row->arch, "the catalog, by PCI id " + gpu.pci_id);
  for (const AmdTarget& target : catalog.amd_targets)
    if (has(target.graphics_ips, gpu.graphics_ip))
      imply(target.arch, "the catalog, by graphics block " + gpu.graphics_ip);
  if (!gpu.arch.known() && gpu.name.known())
    if (const auto named = find_gpu(catalog, gpu.name.value);
        named && named->arch.vendor == gpu.vendor)
      imply(named->arch, "the catalog, by the name " + gpu.name.value);
  if (row && row->arch) imply(*row->arch, {Source::Kind::guess, gpu.pci_id});
}

/// A virtual machine gives the processor's graphics another address, so the family decides.
void complete_intel_gpu(const Catalog& catalog, Gpu& gpu) {
  if (const IntelFamily* family = intel_family(gpu.arch.value);
      family && !gpu.integrated.is(family->integrated))
    gpu.integrated.set(family->integrated, "the catalog, by architecture", FactState::implied);
  else if (!gpu.pci.empty())
    gpu.integrated.fill(contains(":" + gpu.pci, ":00:02."), "its PCI address");
  const auto row = std::ranges::find(catalog.gpu_memory, gpu.name.value, &GpuMemory::name);
  if (row == catalog.gpu_memory.end() || !is_card(gpu) || gpu.memory_bytes.known()) return;
  // No file gives the size, but a resized window is the least power of two that holds it.
  const auto sized = std::ranges::find(row->sizes, gpu.bar_bytes.value, std::bit_ceil<uint64_t>);
  gpu.memory_bytes.set(sized == row->sizes.end() ? row->sizes[0] : *sized,
                       "the catalog, by the name", FactState::implied);
  if (sized == row->sizes.end() && row->sizes.size() > 1)
    gpu.largest_memory_bytes = row->sizes.back();
}

template <class T, class Imply>
void refresh(Fact<T>& fact, const Imply& imply) {
  const Fact<T> before = fact;
  if (fact.state == FactState::implied) fact = {};
  imply();
  if (!fact.known()) fact = before;
}

}  // namespace

Result<GpuName> find_gpu(const Catalog& catalog, std::string_view typed) {
  if (auto arch = parse_arch(typed)) {
    if (arch->gfx.ends_with("-generic") || arch->gfx == "amdgcnspirv" ||
        (arch->vendor == Vendor::intel && !intel_family(*arch)))
      return fail("'{}' is a compiler target, not a GPU; name one such as gfx1100", typed);
    arch->suffix = 0;
    return GpuName{"", *arch};
  }
  const Strings tokens = tokens_of(typed);
  const Matches found = tokens.empty() ? Matches() : match(catalog, tokens, vendor_named(typed));
  if (found.empty()) {
    Strings names;
    for (const GpuName& row : catalog.gpu_names) names.push_back(join(tokens_of(row.name), " "));
    Strings near;
    for (const std::string& name : nearest(join(tokens, " "), names))
      near.push_back(
          catalog.gpu_names[static_cast<size_t>(std::ranges::find(names, name) - names.begin())]
              .name);
    return fail("no GPU is known as '{}'{}. An architecture such as sm_86 or gfx1030 works too",
                typed, near.empty() || tokens.empty() ? "" : "; the nearest: " + join(near, ", "));
  }
  if (std::ranges::all_of(found, [&](const GpuName* row) { return row->arch == found[0]->arch; }))
    return **std::ranges::min_element(found, {},
                                      [](const GpuName* row) { return row->name.size(); });
  constexpr size_t kMostListed = 12;
  Strings candidates;
  for (const GpuName* row : found)
    candidates.push_back(strf("{} ({})", row->name, to_string(row->arch)));
  return fail("'{}' could be several GPUs: {}. Name one, or its architecture", typed,
              prose_list(candidates, kMostListed));
}

void complete_from_catalog(const Catalog& catalog, Host& host) {
  for (Gpu& gpu : host.gpus) {
    const PciId* row = catalog.pci_id(gpu.pci_id);
    if (gpu.name.state == FactState::implied && row) gpu.name = {};
    refresh(gpu.arch, [&] { imply_arch(catalog, row, gpu); });
    if (row && !row->name.empty())
      gpu.name.fill(row->name, "the catalog, by PCI id " + gpu.pci_id, FactState::implied);
    refresh(gpu.integrated, [&] {
      if (const AmdTarget* target = gpu.arch.known() ? catalog.amd_target(gpu.arch.value) : nullptr)
        gpu.integrated.fill(target->integrated, "the catalog, by architecture", FactState::implied);
      if (gpu.vendor == Vendor::nvidia && gpu.arch.known()) {
        const std::array kSystemsOnChip{53, 62, 72, 87, 101, 110, 121};
        gpu.integrated.fill(has(kSystemsOnChip, gpu.arch.value.sm), "the catalog, by architecture",
                            FactState::implied);
      }
    });
    if (gpu.vendor == Vendor::intel) complete_intel_gpu(catalog, gpu);
    if (!gpu.arch.known())
      gpu.arch.set_unknown(strf("no file gives it, and the catalog of {} does not know {}",
                                catalog.date,
                                gpu.pci_id.empty() ? "this GPU" : "PCI id " + gpu.pci_id));
  }
}

}  // namespace gpuwhy
