#include "judge/model_fit.h"

namespace gpuwhy {
namespace {

constexpr uint64_t kMebibyte = 1 << 20;

const std::optional<ModelRunner>& own_runner(const Package& package) {
  const Profile& profile = profile_of(package.framework);
  return profile.runner ? profile.runner : profile_named(package.name).runner;
}

/// The largest of them holds a batch's logits.
uint64_t compute_bytes(const Model& model) {
  constexpr uint64_t kBatch = 512;
  return std::max(model.vocabulary * kBatch * sizeof(float), 64 * kMebibyte);
}

bool has_code_for(const Case& c, const VisibleDevice& device) {
  return c.on_vulkan() || !device.arch ||
         coverage_of(c.package, *device.arch).kind != Coverage::Kind::none;
}

/// A partition or a MIG instance has only its own share.
std::optional<uint64_t> memory_of(const Gpu& gpu) {
  if (gpu.devices.size() > (gpu.vendor == Vendor::nvidia ? 0U : 1U))
    return gpu.devices[0].memory_bytes;
  if (!gpu.memory_bytes.known()) return std::nullopt;
  return gpu.memory_bytes.value + (gpu.integrated.is(true) ? gpu.shared_memory_bytes.value : 0);
}

}  // namespace

const ModelRunner* runner_of(const Case& c) {
  static const ModelRunner any{.spare_mebibytes = 512};
  if (!c.build.model || !c.serves_gpu()) return nullptr;
  const auto unsuited = [&](const Package& package) {
    const auto& runner = own_runner(package);
    return std::tuple(package.backend.is(Backend::cpu), !runner,
                      runner && runner->splits_layers != c.build.model->is_gguf,
                      runner && runner->is_last_resort);
  };
  if (std::ranges::min_element(c.build.packages, {}, unsuited)->name != c.package.name)
    return nullptr;
  const auto& runner = own_runner(c.package);
  return runner ? &*runner : &any;
}

std::optional<Room> room_for(const Case& c, const ModelRunner& runner, bool all_gpus) {
  std::vector<const Gpu*> gpus{c.gpu};
  const Serving& serving = c.build.serving;
  size_t most = all_gpus || runner.splits_layers ? SIZE_MAX : 1;
  if (serving.gpus > 0 && !all_gpus) most = static_cast<size_t>(serving.gpus);
  const auto percent =
      static_cast<uint64_t>(std::clamp(serving.percent ? serving.percent : runner.percent, 1, 100));
  for (const VisibleDevice& device : c.visible.devices)
    if (const Gpu& other = c.host.gpus[device.gpu];
        is_card(other) && is_card(*c.gpu) && gpus.size() < most && has_code_for(c, device))
      add_once(gpus, &other);
  Room room{.gpus = gpus.size()};
  for (const Gpu* gpu : gpus) {
    // Windows does not show how much of the system's memory integrated graphics may take.
    if (is_windows(c.host) && gpu->integrated.is(true)) return std::nullopt;
    const auto total = memory_of(*gpu);
    if (!total) return std::nullopt;
    const bool by_free = gpu->free_bytes && !c.build.serving.is_running && is_card(*gpu) &&
                         gpu->memory_bytes.is(*total);
    const auto usable = [&](uint64_t size) {
      const uint64_t taken = std::min(by_free ? *gpu->free_bytes : size, size / 100 * percent);
      return taken - std::min(taken, static_cast<uint64_t>(runner.spare_mebibytes) * kMebibyte);
    };
    room.bytes += usable(*total);
    room.at_most += usable(std::max(*total, gpu->largest_memory_bytes));
    room.total += *total;
    room.is_free_memory |= by_free;
  }
  return room;
}

CacheUse cache_use_in(const Case& c, const ModelRunner& runner, const Room& room) {
  const int trained = c.build.model->trained_context;
  int usual = runner.whole_context && trained > 0 ? trained : kUsualContext;
  for (const auto& [gibibytes, context] : {std::pair(23U, 32768), {47U, 262144}})
    if (c.build.serving.context_by_memory && room.total >= uint64_t{gibibytes} << 30)
      usual = context;
  return cache_use_of(c.build, usual);
}

uint64_t bytes_needed(const Model& model, const CacheUse& use) {
  return bytes_on_gpu(model, use) + compute_bytes(model);
}

std::optional<ModelFit> fit_of(const Case& c) {
  const ModelRunner* runner = runner_of(c);
  const auto room = runner ? room_for(c, *runner) : std::nullopt;
  if (!room) return std::nullopt;
  const Model& model = *c.build.model;
  const CacheUse use = cache_use_in(c, *runner, *room);
  ModelFit fit{model.name,
               use.context,
               model.weights,
               cache_bytes(model, use),
               bytes_needed(model, use),
               room->bytes,
               model.layers.size() + 1};
  if (fit.needed_bytes > room->at_most) fit.available_bytes = room->at_most;
  fit.layers_on_gpu = layers_that_fit(
      model, use, fit.available_bytes - std::min(fit.available_bytes, compute_bytes(model)));
  if (!runner->splits_layers && fit.layers_on_gpu < fit.layers) fit.layers_on_gpu = 0;
  return fit;
}

}  // namespace gpuwhy
