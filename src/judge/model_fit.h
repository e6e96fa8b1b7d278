// A model against the memory of the GPUs that a package would put it on.
#pragma once

#include "judge/case.h"

namespace gpuwhy {

/// Null unless there is a model, and this is the package of the build that would run it on a GPU.
const ModelRunner* runner_of(const Case& subject);

/// What the GPUs have room for, after what the runner leaves free.
struct Room {
  uint64_t bytes = 0;
  uint64_t at_most =
      0;  ///< more than `bytes` where a GPU is known by a name that has several sizes
  uint64_t total = 0;
  size_t gpus = 0;
  bool is_free_memory = false;
};

/// On the GPUs that it would use or, with `all_gpus`, could. Nothing if a size is not known.
std::optional<Room> room_for(const Case& subject, const ModelRunner& runner, bool all_gpus = false);

CacheUse cache_use_in(const Case& subject, const ModelRunner& runner, const Room& room);

/// With the buffers in which it computes.
uint64_t bytes_needed(const Model& model, const CacheUse& use);

/// Nothing where there is no runner, or no room is known.
std::optional<ModelFit> fit_of(const Case& subject);

}  // namespace gpuwhy
