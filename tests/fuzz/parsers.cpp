// Every parser, followed by the code that trusts what it gives. GPUWHY_PARSER chooses one.
#include <cstdlib>

#include "base/demangle.h"
#include "base/encoding.h"
#include "base/escape.h"
#include "base/node_list.h"
#include "base/path.h"
#include "base/version.h"
#include "catalog/gpu_names.h"
#include "catalog/releases.h"
#include "catalog/table.h"
#include "catalog/typed_gpus.h"
#include "formats/c_header.h"
#include "formats/constants.h"
#include "formats/flat_json.h"
#include "formats/gpu_code.h"
#include "formats/intel_devices.h"
#include "formats/loader_cache.h"
#include "formats/ort_providers.h"
#include "gather/apps/apps.h"
#include "gather/archive/container.h"
#include "gather/archive/forecast.h"
#include "gather/archive/image_layout.h"
#include "gather/archive/sif.h"
#include "gather/archive/wheels.h"
#include "gather/fleet/lines.h"
#include "gather/fleet/transcript.h"
#include "gather/host/parts.h"
#include "gather/launch/launch.h"
#include "gather/models/model_target.h"
#include "gather/models/models.h"
#include "gather/paste/paste.h"
#include "gather/paste/torch_config.h"
#include "gather/project/project.h"
#include "gather/software/read_build.h"
#include "judge/advice/advise.h"
#include "judge/configure/targets.h"
#include "judge/container_runtime.h"
#include "judge/diff/diff.h"
#include "judge/explain/explain.h"
#include "judge/gate.h"
#include "judge/inspect.h"
#include "judge/plan/plan.h"
#include "judge/plan/select.h"
#include "model/variable_lines.h"
#include "report/builds.h"
#include "report/secrets.h"
#include "report/sheet.h"
#include "report/text.h"

namespace gpuwhy {
namespace {

const Catalog& catalog() { return Catalog::built_in(); }

void require(bool holds) {
  if (!holds) std::abort();
}

/// Chooses the inputs that go on to a step which takes far longer than parsing does. By a hash,
/// as a fuzzer would learn to keep any simpler property.
bool is_sampled(const std::string& data) { return gnu_hash(data) % 17 == 0; }

void require_plain(Page& page) {
  require(std::ranges::none_of(page.take(), [](unsigned char c) { return c < ' ' && c != '\n'; }));
}

void judge_and_show(const std::vector<Build>& builds, const std::vector<Host>& hosts) {
  Page page(false);
  show_check(page, advise(catalog(), judge(catalog(), builds, hosts, {})), builds);
  require_plain(page);
}

void use_builds(const std::vector<Build>& builds) {
  static const std::vector kHosts{describe_host(catalog(), "A100").value(),
                                  describe_host(catalog(), "gfx1030").value(),
                                  describe_host(catalog(), "A770").value()};
  judge_and_show(builds, kHosts);
  Page page(false);
  Inspection inspection{gpus_served(catalog(), builds), {Arch::nvidia(80)}};
  apply_gate(builds, {inspection.required}, inspection);
  show_inspection(page, builds, inspection);
  show_builds(page, builds, inspection, true);
  if (builds.size() > 1) show_diff(page, compare_builds(catalog(), builds));
  require_plain(page);
  require(read_manifest(write_manifest(builds, {}, {})).has_value());
}

void use_host(const Host& host) {
  static const std::vector kBuilds{
      build_of(catalog(), find_release(catalog(), "torch==2.10.0+cu128", "x86_64").value()),
      build_of(catalog(), find_release(catalog(), "torch==2.10.0+rocm7.1", "x86_64").value()),
      build_of(catalog(), find_release(catalog(), "torch==2.10.0+xpu", "x86_64").value())};
  judge_and_show(kBuilds, {host});
  Page page(false);
  show_host(page, host);
  require_plain(page);
  require(read_snapshot(write_snapshot(host, {}, Layout::one_line)).has_value());
}

void elf(const std::string& data) {
  const auto file = std::make_shared<MemorySource>(data);
  scan_gpu_code(*file);
  const auto headers = Elf::open(*file);
  if (!headers) return;
  (void)find_strings(*file, "lib");
  (void)read_ort_providers(*headers);
  (void)read_intel_devices(*headers);
  const auto dynamic = read_dynamic(*headers);
  if (!dynamic) return;
  (void)read_symbol_uses(*headers, *dynamic);
  if (const auto symbols = SymbolTable::read(*headers, *dynamic, file))
    for (const Import& wanted : symbols->imports())
      (void)(symbols->defines(wanted) || symbols->defines("own"));
}

void pe(const std::string& data) {
  const MemorySource file(data);
  scan_gpu_code(file);
  (void)library_version(std::string(before(data, "\n").substr(0, 40)) + ".dll");
  const auto headers = Pe::open(file);
  if (!headers) return;
  (void)(headers->file_version().empty() && read_ort_providers(*headers));
  (void)find_strings(file, "dll");
  const PeExports exports = headers->exports().value_or(PeExports());
  for (const PeImport& import : headers->imports().value_or(std::vector<PeImport>()))
    for (const std::string& function : import.functions) (void)exports.has(function);
}

void gpu_code(const std::string& data) {
  const Library library = scan_gpu_code(MemorySource(data)).library;
  (void)total_code(library);
  Inspection inspection;
  apply_gate({{.packages = {{.libraries = {library}}}}}, {{Arch::nvidia(80), Arch::amd("gfx90a")}},
             inspection);
  (void)read_kpack_reference(data, 0);
  (void)scan_gpu_code(MemorySource(data), Stubs::where_telling);
  FatbinSieve sieve;
  for (const std::string& block : {data.substr(0, data.size() / 2), data.substr(data.size() / 2)})
    (void)sieve.needless_in(block);
}

void archive(const std::string& data) {
  const auto file = std::make_shared<MemorySource>(data);
  if (const auto wheel = open_wheel("wheel", file))
    (void)read_wheels({*open_folder_tree("/"), catalog()}, {*wheel});
  Progress progress("", 0);
  ArchiveTree tree(survey_forecast(), data.size());
  // The second time, its whiteouts and links meet what the first left.
  for (int round = 0; round < 2; ++round) (void)tree.add_layer(file, round == 0, progress);
  UnreadList unread;
  for (const std::string& path : tree.walk("/", 4, unread)) (void)tree.read(path);
  for (const ChosenImage& image :
       list_images(tree, "", "x86_64").value_or(std::vector<ChosenImage>())) {
    (void)read_config(tree, image.manifest.config.path);
    (void)apply_layers(tree, image.manifest, false, "");
  }
}

/// A form feed starts each file, whose first line is its path. "PATH -> TARGET" is a link.
std::string as_tar(std::string_view files) {
  std::string tar;
  for (const std::string_view file : split(files, '\f')) {
    const std::string_view name = before(file, "\n");
    const bool link = contains(name, " -> ");
    const std::string_view content = link ? "" : after(file, "\n");
    std::string header(512, '\0');
    before(name, " -> ").copy(header.data(), 100);
    after(name, " -> ").copy(&header[157], 100);
    header.replace(124, 11, strf("{:011o}", content.size()))
        .replace(148, 9, link ? "        2" : "        0");
    unsigned sum = 0;
    for (const unsigned char byte : header) sum += byte;
    tar += header.replace(148, 6, strf("{:06o}", sum))
               .append(content)
               .append((512 - content.size() % 512) % 512, '\0');
  }
  return tar;
}

/// What /a holds: an application, an environment with its activation, or a model. /s is Ollama's
/// store.
void folder_of_software(const SurveyOptions& options, bool goes_on) {
  std::vector<Build> builds;
  if (auto application = read_application(options, "/a")) builds.push_back(std::move(*application));
  if (const auto environment = find_environment(options.tree, "/a", options.variables))
    builds.push_back(read_own_environment(options, *environment, "/a"));
  for (const char* name : {"/a", "m"})
    if (const auto model = read_named_model(options, name, {"/s"}))
      builds.push_back(build_for_model(*model));
  if (goes_on && !builds.empty()) use_builds(builds);
}

/// All that is read from /sys, /proc and /etc, from toolkits, and from installed software.
void root(const std::string& data) {
  ArchiveTree tree({}, 0);
  Progress progress("", 0);
  (void)tree.add_layer(std::make_shared<MemorySource>(as_tar(data)), true, progress);
  const StringMap variables = parse_pairs(tree.text("/variables"), '=');
  if (tree.exists("/target")) {
    if (const auto build = read_launch({tree, catalog(), variables, "/"}, tree.text("/target"));
        build && is_sampled(data))
      use_builds({*build});
    return;
  }
  if (tree.exists("/a") || tree.exists("/s"))
    return folder_of_software({tree, catalog(), variables, "/"}, is_sampled(data));
  if (tree.exists("/sys")) {
    const Host host = probe_host(tree, variables, catalog(), AskTool::for_everything);
    if (is_sampled(data)) use_host(host);
    return;
  }
  const auto builds = read_container({.tree = tree, .catalog = catalog(), .detail = Detail::full},
                                     tree, {.variables = variables}, "image");
  if (is_sampled(data)) use_builds(builds);
}

void small(const std::string& data) {
  (void)read_loader_cache(data);
  (void)parse_core_metadata(data);
  (void)parse_record(data, {".so"});
  (void)parse_assignments(data);
  (void)quoted_strings_by_line(data);
  (void)unconditional_imports(data);
  (void)parse_defines(data);
  (void)parse_build_strings(data);
  (void)printable(to_utf8(data));
  const std::string line(before(data, "\n").substr(0, 200));
  (void)satisfies(before(line, " "), after(line, " "));
  (void)parse_requirement(line);
  (void)marker_holds(line, {"3.11", "x86_64"});
  (void)meets_requirement(catalog(), line, "535.104", {});
  if (const auto arch = parse_arch(line)) require(parse_arch(to_string(*arch)) == arch);
  if (line.starts_with('?') && line.size() < 24) (void)find_gpu(catalog(), line.substr(1));
  if (const auto nodes = expand_nodes(line); nodes && nodes->size() < 1000)
    (void)fold_nodes(*nodes);
  (void)read_table("table", after(data, "\n"),
                   [](Row& row) { (void)(row.archs("archs").size() + row.number("newest_gcc")); });
  if (is_sampled(data) && has(Catalog::table_names(), line))
    (void)Catalog::load({{line, std::string(after(data, "\n"))}});
}

void model(const std::string& data) {
  // The weights that a header promises are not there, and are never read.
  struct Padded final : ByteSource {
    explicit Padded(const std::string& start) : head(start) {}
    uint64_t size() const override { return uint64_t{1} << 40; }
    Result<void> fill(uint64_t at, std::span<std::byte> out) const override {
      if (at > head.size()) return fail("beyond the input");
      std::ranges::fill(out, std::byte{0});
      std::ranges::copy(
          std::as_bytes(std::span(head)).subspan(at, std::min(out.size(), head.size() - at)),
          out.begin());
      return {};
    }
    const std::string& head;
  };
  (void)read_gguf(MemorySource(data));
  Model sized;
  if (const auto header = read_gguf(Padded(data)))
    sized = model_of(catalog(), {*header});
  else if (const auto config = read_flat_json(data))
    apply_config(*config, sized);
  else
    return;
  (void)layers_that_fit(sized, {.context = 1 << 24}, sized.weights / 2);
  static const std::vector kHosts{describe_host(catalog(), "4090").value()};
  if (is_sampled(data)) judge_and_show({build_for_model(sized)}, kHosts);
}

void documents(const std::string& data) {
  if (auto host = read_snapshot(data)) {
    complete_from_catalog(catalog(), *host);
    use_host(*host);
  }
  if (const auto builds = read_manifest(data)) use_builds(*builds);
  (void)read_oci_manifest(data);
  (void)read_docker_manifest(data);
  (void)read_image_config(data);
}

void fleet(const std::string& data) {
  const HostSink sink = [](const Host&) { return Result<void>(); };
  Transcript transcript("fleet", Transcript::Scope::stream, sink);
  LineSplitter lines =
      transcript_lines([&](std::string_view line) { return transcript.add(line); });
  const size_t half = data.size() / 2;
  if (lines.feed(data.substr(0, half)) && lines.feed(data.substr(half)) && lines.finish())
    (void)transcript.finish();
}

void plan_requirements(const std::string& data) {
  const auto wishes = read_wishes(catalog(), words(data, "\n"), nullptr, {"3.12", "x86_64"});
  if (!wishes || !is_sampled(data)) return;
  for (const Request& request : wishes->requests)
    if (!check_known(catalog(), request, "x86_64")) return;
  Page page(false);
  show_plans(page, make_plans(catalog(), *wishes, {describe_host(catalog(), "sm_80").value()},
                              {.cpu = "x86_64"}));
  require_plain(page);
}

void hide_and_publish(const std::string& data) {
  Secrets secrets;
  secrets.learn_from(data);
  const sheet::Sheet sheet{secrets.hide(data), {}, {sheet::Command{secrets.hide_in_command(data)}}};
  require(!contains(write_html(sheet), "<script"));
  require(!contains(before(write_markdown(sheet), "\n"), "<script"));
}

/// The first character says what the rest is.
void typed(const std::string& data) {
  const std::string rest = data.empty() ? "" : data.substr(1);
  if (data.starts_with('r')) plan_requirements(rest);
  if (data.starts_with('s')) hide_and_publish(rest);
  if (data.starts_with('g') && is_sampled(data))
    (void)find_typed_gpus(catalog(), rest.substr(0, 60));
  if (VariableScript script({}); data.starts_with('v'))
    for (const std::string& line : unconditional_lines(rest))
      (void)(script.follow(line).empty() && script.words_of(line));
  if (data.starts_with('_')) (void)demangle(data);
  if (data.starts_with('a'))
    (void)parse_targets({catalog()}, rest.substr(0, is_sampled(data) ? 200 : 12), "--arch")
        .map(for_torch);
  if (Host host; data.starts_with('n') && read_nvidia_smi_answer(rest, host) && is_sampled(data))
    use_host(host);
}

void paste(const std::string& data) {
  (void)read_torch_configs(data);
  const auto pasted = read_paste(catalog(), data);
  if (!pasted || !is_sampled(data)) return;
  Page page(false);
  show_check(page, explain(catalog(), *pasted, nullptr).report, {});
  require_plain(page);
  if (!contains(data, "built with")) return;
  if (const auto builds = pasted_builds(catalog(), data)) use_builds(*builds);
}

/// Files apart by form feeds, each after a line with its name. The first is the target.
void project(const std::string& data) {
  StringMap texts;
  for (const std::string_view part : split(data, '\f'))
    texts.emplace(before(part, "\n"), after(part, "\n"));
  ProjectFiles files(
      [&](const std::string& path) -> Result<std::string> {
        if (!texts.contains(path)) return fail("absent");
        return texts[path];
      },
      {});
  (void)sif_root_offset(MemorySource(data));
  const auto file = files.open(std::string(before(before(data, "\f"), "\n")));
  if (!file || !is_project_file(*file)) return;
  if (!is_sampled(data)) {
    Project built;
    (void)(read_project_file(files, *file) || read_compose(files, *file) ||
           read_dockerfile(files, *file, {}, built));
    return;
  }
  const auto tree = open_folder_tree("/nowhere");
  const auto builds = read_project({*tree, Catalog::built_in()}, files, *file, {});
  const std::vector<Host> hosts{
      describe_host(Catalog::built_in(), data.size() % 2 ? "sm_61" : "gfx1031").value()};
  if (builds) (void)advise(Catalog::built_in(), judge(Catalog::built_in(), *builds, hosts, {}), {});
}

auto chosen_parser() {
  const std::map<std::string, void (*)(const std::string&)> parsers{
      {"elf", elf},     {"gpu-code", gpu_code},   {"archive", archive}, {"root", root},
      {"small", small}, {"documents", documents}, {"fleet", fleet},     {"paste", paste},
      {"typed", typed}, {"model", model},         {"project", project}, {"pe", pe}};
  const char* name = std::getenv("GPUWHY_PARSER");
  return parsers.at(name ? name : "");
}

}  // namespace
}  // namespace gpuwhy

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto kParser = gpuwhy::chosen_parser();
  kParser({reinterpret_cast<const char*>(data), size});
  return 0;
}
