// The first line of a check, and the table under it where GPUs or machines differ.
#pragma once

#include "report/answer.h"

namespace gpuwhy {

void show_headline(Page& page, const CheckReport& report);

/// "torch 2.10.0+cu128 and jax 0.12.1": of the results that have this verdict and count, those that
/// users would name.
std::string subjects_with(const CheckReport& report, Verdict verdict);

/// Whether the package counts on that machine, on this GPU or another.
bool matters(const CheckReport& report, const CheckResult& result);

}  // namespace gpuwhy
