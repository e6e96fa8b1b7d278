// Every package of every build, on every machine.
#pragma once

#include <deque>
#include <span>

#include "judge/rules/rule.h"

namespace gpuwhy {

struct Ignored {
  Code code;
  std::string package;  ///< normalised; empty for all
};

struct CheckOptions {
  bool all_count = false;  ///< the user named the packages, so none is a bystander
  std::vector<Ignored> ignore;
  const Paste* paste = nullptr;  ///< the text that is being explained

  /// For every package.
  bool ignores(Code code) const;
};

/// Where a finding arose, for turning its remedy into commands.
struct Origin {
  const Build* build = nullptr;
  const Host* host = nullptr;
  std::vector<const Package*> packages;
  bool guessed = false;  ///< a message does not name them, so no fix replaces them
};

using OtherCpus = std::map<std::pair<const Build*, std::string>, Build>;

struct Judgement {
  CheckReport report;              ///< its findings have remedies, and no fixes yet
  std::vector<Origin> origins;     ///< one per finding
  std::vector<size_t> ends;        ///< where the results of each build end, machine by machine
  OtherCpus other_cpus;            ///< releases as other CPUs get them, to which origins may point
  std::deque<Package> variants;    ///< likewise, packages as the variants that were chosen
  std::deque<Host> other_systems;  ///< and machines as Windows software finds them
  std::deque<Build> projects;      ///< and projects as each machine would install them
  std::span<const Host> hosts;     ///< with the options, what a fix is tried under
  CheckOptions options;
};

/// The worst that counts.
Verdict overall_verdict(std::span<const CheckResult> results);

Judgement judge(const Catalog& catalog, const std::vector<Build>& builds,
                const std::vector<Host>& hosts, const CheckOptions& options);

}  // namespace gpuwhy
