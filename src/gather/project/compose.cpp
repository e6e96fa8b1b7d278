// A Compose file, with its override, `include`, `extends` and variables. See the Compose
// specification.
#include "base/path.h"
#include "gather/project/readers.h"

namespace gpuwhy {
namespace {

/// NAME=VALUE lines, where a value may have quotes, a comment and earlier variables.
void read_env_file(const TextFile& file, StringMap& variables) {
  for (int number = 1; number <= file.line_count(); ++number) {
    std::string_view line = trim(file.text_of(number));
    if (line.starts_with("export ")) line = trim(after(line, " "));
    const size_t sign = line.find_first_of("=:");
    if (line.starts_with('#') || sign == std::string_view::npos) continue;
    std::string_view value = trim(line.substr(sign + 1));
    const std::string quote(starts_with_any(value, {"'", "\""}) ? value.substr(0, 1) : "");
    value = quote.empty() ? trim(before(value, " #")) : before(value.substr(1), quote);
    Strings unset;
    constexpr size_t kLongest = 4096;
    variables[std::string(trim(line.substr(0, sign)))] =
        (quote == "'" ? std::string(value) : expand_variables(value, variables, unset))
            .substr(0, kLongest);
  }
}

/// Its list of NAME=VALUE becomes a map, so that the two forms merge.
void as_map(Datum& datum) {
  if (datum.kind != Datum::Kind::list) return;
  datum.kind = Datum::Kind::map;
  for (Datum& item : datum.items) {
    item.key = before(item.text, "=");
    if (!contains(item.text, "=")) item.kind = Datum::Kind::none;
    item.text = std::string(after(item.text, "="));
  }
}

void merge(Datum& base, Datum top) {
  if (one_of(top.key, {"environment", "args"})) as_map(top);
  if (top.tag == "!reset") {
    base = {.key = top.key};
  } else if (top.kind == Datum::Kind::map) {
    if (base.kind != top.kind || top.tag == "!override") base = {.kind = top.kind, .key = top.key};
    std::map<std::string, size_t> places;
    for (const Datum& item : base.items) places.emplace(item.key, places.size());
    for (Datum& item : top.items) {
      const auto [place, added] = places.emplace(item.key, base.items.size());
      merge(added ? base.items.emplace_back() : base.items[place->second], std::move(item));
    }
  } else if (top.kind == Datum::Kind::list && base.kind == top.kind && top.tag != "!override") {
    append(base.items, top.items);
  } else {
    base = std::move(top);
  }
}

ServiceKey key_of(const TextFile& file, const Datum& datum) {
  ServiceKey key{.line = file.line(datum.line)};
  if (datum.is_inline || datum.items.empty() || datum.items[0].line <= datum.line) return key;
  key.shape = datum.kind == Datum::Kind::map ? ServiceKey::Shape::map : ServiceKey::Shape::list;
  const std::string_view first = file.text_of(datum.items[0].line);
  key.indent = first.substr(0, first.find_first_not_of(' '));
  return key;
}

bool asks_for_nvidia(const Datum& request) {
  const Strings capabilities = request["capabilities"].texts();
  if (request["count"].text == "0") return false;
  if (request["driver"].text == "cdi")
    return contains(join(request["device_ids"].texts(), " "), "nvidia.com/");
  return one_of(request["driver"].text, {"", "nvidia"}) &&
         (capabilities.empty() || has(capabilities, "gpu") || has(capabilities, "compute"));
}

void read_devices(const Datum& merged, const StringMap& environment, ComposeService& service) {
  for (const Datum& device : merged["devices"].items)
    service.devices.emplace_back(trim(before(device.text + device["source"].text, ":")));
  if (merged["privileged"].text == "true") service.devices.emplace_back("/dev");
  const Datum& reserved = merged["deploy"]["resources"]["reservations"]["devices"];
  const bool is_hidden =
      environment.contains("NVIDIA_VISIBLE_DEVICES") &&
      one_of(lookup(environment, "NVIDIA_VISIBLE_DEVICES"), {"", "none", "void"});
  service.has_nvidia = (merged["runtime"].text == "nvidia" && !is_hidden) ||
                       merged["gpus"].text == "all" ||
                       std::ranges::any_of(merged["gpus"].items, asks_for_nvidia) ||
                       std::ranges::any_of(reserved.items, asks_for_nvidia) ||
                       contains(join(service.devices, " "), "nvidia.com/");
  service.may_have_nvidia = environment.contains("NVIDIA_VISIBLE_DEVICES") && !is_hidden;
}

class ComposeReader {
 public:
  explicit ComposeReader(ProjectFiles& files) : files_(files) {}

  Result<std::vector<Project>> read(const TextFile& file) {
    variables_ = files_.variables;
    if (const auto own = files_.open(file.beside(".env"))) read_env_file(*own, variables_);
    for (const auto& [name, value] : files_.variables) variables_[name] = value;
    GPUWHY_CHECK(add_file(file));
    const std::string name = base_name(file.path());
    for (const char* other : {"compose.override.yml", "compose.override.yaml",
                              "docker-compose.override.yml", "docker-compose.override.yaml"})
      if (const auto top = files_.open(file.beside(other));
          top && matches_any({"compose.y*ml", "docker-compose.y*ml"}, name)) {
        GPUWHY_CHECK(add_file(*top));
        break;
      }
    std::vector<Project> projects;
    for (const std::string& service : order_) {
      GPUWHY_TRY(project, project_of(file, service));
      projects.push_back(std::move(project));
    }
    return projects;
  }

 private:
  struct Service {
    Datum merged;
    Project project;
  };

  void fill_in(Datum& datum) {
    Strings unset;
    datum.text = expand_variables(datum.text, variables_, unset);
    for (Datum& item : datum.items) fill_in(item);
  }

  Result<const Datum*> parsed(const TextFile& file) {
    const auto [slot, added] = parsed_.try_emplace(file.path());
    if (!added) return &slot->second;
    auto yaml = parse_yaml(file.text());
    if (!yaml)
      return fail("{}{}", parsed_.size() > 1 ? file.path() + ": " : "", yaml.error().message);
    slot->second = std::move(*yaml);
    return &slot->second;
  }

  Result<void> add_file(const TextFile& file) {
    constexpr size_t kMostServices = 256;
    GPUWHY_TRY(yaml, parsed(file));
    if (!(*yaml)["services"] && !(*yaml)["include"] && order_.empty())
      return fail("it has no services");
    for (const Datum& entry : (*yaml)["include"].items)
      for (const std::string& path : (entry["path"] ? entry["path"] : entry).texts()) {
        GPUWHY_TRY(included, files_.open(file.beside(path)));
        GPUWHY_CHECK(add_file(included));
      }
    for (const Datum& own : (*yaml)["services"].items) {
      add_once(order_, own.key);
      if (order_.size() > kMostServices)
        return fail("it has more than the limit of {} services", kMostServices);
      Service& service = services_[own.key];
      GPUWHY_CHECK(add_service(file, own, service, 0));
      ComposeService& edited = service.project.service.emplace(ComposeService{key_of(file, own)});
      for (const Datum& item : own.items) edited.keys[item.key] = key_of(file, item);
    }
    return {};
  }

  Result<void> add_service(const TextFile& file, const Datum& written, Service& service,
                           int depth) {
    constexpr int kDeepest = 16;
    Datum own = written;
    fill_in(own);
    if (const Datum& extends = own["extends"]) {
      if (depth == kDeepest) return fail("the service {} extends itself", own.key);
      GPUWHY_TRY(other, extends["file"] ? files_.open(file.beside(extends["file"].text))
                                        : Result<TextFile>(file));
      GPUWHY_TRY(yaml, parsed(other));
      const std::string name = extends.text + extends["service"].text;
      const Datum& services = (*yaml)["services"];
      if (std::ranges::find(services.items, name, &Datum::key) == services.items.end())
        return fail("{}: {} has no service {}", file.line(extends.line).place(), other.path(),
                    name);
      GPUWHY_CHECK(add_service(other, services[name], service, depth + 1));
    }
    if (own["image"])
      std::tie(service.project.image_line, service.project.image_written) =
          std::pair(file.line(own["image"].line), written["image"].text);
    if (own["build"]) service.project.file = file.path();
    if (own) merge(service.merged, std::move(own));
    return {};
  }

  StringMap environment_of(const TextFile& file, const Datum& merged) {
    StringMap environment;
    for (const Datum& entry : merged["env_file"].kind == Datum::Kind::list
                                  ? merged["env_file"].items
                                  : std::vector{merged["env_file"]})
      if (const auto own = files_.open(file.beside(entry.text + entry["path"].text)); entry && own)
        read_env_file(*own, environment);
    for (const Datum& item : merged["environment"].items)
      if (item || variables_.contains(item.key))
        environment[item.key] = item ? item.text : variables_[item.key];
    return environment;
  }

  void add_build(const Datum& build, Project& project) {
    DockerBuild how{TextFile(project.file, "").beside(build.text + build["context"].text),
                    build["target"].text};
    for (const Datum& item : build["args"].items)
      if (item || variables_.contains(item.key))
        how.arguments[item.key] = item ? item.text : variables_[item.key];
    const std::string path =
        TextFile(path_join(how.context, "."), "")
            .beside(build["dockerfile"] ? build["dockerfile"].text : "Dockerfile");
    const auto done = files_.open(path).and_then(
        [&](const TextFile& file) { return read_dockerfile(files_, file, how, project); });
    if (!done && project.image.empty()) project.image = path;
  }

  Result<Project> project_of(const TextFile& file, const std::string& name) {
    const Datum& merged = services_[name].merged;
    Project project = services_[name].project;
    ComposeService service = project.service.value_or(ComposeService());
    project.form = Project::Form::service;
    project.target = strf("{}, service {}", file.path(), name);
    project.image = merged["image"].text;
    if (merged["build"]) add_build(merged["build"], project);
    if (project.image.empty()) project.image = name;
    if (project.file.empty()) project.file = file.path();
    const StringMap environment = environment_of(file, merged);
    for (const auto& [variable, value] : environment)
      if (is_device_variable(variable) && !variable.starts_with("NVIDIA_"))
        project.variables[variable] = value;
    read_devices(merged, environment, service);
    project.service = std::move(service);
    const Strings profiles = merged["profiles"].texts();
    if (!profiles.empty()) project.condition = "with --profile " + profiles[0];
    return project;
  }

  ProjectFiles& files_;
  StringMap variables_;
  std::map<std::string, Datum> parsed_;
  std::map<std::string, Service> services_;
  Strings order_;
};

}  // namespace

Result<std::vector<Project>> read_compose(ProjectFiles& files, const TextFile& file) {
  return ComposeReader(files).read(file);
}

}  // namespace gpuwhy
