#include "base/parallel.h"

#include <atomic>
#include <cstdlib>
#include <system_error>
#include <thread>
#include <vector>

#include "base/text.h"

namespace gpuwhy {
namespace {

size_t thread_count() {
  constexpr size_t kMostByDefault = 8;  // the work is short, and login nodes are shared
  const char* asked = std::getenv("GPUWHY_THREADS");
  if (const auto number = parse_number(asked ? asked : ""))
    return std::clamp<size_t>(*number, 1, 256);
  return std::clamp<size_t>(std::thread::hardware_concurrency(), 1, kMostByDefault);
}

}  // namespace

std::launch in_background() {
  return thread_count() > 1 ? std::launch::async | std::launch::deferred : std::launch::deferred;
}

void parallel_for(size_t count, const std::function<void(size_t)>& work) {
  static const size_t threads = thread_count();
  std::atomic<size_t> next = 0;
  std::atomic<bool> out_of_memory = false;
  const auto drain = [&] {
    try {
      for (size_t index = next++; index < count; index = next++) work(index);
    } catch (const std::bad_alloc&) {
      out_of_memory = true;
      next = count;
    }
  };
  std::vector<std::jthread> helpers;
  try {
    while (helpers.size() + 1 < std::min(threads, count)) helpers.emplace_back(drain);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
    // A limit on processes leaves the work to the threads that did start.
  }
  drain();
  helpers.clear();
  if (out_of_memory) throw std::bad_alloc();
}

}  // namespace gpuwhy
