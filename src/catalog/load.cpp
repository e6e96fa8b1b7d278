// From the text of the tables to a Catalog.
#include "base/parallel.h"
#include "base/version.h"
#include "catalog/catalog.h"
#include "catalog/table.h"

namespace gpuwhy {
namespace {

Backend backend_in(Row& row) {
  const auto backend = parse_enum<Backend>(row.text("backend"));
  if (!backend) row.complain("column 'backend' must be cpu, cuda, rocm or xpu");
  return backend.value_or(Backend::cpu);
}

Arch arch_in(Row& row) {
  row.required("arch");
  return row.arch("arch").value_or(Arch());
}

Release release_in(Row& row) {
  Release release{.package = row.required("package"),
                  .version = row.required("version"),
                  .variant = row.required("variant")};
  if (Version(release.version).empty())
    row.complain(strf("'{}' is not a version", release.version));
  if (release.variant.starts_with("rocm"))
    release.backend = Backend::rocm;
  else if (release.variant.starts_with("cu"))
    release.backend = Backend::cuda;
  else if (one_of(release.variant, {"xpu", "openvino"}))
    release.backend = parse_enum<Backend>(release.variant).value_or(Backend::cpu);
  else if (release.variant != "cpu")
    row.complain("a variant is cpu, xpu or openvino, or starts with cu or rocm");
  release.runtime = row.text("runtime");
  release.cpu = row.required("cpu");
  release.may_not_exist = has(words(row.text("basis"), ":, "), "row");
  release.python_min = before(row.text("python"), "-");
  release.python_max = after(row.text("python"), "-");
  release.glibc = row.text("glibc");
  release.archs = row.archs("archs");
  release.ptx = row.archs("ptx");
  release.install = row.list("install");
  for (const std::string& requirement : release.install)
    if (!is_letter(requirement[0])) row.complain(strf("'{}' is not a requirement", requirement));
  release.index = row.text("index");
  for (const std::string& pair : row.list("companions"))
    release.companions.emplace(before(pair, "="), after(pair, "="));
  release.needs = row.text("needs");
  release.basis = row.required("basis");
  release.source = row.text("source");
  return release;
}

void read_dependent(Row& row, Catalog& catalog) {
  Dependent& dependent = catalog.dependents.emplace_back(
      Dependent{row.list("distributions"), {}, row.text("compiled") == "yes"});
  for (const std::string& text : row.list("brings"))
    if (const auto requirement = parse_requirement(text))
      dependent.brings.push_back(*requirement);
    else
      row.complain(strf("'{}' is not a requirement", text));
}

void read_known_image(Row& row, Catalog& catalog) {
  const auto backend = parse_enum<Backend>(row.text("backend"));
  if (!backend) row.complain(strf("'{}' is not a back end", row.text("backend")));
  catalog.images.push_back({row.list("images"), row.required("software"), row.text("mark"),
                            backend.value_or(Backend::cpu), row.text("runtime"),
                            row.number("driver"), row.archs("archs"), row.text("since"),
                            row.text("latest"), row.text("also")});
}

void read_software_row(Row& row, Catalog& catalog) {
  const Strings traits = row.list("traits");
  const std::string route = row.text("route");
  SoftwareRow software{.distributions = row.list("distributions"),
                       .versions = row.text("versions"),
                       .imports = row.list("imports"),
                       .opens = row.list("opens"),
                       .searches = has(traits, "searches"),
                       .compiles = has(traits, "compiles"),
                       .oldest_sm = row.number("oldest_sm"),
                       .precompiled = row.text("precompiled"),
                       .route = std::string(before(route, "=")),
                       .route_sign = std::string(after(route, "=")),
                       .incidental = has(traits, "incidental"),
                       .for_cuda_12 = row.text("for_cuda_12"),
                       .advice = row.text("advice")};
  for (const std::string& name : row.list("tools")) {
    if (const auto tool = parse_enum<Tool>(name))
      software.tools.push_back(*tool);
    else
      row.complain(strf("'{}' is not a tool", name));
  }
  catalog.software.push_back(std::move(software));
}

using RowReader = void (*)(Row&, Catalog&);

constexpr std::pair<std::string_view, RowReader> kTables[] = {
    {"catalog.tsv",
     [](Row& row, Catalog& catalog) {
       catalog.date = row.text("date");
       if (!matches("2[0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]", catalog.date))
         row.complain("the date must be YYYY-MM-DD");
     }},
    {"pci-ids.tsv",
     [](Row& row, Catalog& catalog) {
       catalog.pci_ids.push_back(
           {row.required("id"), row.text("last"), row.arch("arch"), row.text("name")});
     }},
    {"gpu-names.tsv",
     [](Row& row, Catalog& catalog) {
       catalog.gpu_names.push_back({row.required("name"), arch_in(row)});
     }},
    {"gpu-aliases.tsv",
     [](Row& row, Catalog& catalog) {
       catalog.gpu_aliases.push_back({row.list("patterns"), {row.required("name"), arch_in(row)}});
     }},
    {"gpu-memory.tsv",
     [](Row& row, Catalog& catalog) {
       GpuMemory& memory = catalog.gpu_memory.emplace_back(GpuMemory{row.required("name")});
       for (const std::string& size : row.list("mebibytes"))
         memory.sizes.push_back(parse_number(size).value_or(0) << 20);
       if (memory.sizes.empty() || has(memory.sizes, uint64_t{0}))
         row.complain("column 'mebibytes' must hold numbers");
     }},
    {"model-families.tsv",
     [](Row& row, Catalog& catalog) {
       const auto cache = parse_enum<ModelFamily::Cache>(row.required("cache"));
       if (!cache) row.complain("a cache is plain, sliding, latent or hybrid");
       catalog.model_families.push_back({row.list("architectures"),
                                         cache.value_or(ModelFamily::Cache::plain),
                                         static_cast<uint64_t>(row.number("period")),
                                         static_cast<uint64_t>(row.number("window"))});
     }},
    {"amd-targets.tsv",
     [](Row& row, Catalog& catalog) {
       catalog.amd_targets.push_back({arch_in(row), row.list("graphics_ip"),
                                      row.text("integrated") == "yes", row.archs("stand_in"),
                                      row.optional("unknown_to"),
                                      row.optional("registers") == "more"});
     }},
    {"cuda-toolkits.tsv",
     [](Row& row, Catalog& catalog) {
       catalog.cuda_toolkits.push_back(
           {row.required("cuda"), row.text("driver"), row.text("series_driver"), row.text("ptx"),
            row.number("oldest_sm"), row.number("newest_sm"), row.number("newest_gcc"),
            parse_int(row.optional("adds_sm")).value_or(0), row.optional("windows_driver")});
     }},
    {"driver-branches.tsv",
     [](Row& row, Catalog& catalog) {
       catalog.driver_branches.push_back({row.number("below_sm"), row.number("last_branch")});
     }},
    {"cudnn-limits.tsv",
     [](Row& row, Catalog& catalog) {
       catalog.cudnn_limits.push_back({row.number("below_sm"), row.required("dropped_by")});
     }},
    {"vendor-libraries.tsv",
     [](Row& row, Catalog& catalog) {
       catalog.vendor_libraries.push_back({row.required("stem"), backend_in(row),
                                           row.required("name"), row.text("compute") == "yes",
                                           row.list("versions"), row.text("wheel"),
                                           row.text("conda")});
     }},
    {"known-bad.tsv",
     [](Row& row, Catalog& catalog) {
       catalog.known_bad.push_back(
           {row.required("distribution"), row.required("versions"), backend_in(row),
            row.list("archs"), row.text("severity") == "error", row.required("problem"),
            row.text("variable"), row.text("source"), row.optional("runtimes")});
     }},
    {"onnx-opsets.tsv",
     [](Row& row, Catalog& catalog) {
       catalog.opsets.push_back(
           {row.required("package"), row.required("version"), row.number("newest_opset")});
     }},
    {"software.tsv", read_software_row},
    {"dependents.tsv", read_dependent},
    {"images.tsv", read_known_image},
    {"releases.tsv",
     [](Row& row, Catalog& catalog) { catalog.releases.push_back(release_in(row)); }},
    {"releases-windows.tsv",
     [](Row& row, Catalog& catalog) { catalog.windows_releases.push_back(release_in(row)); }},
};

}  // namespace

Strings Catalog::table_names() {
  Strings names;
  for (const auto& table : kTables) names.emplace_back(table.first);
  return names;
}

Result<Catalog> Catalog::load(const StringMap& replacements) {
  const EmbeddedFiles embedded = embedded_tables();
  Catalog catalog;
  // Each table fills a member of its own. The last are the largest, and go first.
  std::array<Result<void>, std::size(kTables)> outcomes;
  parallel_for(outcomes.size(), [&](size_t job) {
    const size_t index = outcomes.size() - 1 - job;
    const auto& table = kTables[index];
    const auto replacement = replacements.find(table.first);
    const std::string_view text =
        replacement == replacements.end() ? embedded.at(table.first) : replacement->second;
    outcomes.at(index) =
        read_table(table.first, text, [&](Row& row) { table.second(row, catalog); });
  });
  for (const Result<void>& outcome : outcomes) GPUWHY_CHECK(outcome);
  return catalog;
}

const Catalog& Catalog::built_in() {
  static const Catalog catalog = load({}).value();
  return catalog;
}

}  // namespace gpuwhy
