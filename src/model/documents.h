// The JSON documents. Their keys are public interface; see schemas/.
#pragma once

#include "base/result.h"
#include "model/build.h"
#include "model/configuration.h"
#include "model/finding.h"
#include "model/host.h"
#include "model/plan.h"
#include "model/verification.h"

namespace gpuwhy {

inline constexpr int kSchemaVersion = 1;

struct Stamp {
  std::string tool_version;
  std::string catalog_date;
};

enum class Layout { indented, one_line };

std::string write_snapshot(const Host& host, const Stamp& stamp, Layout layout);
Result<Host> read_snapshot(std::string_view text);
/// Bytes that are equal for two machines only if their snapshots are, and much quicker to make.
std::string digest_of(const Host& host);

Result<std::vector<Build>> read_manifest(std::string_view text);

std::string write_report(const CheckReport& report, const Stamp& stamp);
std::string write_report(const PlanReport& report, const Stamp& stamp);
std::string write_report(const VerifyReport& report, const Stamp& stamp);
std::string write_report(const Configuration& configuration, const Stamp& stamp);

/// The document of `explain`, which has the keys of `check`'s.
std::string write_explanation(const CheckReport& report, const Strings& topics, const Stamp& stamp);

}  // namespace gpuwhy
