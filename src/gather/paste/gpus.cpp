// Each tool in a paste lists the GPUs in its own way. These lists become one.
#include "catalog/gpu_names.h"
#include "gather/paste/statements.h"
#include "model/vendors.h"
#include "model/visibility.h"

namespace gpuwhy {
namespace {

/// Where two lists are equally long, the earlier gives the order.
constexpr std::string_view kLists[] = {"rocminfo", "query",    "csv",   "smi", "list",
                                       "amd-smi",  "rocm-smi", "lspci", "log", "label"};
constexpr size_t kMostGpus = 128;

struct Entry {
  std::string list;
  std::string key;
  Gpu gpu;
  Fact<Arch> reported;  // by the runtime, so after any override
  Fact<Arch> tool_arch;
  Strings given;      // the fields that were stated since the paste last turned to it
  Strings instances;  // of MIG, where the tool gives them no UUID
  size_t line = 0;
};

/// "0000:3b:00.0", of "00000000:3B:00.0" or "3b:00.0".
std::string pci_address(std::string_view text) {
  constexpr size_t kLength = 12;
  const std::string address = lower(text);
  return address.size() < kLength ? "0000:" + address : address.substr(address.size() - kLength);
}

Vendor vendor_in(std::string_view text) {
  const std::string name = lower(text);
  if (starts_with_any(name, {"amd", "ati", "advanced", "radeon", "instinct"})) return Vendor::amd;
  if (starts_with_any(name,
                      {"nvidia", "geforce", "tesla", "quadro", "titan", "grid", "rtx", "gtx"}))
    return Vendor::nvidia;
  return name == "intel" ? Vendor::intel : Vendor::other;
}

/// A name with no model number, such as "Radeon Vega Graphics", stands for several chips.
std::optional<Arch> arch_by_name(const Catalog& catalog, std::string_view name) {
  if (name.ends_with("...")) name = trim(name.substr(0, name.rfind(' ')));
  if (std::ranges::none_of(name, is_digit) && !contains(name, "VII") && !contains(name, "TITAN"))
    return std::nullopt;
  if (contains(name, "[")) name = before(before(after(name, "["), "]"), "/");
  const auto found = find_gpu(catalog, name);
  return found ? std::optional(found->arch) : std::nullopt;
}

/// " Corporation GA102GL [A10] [10de:2236] (rev a1)".
void read_lspci_details(std::string_view text, const Source& source, Gpu& gpu) {
  for (const std::string_view field : split(text, '[')) {
    const std::string inside(before(field, "]"));
    if (matches("[0-9a-f][0-9a-f][0-9a-f][0-9a-f]:????", inside))
      gpu.pci_id = inside;
    else if (contains(field, "]") && !contains(inside, "AMD") && !contains(inside, "VGA"))
      gpu.name.fill(inside, source);
  }
  const std::string id(after(text, "Device ").substr(0, 4));
  if (gpu.pci_id.empty() && id.size() == 4 && parse_number(id, 16) && gpu.vendor != Vendor::other)
    gpu.pci_id = strf("{:04x}:{}", info_of(gpu.vendor).pci_id, id);
}

void set_field(std::string_view field, const std::string& value, const Source& source,
               Entry& entry) {
  Gpu& gpu = entry.gpu;
  const auto number = parse_number(value);
  const auto arch = parse_arch(value);
  if (field == "name" && value != "N/A" && !value.starts_with("0x")) gpu.name.fill(value, source);
  if (field == "vendor") gpu.vendor = vendor_in(value);
  if (field == "pci") gpu.pci = pci_address(value);
  if (field == "id") gpu.pci_id = lower(value);
  if (field == "uuid") gpu.uuid = value;
  if (field == "minor") gpu.minor = parse_int(value);
  if (field == "excluded") gpu.excluded = true;
  if (field == "driver") gpu.kernel_driver.fill(value, source);
  if (field == "bytes" && number) gpu.memory_bytes.fill(*number, source);
  if (field == "mib" && number) gpu.memory_bytes.fill(*number << 20, source);
  // The MIG devices' memory is listed before the GPU's own.
  if (field == "last_mib" && number) gpu.memory_bytes.set(*number << 20, source);
  if (field == "mig" && std::ranges::count(gpu.devices, value, &Device::uuid) == 0)
    gpu.devices.push_back({.index = static_cast<int>(gpu.devices.size()), .uuid = value});
  if (field == "instance" && !has(entry.instances, value)) {
    entry.instances.push_back(value);
    gpu.devices.push_back({.index = static_cast<int>(gpu.devices.size())});
  }
  if (!arch) return;
  if (field == "arch") entry.reported.set(*arch, source);
  // rocm-smi has printed gfx90a as "gfx9010", so its word counts only where the catalog has none.
  if (field == "smi_arch") entry.tool_arch.set(*arch, source);
  if (field == "isa" && entry.reported.value.gfx == arch->gfx) entry.reported.value = *arch;
  // HIP makes up a compute capability for AMD's GPUs.
  if (field == "capability" && !entry.reported.known()) gpu.arch.fill(*arch, source);
}

class Lists {
 public:
  std::vector<Entry> entries;
  Fact<std::string> driver;  // from a CSV column

  void read(const Statement& statement) {
    if (statement.says("csv")) return read_csv(statement);
    if (statement.says("gpus")) {  // "list:0,1,2"
      const std::string keys = statement["gpus"];
      for (const std::string& key : words(after(keys, ":"), ",")) {
        turn_to(std::string(before(keys, ":")), key);
        set_fields(statement);
      }
      return;
    }
    const std::string list = statement["in"] + statement["next"];
    constexpr size_t kLongestBlock = 400;
    const bool current = current_ < entries.size() && entries[current_].list == list &&
                         statement.sighting->line < entries[current_].line + kLongestBlock;
    if (const std::string address = statement["gpu"]; !address.empty())
      turn_to(std::string(before(address, ":")), std::string(after(address, ":")));
    else if (statement.says("next") && (!current || repeats_a_field(statement)))
      turn_to(list, "");
    else if (!current)
      return;
    set_fields(statement);
  }

 private:
  void turn_to(const std::string& list, const std::string& key) {
    const auto found = std::ranges::find_if(entries, [&](const Entry& entry) {
      return !key.empty() && entry.list == list && entry.key == key;
    });
    current_ = static_cast<size_t>(found - entries.begin());
    if (found != entries.end())
      found->given.clear();
    else if (list != "other" && entries.size() < kMostGpus * 4)
      entries.push_back({list, key});
  }

  bool repeats_a_field(const Statement& statement) const {
    return std::ranges::any_of(entries[current_].given, [&](const std::string& field) {
      return field != "gpu.vendor" && statement.says(field);
    });
  }

  void set_fields(const Statement& statement) {
    if (current_ >= entries.size()) return;
    Entry& entry = entries[current_];
    entry.line = statement.sighting->line;
    for (const auto& [key, value] : statement.facts) {
      if (!key.starts_with("gpu.")) continue;
      add_once(entry.given, key);
      set_field(after(key, "."), value, statement.source(), entry);
    }
    if (statement.says("gpu.lspci"))
      read_lspci_details(replace_all(statement["gpu.lspci"], "\n", " "), statement.source(),
                         entry.gpu);
  }

  void read_csv(const Statement& statement) {
    const StringMap fields{{"name", "name"},        {"gpu_name", "name"},
                           {"uuid", "uuid"},        {"pci.bus_id", "pci"},
                           {"memory.total", "mib"}, {"compute_cap", "capability"}};
    const Strings rows = words(statement["csv"], "\n");
    const auto columns = split(rows[0], ',');
    for (size_t row = 1; row < rows.size(); ++row) {
      const auto cells = split(rows[row], ',');
      if (cells.size() != columns.size()) break;
      turn_to("csv", std::to_string(row));
      for (size_t i = 0; i < cells.size() && current_ < entries.size(); ++i) {
        const std::string column(before(trim(columns[i]), " "));
        const std::string cell(before(trim(cells[i]), " MiB"));
        const Source source = Source::at_line(statement.sighting->line + row, column);
        if (cell.starts_with('[') || contains(cell, "N/A")) continue;
        set_field(lookup(fields, column), cell, source, entries[current_]);
        if (one_of(column, {"driver_version", "kmd_version"}) && matches("[1-9]??.[0-9]*", cell))
          driver.fill(cell, source);
      }
    }
  }

  size_t current_ = SIZE_MAX;
};

/// Works out the vendor and the true architecture.
void identify(const Catalog& catalog, Entry& entry) {
  Gpu& gpu = entry.gpu;
  auto own = arch_by_name(catalog, gpu.name.value);
  std::string source = strf("the catalog, by the name in {}", to_string(gpu.name.source));
  if (const PciId* row = catalog.pci_id(gpu.pci_id); row && row->arch && row->last.empty()) {
    own = row->arch;
    source = "the catalog, by PCI id " + gpu.pci_id;
  }
  if (gpu.vendor == Vendor::other) gpu.vendor = vendor_in(gpu.name.value);
  if (gpu.vendor == Vendor::other && entry.reported.known())
    gpu.vendor = entry.reported.value.vendor;
  if (gpu.vendor == Vendor::other && own) gpu.vendor = own->vendor;
  if (gpu.arch.known() && gpu.arch.value.vendor != gpu.vendor) gpu.arch = {};
  if (own && own->vendor != gpu.vendor) own.reset();
  // Early drivers gave MI300s the numbers gfx940 and gfx941.
  const std::string& reported = entry.reported.value.gfx;
  const bool overridden = own && gpu.vendor == Vendor::amd && own->gfx != reported &&
                          !(reported.starts_with("gfx94") && own->gfx.starts_with("gfx94"));
  if (entry.reported.known() && !overridden) gpu.arch = entry.reported;
  if (entry.tool_arch.known() && (!own || own == entry.tool_arch.value) && !gpu.arch.known())
    gpu.arch = entry.tool_arch;
  if (own) gpu.arch.fill(*own, source, FactState::implied);
}

using List = std::vector<const Entry*>;

/// The entry of another list that is the same GPU, or one just like it.
const Entry* counterpart(const List& own, size_t index, const List& other) {
  const Gpu& gpu = own[index]->gpu;
  for (const Entry* entry : other)
    if (!gpu.pci.empty() && entry->gpu.pci == gpu.pci) return entry;
  if (own.size() != other.size()) return nullptr;
  const Gpu& twin = other[index]->gpu;
  const bool differ = (!gpu.pci.empty() && !twin.pci.empty()) ||
                      (gpu.arch.known() && twin.arch.known() && !own[index]->reported.known() &&
                       !other[index]->reported.known() && gpu.arch.value != twin.arch.value);
  const bool alike = gpu.vendor == Vendor::nvidia || gpu.arch.value.gfx == twin.arch.value.gfx;
  return !differ && (own.size() == 1 || alike) ? other[index] : nullptr;
}

void enrich(Entry& entry, const Entry& other) {
  Gpu& gpu = entry.gpu;
  const auto take = [](auto& fact, const auto& from) {
    if (!fact.known()) fact = from;
  };
  if (gpu.name.value.ends_with("...") && other.gpu.name.known()) gpu.name = {};
  take(gpu.name, other.gpu.name);
  take(gpu.arch, other.gpu.arch);
  take(gpu.kernel_driver, other.gpu.kernel_driver);
  take(gpu.memory_bytes, other.gpu.memory_bytes);
  take(entry.reported, other.reported);
  if (gpu.pci.empty()) gpu.pci = other.gpu.pci;
  if (gpu.pci_id.empty()) gpu.pci_id = other.gpu.pci_id;
  if (gpu.uuid.empty()) gpu.uuid = other.gpu.uuid;
  if (gpu.devices.empty()) gpu.devices = other.gpu.devices;
}

/// The longest list of a vendor's GPUs, with what the others add to it.
std::vector<Entry> merged(const std::vector<Entry>& entries, Vendor vendor) {
  std::vector<List> lists;
  for (const std::string_view name : kLists) {
    List list;
    for (const Entry& entry : entries) {
      // Logs and prose name one GPU in several ways.
      const bool repeat = one_of(name, {"log", "label"}) && !parse_int(entry.key) &&
                          std::ranges::any_of(list, [&](const Entry* earlier) {
                            return earlier->gpu.arch.value == entry.gpu.arch.value;
                          });
      if (entry.list == name && entry.gpu.vendor == vendor && !repeat) list.push_back(&entry);
    }
    if (!list.empty() && (name != "label" || lists.empty())) lists.push_back(std::move(list));
  }
  std::vector<Entry> gpus;
  if (lists.empty()) return gpus;
  const List& longest = *std::ranges::max_element(lists, {}, &List::size);
  for (size_t i = 0; i < std::min(longest.size(), kMostGpus); ++i) {
    gpus.push_back(*longest[i]);
    for (const List& other : lists)
      if (const Entry* twin = counterpart(longest, i, other)) enrich(gpus.back(), *twin);
  }
  return gpus;
}

/// A runtime that calls a GPU by another's name has been told to.
void infer_override(const Entry& entry, Paste& paste) {
  const Arch& claimed = entry.reported.value;
  if (entry.gpu.vendor != Vendor::amd || !entry.reported.known() ||
      claimed.gfx == entry.gpu.arch.value.gfx)
    return;
  const std::string name = "HSA_OVERRIDE_GFX_VERSION";
  if (paste.host.variables.try_emplace(name, override_spelling(claimed)).second)
    paste.variables[name] = {strf("the runtime calls it {}, so {} is set", claimed.gfx, name),
                             entry.reported.source};
}

void read_mention(const Catalog& catalog, const Statements& statements, Paste& paste) {
  for (const Statement& statement : statements) {
    const auto arch =
        statement.says("mentioned") ? arch_by_name(catalog, statement["mentioned"]) : std::nullopt;
    if (!arch) continue;
    if (paste.mentioned_gpu.known() && !paste.mentioned_gpu.value.arch.is(*arch))
      return paste.mentioned_gpu.set_unknown("several are named");
    Gpu gpu{.vendor = arch->vendor};
    gpu.name.set(statement["mentioned"], statement.source());
    gpu.arch.set(*arch, statement.source(), FactState::implied);
    paste.mentioned_gpu.fill(gpu, statement.source());
  }
}

}  // namespace

void read_gpus(const Catalog& catalog, const Statements& statements, Paste& paste) {
  Lists lists;
  for (const Statement& statement : statements) lists.read(statement);
  for (Entry& entry : lists.entries) identify(catalog, entry);
  std::erase_if(lists.entries, [](const Entry& entry) {
    return entry.list == "label" && !entry.gpu.arch.known();
  });
  Host& host = paste.host;
  host.nvidia.module.version = lists.driver;
  host.gpus_listed.set_unknown("pasted text may leave GPUs out");
  bool by_runtime = false;
  for (const VendorInfo& row : all_vendors()) {
    if (row.vendor == Vendor::other) continue;
    for (Entry& entry : merged(lists.entries, row.vendor)) {
      identify(catalog, entry);
      infer_override(entry, paste);
      by_runtime = by_runtime || entry.reported.known();
      host.gpus.push_back(entry.gpu);
    }
  }
  // A runtime lists only what the masks left it, so they are not applied again.
  const std::string mask = visible_devices(host, Vendor::amd).hidden_by;
  if (by_runtime && mask == "ROCR_VISIBLE_DEVICES" &&
      matches("[1-9]*", lookup(host.variables, mask)))
    host.variables.erase(mask);
  if (!paste.sees_gpu.empty())
    std::erase_if(host.variables, [](const auto& variable) {
      return variable.first.ends_with("_VISIBLE_DEVICES");
    });
  complete_from_catalog(catalog, host);
  if (std::ranges::none_of(host.gpus, is_judged)) read_mention(catalog, statements, paste);

  for (const Statement& statement : statements) {
    if (statement.says("blas_arch")) add_once(paste.blas_archs, statement["blas_arch"]);
    for (const Entry& entry : lists.entries)
      if (entry.list == "log" && entry.key == statement["failing_device"] && entry.gpu.arch.known())
        paste.failing_arch.fill(entry.gpu.arch.value, statement.source());
  }
}

}  // namespace gpuwhy
