// What the rules about loading have in common.
#pragma once

#include "judge/rules/rule.h"

namespace gpuwhy {

/// The package's loads that ended with this status and matter to it, most serious first.
Loads failures(const Case& subject, LoadStatus status);

/// A finding about failed loads. Its severity, and the clause that starts its message, follow from
/// what needs the first of them.
Finding load_finding(const Case& subject, const Load& load, const std::string& cause);

/// The request that first brought in `load`'s file, which may have been another library's.
Load first_load_of(const Case& subject, const Load& load);

/// "libfoo.so needs bar, and ...", for unresolved symbols or versions.
Evidence unresolved_evidence(const Load& load);

/// Stops the search that led to `load`'s file, if a variable did; otherwise nothing.
std::optional<Remedy> remove_from_search(const Case& subject, const Load& load);

/// Takes the entries that `is_culprit` picks out of LD_LIBRARY_PATH; nothing if there are none.
std::optional<Remedy> prune_search_path(const Case& subject,
                                        bool (*is_culprit)(const std::string&));

/// Installs the package's own version afresh, or that of the distribution `owner`.
Remedy reinstall(const Case& subject, std::string text, const std::string& owner = "");

const Alternative* suitable_alternative(const Load& load);

}  // namespace gpuwhy
