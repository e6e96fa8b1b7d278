// Which of its variants a package would use on a machine.
#pragma once

#include "judge/case.h"

namespace gpuwhy {

/// The index of the first that suits a GPU, cards before integrated graphics. Failing that, one
/// that gpuwhy cannot judge, or else the first. `parent` is what it runs on, and may be null.
size_t choose_variant(const Package& package, const Package* parent, const Host& host);

/// The package with that variant's back end, and without the others' libraries.
Package as_variant(const Package& package, size_t variant);

}  // namespace gpuwhy
