#include "catalog/known_images.h"

#include "base/version.h"
#include "model/vendors.h"

namespace gpuwhy {
namespace {

bool fits_tag(const KnownImage& row, const std::string& tag) {
  static const Strings usual = words(
      "latest release stable main server full light jupyter [0-9]* [vb][0-9]* rc[0-9]* beta*");
  const Strings parts = words(tag, "-");
  return row.mark == "*" || ((row.mark.empty() || has(parts, row.mark)) &&
                             std::ranges::all_of(parts, [&](const std::string& part) {
                               return part == row.mark || matches_any(usual, part);
                             }));
}

const KnownImage* image_row(const Catalog& catalog, const ImageName& name, const auto& test) {
  const auto row = std::ranges::find_if(catalog.images, [&](const KnownImage& one) {
    return matches_any(one.images, name.repository) && test(one);
  });
  return row == catalog.images.end() ? nullptr : &*row;
}

/// The row's list is not whole, so it speaks only for the GPUs on it, and those that can pass for
/// one.
bool speaks_for(const Catalog& catalog, const KnownImage& row, const Host& host) {
  const Fact<std::string>& driver = host.nvidia.module.version;
  if (driver.known() && parse_int(before(driver.value, ".")) < row.driver) return false;
  const bool has_card = std::ranges::any_of(
      host.gpus, [&](const Gpu& gpu) { return serves(row.backend, gpu.vendor) && is_card(gpu); });
  return std::ranges::all_of(host.gpus, [&](const Gpu& gpu) {
    const AmdTarget* target = catalog.amd_target(gpu.arch.value);
    return !serves(row.backend, gpu.vendor) || (has_card && !is_card(gpu)) ||
           has(row.archs, gpu.arch.value) ||
           (target &&
            std::ranges::find_first_of(target->stand_ins, row.archs) != target->stand_ins.end());
  });
}

/// One tag may have a further back end for Intel's GPUs. Vulkan passes over the integrated ones.
const KnownImage* row_for_machine(const Catalog& catalog, const ImageName& name,
                                  const KnownImage& first, const Host* host) {
  const Gpu* main = host ? main_gpu(*host) : nullptr;
  if (!host || !host->has_gpu(Vendor::intel) || (main && main->vendor != Vendor::intel))
    return &first;
  const KnownImage* second = image_row(catalog, name, [&](const KnownImage& one) {
    return one.mark == first.mark && serves(one.backend, Vendor::intel) &&
           (main || one.backend != Backend::vulkan);
  });
  return second ? second : &first;
}

}  // namespace

ImageName::ImageName(std::string_view reference) {
  reference = before(reference, "@");
  if (starts_with_any(reference, {"docker.io/", "index.docker.io/"}))
    reference = after(reference, "/");
  const size_t colon = reference.find(':', reference.rfind('/') + 1);
  repository = lower(reference.substr(0, colon));
  tag = colon == std::string_view::npos ? "latest" : reference.substr(colon + 1);
}

std::optional<Package> package_of_image(const Catalog& catalog, const std::string& reference,
                                        const Host* host, Strings& conditions) {
  const ImageName name(reference);
  const KnownImage* any = image_row(catalog, name, [](const KnownImage&) { return true; });
  if (!any) return std::nullopt;
  const Profile& profile = profile_named(any->software);
  Package package{.name = any->software,
                  .version = name.tag,
                  .framework = profile.is_native ? profile.framework : Framework::other,
                  .path = reference};
  const KnownImage* row =
      image_row(catalog, name, [&](const KnownImage& one) { return fits_tag(one, name.tag); });
  if (!row) {
    package.backend.set_unknown("gpuwhy does not know the tag " + name.tag);
    return package;
  }
  row = row_for_machine(catalog, name, *row, host);
  const std::string source = "the tag of " + reference;
  package.backend.set(row->backend, source, FactState::implied);
  if (row->backend == Backend::cpu) return package;
  const bool is_floating = !matches_any({"[0-9]*", "v[0-9]*", "*-b[0-9]*"}, name.tag);
  const bool is_recent =
      is_floating || (!row->since.empty() && Version(name.tag) >= Version(row->since));
  const bool speaks = is_recent && (!host || speaks_for(catalog, *row, *host));
  // An older release may be for an older CUDA.
  if (!row->runtime.empty() && (speaks || is_floating))
    package.runtime_version.set(row->runtime, source, FactState::implied);
  package.demands.oldest_driver = host && host->nvidia.module.version.known() ? 0 : row->driver;
  if (!row->also.empty()) conditions.push_back(row->also);
  // What decides there is the image's runtime, which a tag does not show.
  if (serves(row->backend, Vendor::intel)) return package;
  Library& library = package.libraries.emplace_back(Library{.path = source});
  std::vector<CodeEntry> code;
  for (const Arch& arch : speaks ? row->archs : std::vector<Arch>()) code.push_back({{arch}, 1});
  if (code.empty())
    library.damage = row->archs.empty() || !is_recent
                         ? "its tag shows only the vendor"
                         : strf("it is known only for {}{}", join(arch_names(row->archs), ", "),
                                row->driver ? strf(", from driver {} on", row->driver) : "");
  add_container(library.groups, std::move(code), false);
  return package;
}

std::string image_for(const Catalog& catalog, const std::string& reference, std::string written,
                      Backend backend) {
  const ImageName name(reference);
  const KnownImage* old =
      image_row(catalog, name, [&](const KnownImage& one) { return fits_tag(one, name.tag); });
  const KnownImage* row =
      image_row(catalog, name, [&](const KnownImage& one) { return one.backend == backend; });
  // A digest names one build, and a mark goes before these parts of a tag.
  if (!old || !row || row == old || contains(reference, "@") ||
      matches_any({"*-b[0-9]*", "*-jupyter"}, name.tag))
    return {};
  if (!row->latest.empty() && name.tag == old->latest)
    return strf("{}:{}", before(reference, ":"), row->latest);
  if (!old->mark.empty() && !reference.ends_with("-" + old->mark)) return {};
  if (!old->mark.empty() && !written.ends_with("-" + old->mark)) written = reference;
  if (!old->mark.empty()) written.resize(written.size() - old->mark.size() - 1);
  if (!reference.ends_with(name.tag)) written += ":latest";
  return row->mark.empty() ? written : strf("{}-{}", written, row->mark);
}

}  // namespace gpuwhy
