// How builds compare.
#pragma once

#include "model/build.h"
#include "model/documents.h"
#include "model/finding.h"
#include "model/target.h"

namespace gpuwhy {

/// One property of every build.
struct DiffRow {
  std::string key;                                 ///< "lapack", or a build setting's own name
  std::string label;                               ///< "LAPACK"
  std::string package;                             ///< empty for a property of the whole build
  std::vector<std::optional<std::string>> values;  ///< nothing where it is unknown
  Strings brief;  ///< for a set, what each build gains and loses; otherwise empty

  /// The value for a table.
  std::string cell(size_t build) const {
    return values[build] && !brief.empty() ? brief[build] : values[build].value_or("unknown");
  }
};

struct DiffBuild {
  std::string name;
  TargetKind kind = TargetKind::other;
};

struct DiffReport {
  std::vector<DiffBuild> builds;
  std::vector<Finding> findings;  ///< their `results` are indexes into `builds`
  std::vector<DiffRow> differences;
  std::vector<DiffRow> same;       ///< all are known, and agree
  std::vector<DiffRow> undecided;  ///< those that are known agree, and some are not known
  std::vector<DiffRow> folded;     ///< they differ in a way that changes no behaviour
};

std::string write_report(const DiffReport& report, const Stamp& stamp);

}  // namespace gpuwhy
