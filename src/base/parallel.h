#pragma once

#include <cstddef>
#include <functional>
#include <future>

namespace gpuwhy {

/// Calls `work(0)` to `work(count - 1)` on several threads, and returns when all are done. Each
/// call must write only its own slot, so that results do not depend on scheduling.
/// GPUWHY_THREADS sets the number of threads.
void parallel_for(size_t count, const std::function<void(size_t)>& work);

/// For std::async: on a thread of its own where one may and can be started, and else when asked.
std::launch in_background();

}  // namespace gpuwhy
