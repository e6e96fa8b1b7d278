// What `inspect` works out from builds, beyond what their manifest stores.
#pragma once

#include "model/build.h"
#include "model/documents.h"
#include "model/finding.h"

namespace gpuwhy {

/// Well-known GPUs of one package's vendor, by how it serves them.
struct GpusServed {
  size_t target = 0;
  std::string package;
  Strings native;
  Strings compiled;  ///< from PTX or SPIR-V, on first use
  Strings partly;
  Strings unserved;
};

struct Inspection {
  std::vector<GpusServed> served;
  std::vector<Arch> required;
  std::vector<Finding> findings;  ///< where a requirement is not met; `results` are targets
  std::vector<Arch> unmet;
  std::vector<Arch> by_portable_code;  ///< those that only PTX or SPIR-V meets
  Strings passed_over;                 ///< libraries that lack some, where another does their work

  Verdict verdict() const {
    if (findings.empty()) return Verdict::runs;
    return std::ranges::all_of(findings, &Finding::leaves_unknown) ? Verdict::unknown
                                                                   : Verdict::fails;
  }
};

/// The manifest, with these beside it.
std::string write_manifest(const std::vector<Build>& builds, const Inspection& inspection,
                           const Stamp& stamp);

}  // namespace gpuwhy
