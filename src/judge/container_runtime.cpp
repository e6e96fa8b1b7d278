// This follows the container toolkit's requirements package and its cudacompat hook.
#include "judge/container_runtime.h"

#include "base/version.h"

namespace gpuwhy {
namespace {

using Truth = std::optional<bool>;

/// NVML's brand cannot be read from files, so these are the ones that the GPU might report.
Strings possible_brands(const Gpu& gpu) {
  const Truth professional = takes_compat(gpu);
  Strings brands;
  if (professional != true) brands = {"geforce", "geforcertx", "titan", "titanrtx"};
  if (professional != false)
    append(brands, {"tesla", "nvidia", "quadro", "quadrortx", "nvidiartx"});
  if (contains(gpu.name.value, "GeForce")) brands.resize(2);
  return brands;
}

/// Each driver branch brings one CUDA version. Where the catalog has none for a branch, the
/// version is somewhat above the last that it has.
Truth compare_cuda(const Catalog& catalog, const Version& driver, const Version& wanted,
                   bool (*holds)(std::strong_ordering)) {
  const CudaToolkit* reached = nullptr;
  const CudaToolkit* next = nullptr;
  for (const CudaToolkit& row : catalog.cuda_toolkits) {
    if (row.driver.empty() || next) continue;
    (Version(row.driver).part(0) <= driver.part(0) ? reached : next) = &row;
  }
  if (reached && (Version(reached->driver).shares(driver, 1) || wanted < Version(reached->cuda)))
    return holds(Version(reached->cuda) <=> wanted);
  if (reached && wanted == Version(reached->cuda) &&
      holds(std::strong_ordering::equal) == holds(std::strong_ordering::greater))
    return holds(std::strong_ordering::equal);
  if (next && wanted >= Version(next->cuda)) return holds(std::strong_ordering::less);
  return std::nullopt;
}

Truth evaluate(const Catalog& catalog, std::string_view condition, const Version& driver,
               const Gpu& gpu, const std::string& brand) {
  using Order = std::strong_ordering;
  constexpr std::pair<std::string_view, bool (*)(Order)> kOperators[] = {{">=", [](Order o) { return std::is_gteq(o); }},
                                                                         {"<=", [](Order o) { return std::is_lteq(o); }},
                                                                         {"!=", [](Order o) { return std::is_neq(o); }},
                                                                         {">", [](Order o) { return std::is_gt(o); }},
                                                                         {"<", [](Order o) { return std::is_lt(o); }},
                                                                         {"=", [](Order o) { return std::is_eq(o); }}};
  for (const auto& [sign, holds] : kOperators) {
    if (!contains(condition, sign)) continue;
    const std::string_view name = before(condition, sign);
    const std::string value = lower(after(condition, sign));
    if (name == "brand") return holds(brand <=> value);
    if (Version(value).empty()) break;
    if (name == "driver") return holds(driver <=> Version(value));
    if (name == "cuda")
      return compare_cuda(catalog, driver, Version(Version(value).head(2)), holds);
    if (name == "arch" && gpu.arch.known())
      return holds(gpu.arch.value.sm <=> Version(value).part(0) * 10 + Version(value).part(1));
    break;
  }
  return std::nullopt;
}

/// Spaces mean "or", and commas "and".
Truth evaluate_all(const Catalog& catalog, std::string_view expression, const Version& driver,
                   const Gpu& gpu, const std::string& brand) {
  Truth any = false;
  for (const std::string& clause : words(expression)) {
    Truth all = true;
    for (const std::string& condition : words(clause, ","))
      if (const Truth value = evaluate(catalog, condition, driver, gpu, brand);
          value != true && all != false)
        all = value;
    if (all == true) return true;
    if (!all) any.reset();
  }
  return any;
}

}  // namespace

Truth takes_compat(const Gpu& gpu) {
  const std::string& name = gpu.name.value;
  const auto is = [&](std::initializer_list<const char*> patterns) {
    return std::ranges::any_of(
        patterns, [&](const char* pattern) { return matches(strf("* {}*", pattern), " " + name); });
  };
  if (is({"Tesla", "Quadro", "RTX A", "RTX PRO", "RTX * Ada"})) return true;
  if (is({"GeForce", "GTX", "GT ", "TITAN", "MX[ 0-9]", "RTX [2-5]0[5-9]0"})) return false;
  return is({"[ABHKLMPTV][0-9]", "G[BH][0-9]"}) ? Truth(true) : std::nullopt;
}

bool enables_compat(const Image& image, const std::string& driver) {
  const Version own(driver);
  if (!image.compat || own.empty()) return false;
  const Version compat(image.compat->version);
  if (image.compat_branches.empty()) return compat.part(0) > own.part(0);
  return has(image.compat_branches, own.head(1)) && Version(compat.head(own.size())) > own;
}

Host as_seen_from(const Image& image, Host host) {
  for (const auto& [name, value] : image.variables) host.variables[name] = value;
  const bool all_take_it = std::ranges::all_of(host.gpus, [](const Gpu& gpu) {
    return gpu.vendor != Vendor::nvidia || takes_compat(gpu) == true;
  });
  if (image.compat && all_take_it && !host.nvidia.libcuda.absent() && !host.system.wsl.is(true) &&
      enables_compat(image, host.nvidia.module.version.value))
    host.nvidia.libcuda.set(*image.compat, "the image, where the container runtime enables it");
  return host;
}

Truth meets_requirement(const Catalog& catalog, std::string_view expression,
                        const std::string& driver, const Gpu& gpu) {
  const Strings brands = possible_brands(gpu);
  const Truth first = evaluate_all(catalog, expression, Version(driver), gpu, brands[0]);
  const bool agreed = std::ranges::all_of(brands, [&](const std::string& brand) {
    return evaluate_all(catalog, expression, Version(driver), gpu, brand) == first;
  });
  return agreed ? first : std::nullopt;
}

std::string driver_required(const Catalog& catalog, const Image& image, const Gpu& gpu) {
  std::string oldest;
  for (const CudaToolkit& row : catalog.cuda_toolkits) {
    if (row.driver.empty()) continue;
    const bool met = std::ranges::all_of(image.requirements, [&](const auto& entry) {
      return meets_requirement(catalog, entry.second, row.driver, gpu) == true;
    });
    if (!met) oldest.clear();
    if (met && oldest.empty()) oldest = Version(row.driver).head(1);
  }
  return oldest;
}

}  // namespace gpuwhy
