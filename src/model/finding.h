// What the rules conclude.
#pragma once

#include <optional>

#include "base/enum_names.h"
#include "base/text.h"
#include "model/arch.h"
#include "model/code.h"
#include "model/remedy.h"
#include "model/source.h"

namespace gpuwhy {

/// Worst first.
enum class Verdict { fails, unknown, no_gpu, runs };
GPUWHY_ENUM_NAMES(Verdict, "fails", "unknown", "no-gpu", "runs")

enum class Severity { error, warning, note };
GPUWHY_ENUM_NAMES(Severity, "error", "warning", "note")

enum class Certainty { established, candidate };
GPUWHY_ENUM_NAMES(Certainty, "established", "candidate")

/// Where a fix is made.
enum class Place {
  shell,
  powershell,
  environment,
  project,
  systemd,
  docker,
  compose,
  apptainer,
  system
};
GPUWHY_ENUM_NAMES(Place, "shell", "powershell", "environment", "project", "systemd", "docker",
                  "compose", "apptainer", "system")

/// Lines that take the place of others. If there are none of those, they go before `line`.
struct Edit {
  std::string file;
  int line = 0;  ///< before any edit
  Strings remove;
  Strings add;
  auto operator<=>(const Edit&) const = default;
};

struct Fix {
  std::string text;
  Strings commands;  ///< quoted for the place's shell
  Place place = Place::shell;

  std::vector<Edit> edits;

  /// Goes on with another, leaving out what this one already says or does.
  void add(const Fix& next);
};

/// Each edit's place, then its lines after - and +.
Strings edit_lines(const Fix& fix);

struct Finding {
  Code code = Code::not_checked;
  Severity severity = Severity::error;
  Certainty certainty = Certainty::established;
  std::string message;
  std::vector<Evidence> evidence;
  Remedy remedy;
  bool leaves_unknown = false;  ///< it is why a verdict cannot be given
  Fix fix;
  bool mended_by_earlier = false;  ///< the fix of a finding before it was tried, and cured it too
  std::vector<int> results;
  Strings libraries;             ///< the sonames that it is about, if they are missing
  std::optional<Code> formerly;  ///< the code that an earlier release gave it, for --ignore
};

using Findings = std::vector<Finding>;

/// By Stage.
using Stages = std::array<StageState, kStageCount>;

/// All are skipped but one.
Stages only_stage(Stage stage, StageState state);
/// Lowers the stage that a code belongs to, unless it is in a worse state already.
void lower_stage(Stages& stages, Code code, StageState state);
Verdict verdict_of(const Stages& stages, bool has_gpu);

/// A model against the memory of the GPUs that would hold it.
struct ModelFit {
  std::string model;
  int context = 0;
  uint64_t weights_bytes = 0;
  std::optional<uint64_t> kv_bytes;
  uint64_t needed_bytes = 0;     ///< on the GPUs, with room to compute
  uint64_t available_bytes = 0;  ///< after what the software leaves free
  size_t layers = 0;
  size_t layers_on_gpu = 0;
};

/// One package on one GPU.
struct CheckResult {
  int id = 0;
  std::string target;
  std::string host;
  std::optional<int> gpu;  ///< index into the host's GPUs
  std::string gpu_name;
  std::string package;
  std::string version;
  Verdict verdict = Verdict::unknown;
  bool counted = true;
  std::optional<Backend> backend;  ///< the one that would be used
  Stages stages = only_stage(Stage::device, StageState::unknown);
  std::string through;  ///< the back end, where an application chooses among them
  std::optional<ModelFit> fit;
  std::string spoken_for_by;  ///< the package that users would name in its place, if there is one
  std::string
      needs_driver;  ///< the oldest NVIDIA driver that will do, where the machine's is not given
  Strings serves;    ///< with no GPU: the architectures that the build has code for
};

/// An application on this machine that a check did not cover.
struct Application {
  std::string name;
  std::string target;  ///< what to give `check`
  bool running = false;
};

struct CheckReport {
  Verdict verdict = Verdict::unknown;
  std::vector<CheckResult> results;
  std::vector<Finding> findings;  ///< root cause first
  Strings assumptions;
  std::optional<std::vector<Application>> applications;  ///< where no target was named
  Strings notices;     ///< sentences that stay in view, such as that the catalog is old
  Strings conditions;  ///< what the user has to see to; each can follow "can use the GPU,"
};

inline bool is_error(const Finding& finding) { return finding.severity == Severity::error; }

inline bool has_error(const std::vector<Finding>& findings) {
  return std::ranges::any_of(findings, is_error);
}

}  // namespace gpuwhy
