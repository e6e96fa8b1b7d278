#include "catalog/typed_gpus.h"

#include <re2/re2.h>

#include "base/encoding.h"
#include "catalog/gpu_names.h"

namespace gpuwhy {
namespace {

using Reading = std::optional<GpuName>;

/// East Asian keyboards give wide letters and digits, and web pages other spaces and signs.
std::string in_ascii(std::string_view text) {
  constexpr char32_t kWideOffset = 0xfee0;
  std::string plain;
  for (auto next = first_character(text); next; next = first_character(text)) {
    const char32_t code = next->code;
    if (code > 0xff00 && code < 0xff5f)
      plain += static_cast<char>(code - kWideOffset);
    else if (code == U'×')
      plain += 'x';
    else if (has(std::u32string_view(U"\u00a0\u3000®™"), code))
      plain += ' ';
    else
      plain += text.substr(0, next->length);
    text.remove_prefix(next->length);
  }
  return std::string(trim(plain + std::string(text)));
}

Reading by_pci_id(const Catalog& catalog, const std::string& text) {
  std::string id;
  if (!RE2::PartialMatch(text, R"(\b((?:10de|1002|8086):[0-9a-f]{4})\b)", &id)) return std::nullopt;
  const PciId* row = catalog.pci_id(id);
  if (!row || !row->arch || !row->last.empty()) return std::nullopt;
  return GpuName{row->name, row->arch.value_or(Arch())};
}

/// "cc 8.6", torch's "(8, 6)", CMake's "86", "gfx 1030", and HSA_OVERRIDE_GFX_VERSION's "10.3.0".
Reading by_number(const Catalog& catalog, const std::string& text) {
  std::string digits;
  std::array<int, 3> parts{};
  std::optional<Arch> arch;
  if (RE2::FullMatch(text, R"(gfx[ _-]*(\w+))", &digits))
    arch = parse_arch("gfx" + digits);
  else if (RE2::FullMatch(text, R"((\d\d?)\.(\d)\.(\d\d?))", parts.data(), &parts[1], &parts[2]))
    arch = Arch::amd(parts[0], parts[1], parts[2]);
  else if (RE2::FullMatch(text,
                          R"((?:cc|sm|compute(?: capability)?)?[ :=(]*(\d\d?) *[.,]? *(\d)\)?)",
                          parts.data(), &parts[1]))
    arch = Arch::nvidia(parts[0] * 10 + parts[1]);
  if (!arch ||
      std::ranges::find(catalog.gpu_names, *arch, &GpuName::arch) == catalog.gpu_names.end())
    return std::nullopt;
  return GpuName{"", *arch};
}

Reading by_alias(const Catalog& catalog, std::string text) {
  RE2::GlobalReplace(&text, R"(\[.*|\(\w+\)|\b(nvidia|amd|ati|radeon|graphics)\b|[^a-z0-9])", "");
  for (const GpuAlias& row : catalog.gpu_aliases)
    if (matches_any(row.patterns, text)) return row.gpu;
  return std::nullopt;
}

/// Leaves out what tools and shops put around a product's name, and spells out what people shorten.
std::string product_in(std::string text) {
  constexpr std::pair<const char*, const char*> kRewrites[] = {
      // lspci, which may list several products of one chip
      {R"(^.*\[((?:geforce|quadro|tesla|radeon|instinct|arc|rtx|[a-z]{1,2}\d{1,3}\b)[^\]/]*).*)",
       R"(\1)"},
      {R"(^.*ryzen.*(?:w/|with) *(radeon \d+))", R"(\1)"},
      {R"(/pcie/sse2| mig\b.*| fe$| \d+sp\b)", ""},
      // a virtual GPU's profile
      {R"(^(?:nvidia |grid )*(rtx ?)?([a-z]?\d+s?)(?:dx?)?-\d+(?:-\d+)?[abcq]$)", R"(\1\2)"},
      {R"(^(?:.*\W)?(?:asus|msi|gigabyte|aorus|evga|zotac|pny|palit|gainward|galax|kfa2|inno3d|)"
       R"(colorful|manli|leadtek|sapphire|xfx|powercolor|asrock)\b.*?)"
       R"(\b((?:quadro )?(?:rtx|gtx|gt|rx) *(?:pro |a)?\d{3,4}(?: *(?:ti|super|xtx|xt|gre|sff|ada|blackwell)\b)*).*)",
       R"(\1)"},
      {R"(\b((?:[rg]tx *)?(?:16|[2-5]0)[5-9]0 *(?:ti)?) *[sm]$)", R"(\1)"},
      // GeForce cards are told apart by their numbers, whichever series people remember.
      {R"([rg]tx *((?:10|16|[2-5]0)[5-9]0))", R"(\1)"}};
  for (const auto& [pattern, rewrite] : kRewrites) RE2::Replace(&text, pattern, rewrite);
  return text;
}

/// Any further word, such as "laptop", may mean another size.
std::vector<uint64_t> memory_of(const Catalog& catalog, const std::string& text) {
  const auto squashed = [](std::string name) {
    static const RE2 needless(R"(nvidia|geforce|tesla|amd|radeon|instinct|[rg]tx|rx|[^a-z0-9])");
    RE2::GlobalReplace(&name, needless, "");
    if (name.ends_with('s')) name += "uper";
    return name;
  };
  // The last, as in "A100-SXM4-40GB MIG 1g.5gb".
  if (uint64_t gigabytes = 0;
      RE2::PartialMatch(text, R"(.*\b(\d{1,3}) *(?:gi?b|g)\b)", &gigabytes) && gigabytes > 0)
    return {gigabytes << 30};
  const std::string wanted = squashed(text);
  for (const GpuMemory& row : catalog.gpu_memory)
    if (squashed(lower(row.name)) == wanted) return row.sizes;
  return {};
}

/// The count before or after a name, which is taken off it.
std::optional<int> take_count(std::string& text) {
  int count = 0;
  std::string name;
  if (!RE2::FullMatch(text, R"((\d{1,2}) *[xX*] *(.+))", &count, &name) &&
      !RE2::FullMatch(text, R"((.+?) *[xX*] *(\d{1,2}))", &name, &count))
    return std::nullopt;
  text = name;
  return count;
}

}  // namespace

Result<GpuName> find_typed_gpu(const Catalog& catalog, std::string_view typed) {
  const std::string plain = in_ascii(typed);
  Result<GpuName> found = find_gpu(catalog, plain);
  if (found) return found;
  const std::string text = lower(plain);
  if (const Reading gpu = by_pci_id(catalog, text)) return *gpu;
  // A bare 100 or 120 is more likely part of a name.
  if (const Reading gpu =
          text.size() == 3 && parse_int(text) ? Reading() : by_number(catalog, text))
    return *gpu;
  if (const auto product = find_gpu(catalog, product_in(text))) return product;
  if (const Reading gpu = by_alias(catalog, text)) return *gpu;
  return found;
}

Result<std::vector<TypedGpu>> find_typed_gpus(const Catalog& catalog, std::string_view typed) {
  const std::string text = replace_all(in_ascii(typed), ", Inc", " Inc");
  const bool is_one = contains(text, ",") && by_number(catalog, lower(text));
  std::vector<TypedGpu> gpus;
  for (const std::string_view field : split(text, is_one ? '\n' : ',')) {
    std::string name(trim(field));
    const int count = find_gpu(catalog, name) ? 1 : take_count(name).value_or(1);
    if (count == 0) return fail("'{}' is no GPU at all", trim(field));
    const std::vector<uint64_t> memory = memory_of(catalog, lower(name));
    std::string unsized = name;
    RE2::Replace(&unsized, R"((?i) +\d{1,3} *gi?b$)", "");
    GPUWHY_TRY(gpu, find_typed_gpu(catalog, name).or_else([&](const Error&) {
      return find_typed_gpu(catalog, unsized);
    }));
    gpus.insert(gpus.end(), static_cast<size_t>(count), {gpu, memory});
  }
  return gpus;
}

}  // namespace gpuwhy
