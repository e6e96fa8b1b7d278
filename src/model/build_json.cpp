#include "model/inspection.h"
#include "model/json_codec.h"

namespace gpuwhy {
namespace codec {

template <class V>
void fields(V& v, Is<CodeEntry> auto& x) {
  v("arch", x.code.arch);
  v("kind", x.code.kind);
  rare(v, "ptx_version", x.code.ptx_version);
  v("count", x.count);
  v("bytes", x.bytes);
  if constexpr (!kWriting<V>)
    if (v.template is_new<CodeKind>("kind")) x.code.arch = {};
}

template <class V>
void fields(V& v, Is<CodeGroup> auto& x) {
  v("containers", x.containers);
  v("stub", x.stub);
  v("code", x.entries);
}

template <class V>
void fields(V& v, Is<KernelFiles> auto& x) {
  v("kind", x.kind);
  v("folder", x.folder);
  v("archs", x.archs);
}

namespace {

/// Saved files say so in the C library's words, and in no other way.
bool says_denied(std::string_view problem) { return contains(problem, "permission denied"); }

void drop_unknown_code(Library& library) {
  const auto is_unknown = [](const CodeEntry& entry) { return entry.code.arch == Arch(); };
  for (CodeGroup& group : library.groups)
    if (std::erase_if(group.entries, is_unknown) > 0)
      library.damage = "it holds GPU code of a kind that this gpuwhy does not know";
  std::erase_if(library.groups, [](const CodeGroup& group) { return group.entries.empty(); });
}

}  // namespace

template <class V>
void fields(V& v, Is<Library> auto& x) {
  v("path", x.path);
  v("role", x.role);
  v("size", x.size);
  if constexpr (kWriting<V>) v("fully_read", x.damage.empty());
  v.nullable("damage", x.damage);
  v.nullable("cuda_version", x.cuda_version);
  if constexpr (kWriting<V>) v("code", total_code(x));
  v("groups", x.groups);
  if (!kWriting<V> || x.code_object_version) v("code_object_version", x.code_object_version);
  v("kpack_paths", x.kpack_paths);
  v("kernel_files", x.kernel_files);
  if (!kWriting<V> || x.variant) v("variant", x.variant);
  if constexpr (!kWriting<V>) {
    x.denied = says_denied(x.damage);
    drop_unknown_code(x);
  }
}

template <class V>
void fields(V& v, Is<Rejected> auto& x) {
  v("path", x.path);
  v("reason", x.reason);
}

template <class V>
void fields(V& v, Is<Alternative> auto& x) {
  v("path", x.path);
  v("suitable", x.suitable);
  v("reachable", x.reachable);
}

template <class V>
void fields(V& v, Is<Load> auto& x) {
  v("package", x.package);
  v("requester", x.requester);
  v("soname", x.soname);
  v("depth", x.depth);
  v("need", x.need);
  v("status", x.status);
  v.nullable("winner", x.winner);
  v("reason", x.reason);
  v("rejected", x.rejected);
  v("missing_symbols", x.missing_symbols);
  // Most loads have none of the rest, and a manifest holds hundreds of loads.
  rare(v, "feature", x.feature);
  rare(v, "search_folder", x.search_folder);
  rare(v, "owner", x.owner);
  rare(v, "problem", x.problem);
  rare(v, "missing_versions", x.missing_versions);
  rare(v, "alternatives", x.alternatives);
  rare(v, "works_after", x.works_after);
  if (!kWriting<V> || x.guessed) v("guessed", x.guessed);
  if (!kWriting<V> || x.driver) v("driver", x.driver);
  if (!kWriting<V> || x.variant) v("variant", x.variant);
  if constexpr (!kWriting<V>) {
    x.denied = says_denied(x.problem);
    if (!v.template is_new<LoadStatus>("status")) return;
    x.status = LoadStatus::unreadable;
    x.problem = "a later gpuwhy found something in it that this one does not know";
  }
}

template <class V>
void fields(V& v, Is<Switch> auto& x) {
  v.nullable("shown", x.shown);
  v.nullable("variable", x.variable);
  v.nullable("value", x.value);
}

template <class V>
void fields(V& v, Is<Demands> auto& x) {
  v("off", x.off);
  v("off_for_integrated", x.off_for_integrated);
  v("integrated_allowed", x.integrated_allowed);
  v("exact_sm", x.exact_sm);
  v("oldest_driver", x.oldest_driver);
  v("oldest_driver_before_volta", x.oldest_driver_before_volta);
  v("fast_from_cuda", x.fast_from_cuda);
  v("needs_nvml", x.needs_nvml);
  v.nullable("missing_module", x.missing_module);
  v.nullable("jetson", x.jetson);
}

template <class V>
void fields(V& v, Is<Serving> auto& x) {
  v("context", x.context);
  v("sequences", x.sequences);
  v("key_type", x.key_type);
  v("value_type", x.value_type);
  v("context_by_memory", x.context_by_memory);
  v("gpu_layers", x.gpu_layers);
  v("gpus", x.gpus);
  v("percent", x.percent);
  v("experts_on_cpu", x.experts_on_cpu);
  v.nullable("unsized_by", x.unsized_by);
}

template <class V>
void fields(V& v, Is<Observed> auto& x) {
  v("libraries", x.libraries);
  v("devices", x.devices);
  v("gpu_bytes", x.gpu_bytes);
  v("has_started", x.has_started);
}

template <class V>
void fields(V& v, Is<Launch> auto& x) {
  v.nullable("unit", x.unit);
  v("of_user", x.of_user);
  v.nullable("kernel_file", x.kernel_file);
  v("pid", x.pid);
  v.nullable("user", x.user);
  v.nullable("uid", x.uid);
  v("groups", x.groups);
  v("groups_known", x.groups_known);
  v("user_is_listed", x.user_is_listed);
  v("later_groups", x.later_groups);
  v("private_devices", x.limits.private_devices);
  v("devices_closed", x.limits.closed);
  v("devices_allowed", x.limits.allowed);
  v("variables", x.variables);
  v.nullable("variables_unread", x.variables_unread);
  v("files_of", x.files_of);
  v("unreached", x.unreached);
  v.nullable("stands_in", x.stands_in);
  v.nullable("obstacle", x.obstacle);
  v("container", x.container);
  v("container_devices", x.container_devices);
  v("container_has_libcuda", x.container_has_libcuda);
  v("observed", x.observed);
}

struct SizedModel {
  const Model* model;
  CacheUse use;
};

void fields(Writer& v, const SizedModel& x) {
  v("path", x.model->path);
  v.nullable("architecture", x.model->architecture);
  v("context", x.use.context);
  v("weights_bytes", x.model->weights);
  v("kv_bytes", cache_bytes(*x.model, x.use));
}

template <class V>
void fields(V& v, Is<Variant> auto& x) {
  rare(v, "name", x.name);
  if (!kWriting<V> || x.demands != Demands()) v("demands", x.demands);
  v("backend", x.backend);
  v("runtime_version", x.runtime_version);
  v("oldest_sm", x.oldest_sm);
  v("oldest_driver", x.oldest_driver);
}

template <class V>
void fields(V& v, Is<Damage> auto& x) {
  v("kind", x.kind);
  v("distribution", x.distribution);
  v("path", x.path);
  v("files", x.files);
  v("fatal", x.fatal);
  v("own_build", x.own_build);
}

template <class V>
void fields(V& v, Is<Outdated> auto& x) {
  v("path", x.path);
  v.nullable("owner", x.owner);
  v("version", x.version);
  v("oldest", x.oldest);
  v.nullable("feature", x.feature);
}

template <class V>
void fields(V& v, Is<Package> auto& x) {
  v("name", x.name);
  v.nullable("version", x.version);
  // A package with no profile goes by its own name there.
  if (kWriting<V> && x.framework == Framework::other)
    v("framework", x.name);
  else
    v("framework", x.framework);
  v.nullable("distribution", x.distribution);
  v("path", x.path);
  v.nullable("parent", x.parent);
  v("also_for_cpu", x.also_for_cpu);
  v("backend", x.backend);
  v("runtime_version", x.runtime_version);
  v("python_tag", x.python_tag);
  if constexpr (kWriting<V>) {
    const auto groups = baseline(x.libraries, vendor_of(x.backend.value));
    v("backends", backends_of(x));
    v("archs", common_archs(groups, CodeKind::native));
    v("ptx", common_archs(groups, CodeKind::ptx));
  }
  v("settings", x.settings);
  v("providers", x.providers);
  v("requirements", x.requirements);
  v("libraries", x.libraries);
  rare(v, "variants", x.variants);
  rare(v, "damage", x.damage);
  rare(v, "outdated", x.outdated);
  rare(v, "missing_tools", x.missing_tools);
  rare(v, "unfamiliar", x.unfamiliar);
  rare(v, "through", x.through);
  if (!kWriting<V> || x.demands != Demands()) v("demands", x.demands);
}

template <class V>
void fields(V& v, Is<Distribution> auto& x) {
  v("name", x.name);
  v("version", x.version);
  v("installer", x.installer);
  rare(v, "conda_name", x.conda_name);
}

template <class V>
void fields(V& v, Is<Overlap> auto& x) {
  v("distributions", x.distributions);
  v.nullable("on_disk", x.on_disk);
  v("files", x.files);
}

template <class V>
void fields(V& v, Is<Activation> auto& x) {
  v.nullable("script", x.script);
  v("sets", x.sets);
  v("unsets", x.unsets);
  v("assumed", x.assumed);
}

template <class V>
void fields(V& v, Is<UvProject> auto& x) {
  v("folder", x.folder);
  v("indexes", x.indexes);
  v("index_variables", x.index_variables);
  v("has_settings", x.has_settings);
  v("can_exclude", x.can_exclude);
  v("has_exclusions", x.has_exclusions);
  if (!kWriting<V> || !x.obstacle.empty()) v("obstacle", x.obstacle);
}

template <class V>
void fields(V& v, Is<PythonEnvironment> auto& x) {
  v.nullable("prefix", x.prefix);
  v.nullable("executable", x.executable);
  v("version", x.version);
  v("installer", x.installer);
  v("search_path", x.search_path);
  if (!kWriting<V> || !x.activation.script.empty() || !x.activation.sets.empty() ||
      !x.activation.unsets.empty() || x.activation.assumed)
    v("activation", x.activation);
  if (!kWriting<V> || x.project) v("project", x.project);
  rare(v, "conda_program", x.conda_program);
  if (!kWriting<V> || x.embedded) v("embedded", x.embedded);
}

template <class V>
void fields(V& v, Is<Image> auto& x) {
  v("variables", x.variables);
  v("requirements", x.requirements);
  v("compat", x.compat);
  v("compat_branches", x.compat_branches);
  rare(v, "reference", x.reference);
}

void fields(Writer& v, const GpusServed& x) {
  v("target", x.target);
  v("package", x.package);
  v("native", x.native);
  v("compiled", x.compiled);
  v("partly", x.partly);
  v("unserved", x.unserved);
}

/// A build's packages and loads are in the document's own lists, each with its target's index.
template <class V>
void fields(V& v, Is<Build> auto& x) {
  v("name", x.target);
  v("kind", x.kind);
  if (!kWriting<V> || x.os != Os::linux) v("os", x.os);
  rare(v, "drives", x.drives);
  v.nullable("chosen_by", x.chosen_by);
  v.nullable("machine_id", x.machine_id);
  v("cpu", x.cpu);
  v("glibc_needed", x.glibc_needed);
  v("python", x.python);
  v("variables", x.variables);
  v("gcc_without_headers", x.gcc_without_headers);
  if (!kWriting<V> || x.image) v("image", x.image);
  if (!kWriting<V> || x.launch) v("launch", x.launch);
  if (!kWriting<V> || x.vulkan) v("vulkan", x.vulkan);
  rare(v, "intel", x.intel);
  if (!kWriting<V> || x.serving != Serving()) v("serving", x.serving);
  v("distributions", x.distributions);
  v("overlaps", x.overlaps);
  v("notes", x.notes);
}

template <class T>
struct OfTarget {
  size_t target = 0;
  T item;
};

template <class T>
void fields(Reader& v, OfTarget<T>& x) {
  v("target", x.target);
  fields(v, x.item);
}

template <class T>
void write_items(Writer& writer, const char* key, const std::vector<Build>& builds,
                 std::vector<T> Build::* member) {
  Json& list = writer.object[key] = Json::array();
  for (size_t target = 0; target < builds.size(); ++target) {
    for (const T& item : builds[target].*member) {
      Writer inner;
      inner("target", target);
      fields(inner, item);
      list.push_back(inner.finish());
    }
  }
}

template <class T>
void read_items(const Reader& reader, const char* key, std::vector<Build>& builds,
                std::vector<T> Build::* member) {
  std::vector<OfTarget<T>> items;
  reader(key, items);
  for (OfTarget<T>& entry : items) {
    if (entry.target >= builds.size())
      throw WrongShape(strf(".{}: no target {}", key, entry.target));
    (builds[entry.target].*member).push_back(std::move(entry.item));
  }
}

}  // namespace codec

std::string write_manifest(const std::vector<Build>& builds, const Inspection& inspection,
                           const Stamp& stamp) {
  codec::Writer writer = codec::start_document("inspect", stamp);
  writer("targets", builds);
  write_items(writer, "packages", builds, &Build::packages);
  write_items(writer, "loads", builds, &Build::loads);
  std::vector<codec::SizedModel> models;
  for (const Build& build : builds)
    if (build.model) models.push_back({build.model.get(), cache_use_of(build)});
  writer("models", models);
  writer("gpus", inspection.served);
  writer("required", inspection.required);
  writer("findings", inspection.findings);
  return codec::dump(writer.finish(), Layout::indented);
}

Result<std::vector<Build>> read_manifest(std::string_view text) {
  std::vector<Build> builds;
  GPUWHY_CHECK(codec::read_document(text, "inspect", [&](const codec::Reader& reader) {
    reader("targets", builds);
    if (builds.empty()) throw codec::WrongShape(".targets: there are none");
    read_items(reader, "packages", builds, &Build::packages);
    read_items(reader, "loads", builds, &Build::loads);
  }));
  return builds;
}

}  // namespace gpuwhy
