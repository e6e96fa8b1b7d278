#include "model/finding.h"

namespace gpuwhy {

Stages only_stage(Stage stage, StageState state) {
  Stages stages;
  stages.fill(StageState::skipped);
  stages.at(static_cast<size_t>(stage)) = state;
  return stages;
}

void lower_stage(Stages& stages, Code code, StageState state) {
  const auto stage = stage_of(code);
  if (!stage) return;
  StageState& current = stages.at(static_cast<size_t>(*stage));
  current = std::min(current, state);
}

Verdict verdict_of(const Stages& stages, bool has_gpu) {
  if (has(stages, StageState::failed)) return Verdict::fails;
  if (has(stages, StageState::unknown)) return Verdict::unknown;
  return has_gpu ? Verdict::runs : Verdict::no_gpu;
}

}  // namespace gpuwhy
