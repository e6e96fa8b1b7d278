#include "gather/models/models.h"

#include "base/path.h"
#include "formats/flat_json.h"

namespace gpuwhy {
namespace {

Result<Gguf> gguf_at(const Tree& tree, const std::string& path) {
  return tree.open(path).and_then([](const auto& file) { return read_gguf(*file); });
}

/// NAME-00002-of-00003.gguf is one of three.
Result<std::vector<Gguf>> gguf_parts(const Tree& tree, const std::string& path) {
  constexpr size_t kEnding = std::string_view("00001-of-00003.gguf").size();
  GPUWHY_TRY(named, gguf_at(tree, path));
  const std::vector<uint64_t> stated = named.numbers["split.count"];
  const uint64_t count = stated.empty() ? 1 : stated[0];
  if (count <= 1) return std::vector{std::move(named)};
  if (count > kMostModelParts)
    return fail("it has more than the limit of {} parts", kMostModelParts);
  if (!matches("*-[0-9][0-9][0-9][0-9][0-9]-of-?????.gguf", path))
    return fail("it is one of {} parts, and its name does not end as -00001-of-{:05}.gguf", count,
                count);
  std::vector<Gguf> parts;
  size_t tensors = 0;
  for (uint64_t i = 1; i <= count; ++i) {
    const std::string file =
        strf("{}{:05}-of-{:05}.gguf", path.substr(0, path.size() - kEnding), i, count);
    auto part = gguf_at(tree, file);
    if (!part) return fail("its part {}: {}", base_name(file), part.error().message);
    tensors += part->tensors.size();
    if (constexpr size_t kMostInAll = 1 << 16; tensors > kMostInAll)
      return fail("its parts have more than the limit of {} tensors", kMostInAll);
    parts.push_back(i == 1 ? std::move(*part) : Gguf{.tensors = std::move(part->tensors)});
  }
  return parts;
}

/// HOST/NAMESPACE/NAME/TAG, of which people leave out the first two and the last.
std::string manifest_path(const std::string& name) {
  const bool has_tag = contains(base_name(name), ":");
  const std::string tag = has_tag ? name.substr(name.rfind(':') + 1) : "latest";
  const std::string stem = has_tag ? name.substr(0, name.rfind(':')) : name;
  const auto slashes = std::ranges::count(stem, '/');
  return lower(strf("{}{}{}/{}", slashes < 2 ? "registry.ollama.ai/" : "",
                    slashes < 1 ? "library/" : "", stem, tag));
}

Result<Model> read_from_manifest(const Tree& tree, const Catalog& catalog, const std::string& store,
                                 const std::string& path) {
  GPUWHY_TRY(text, tree.read(path));
  GPUWHY_TRY(manifest, read_flat_json(text));
  const Strings kinds = list_in(manifest, "layers", "mediaType");
  const Strings digests = list_in(manifest, "layers", "digest");
  const auto blob = [&](std::string_view kind) {
    for (size_t i = 0; i < kinds.size(); ++i)
      if (kinds[i].ends_with(kind))
        return strf("{}/blobs/{}", store, base_name(replace_all(digests[i], ":", "-")));
    return std::string();
  };
  if (blob(".model").empty())
    return fail("it has no GGUF weights here; a cloud model runs elsewhere");
  GPUWHY_TRY(model, read_model(tree, catalog, blob(".model")));
  if (const std::string projector = blob(".projector"); !projector.empty())
    model.weights += tree.stat(projector).value_or(FileInfo()).size;
  if (const std::string settings = blob(".params"); !settings.empty())
    model.own_context =
        parse_int(lookup(read_flat_json(tree.text(settings)).value_or(StringMap()), "num_ctx"))
            .value_or(0);
  return std::move(model);
}

}  // namespace

bool is_model(const Tree& tree, const std::string& path) {
  if (tree.is_folder(path))
    return !tree.glob(path, "*.safetensors").empty() && tree.is_file(path + "/config.json");
  const auto file = tree.open(path);
  return file && (is_gguf(**file) || path.ends_with(".gguf") || path.ends_with(".safetensors"));
}

Result<Model> read_model(const Tree& tree, const Catalog& catalog, const std::string& path) {
  const bool is_folder = tree.is_folder(path);
  if (is_folder && tree.glob(path, "*.safetensors").empty())
    return fail("it has no safetensors files; for GGUF, name the file");
  GPUWHY_TRY(model, is_folder || path.ends_with(".safetensors")
                        ? read_safetensors(tree, path)
                        : gguf_parts(tree, path).map([&](const auto& parts) {
                            return model_of(catalog, parts);
                          }));
  model.path = path;
  model.name = base_name(path);
  return std::move(model);
}

Result<Model> read_stored_model(const Tree& tree, const Catalog& catalog, const Strings& stores,
                                const std::string& name) {
  Strings names;
  std::string closed;
  for (const std::string& store : stores) {
    const std::string manifests = store + "/manifests";
    if (const auto listed = tree.list(manifests); !listed && listed.error().denied())
      closed = store;
    for (const std::string& path : tree.glob(manifests, "*/*/*/*")) {
      names.push_back(strf("{}:{}", base_name(parent_of(path)), base_name(path)));
      if (lower(path.substr(manifests.size() + 1)) != manifest_path(name)) continue;
      GPUWHY_TRY(model, read_from_manifest(tree, catalog, store, path));
      model.name = name;
      return std::move(model);
    }
  }
  if (!closed.empty())
    return fail("there is no such file, and this user may not read Ollama's models in {}", closed);
  return fail("there is no such file, and Ollama has no such model{}",
              names.empty() ? "" : "; it has " + prose_list(names, 8));
}

}  // namespace gpuwhy
