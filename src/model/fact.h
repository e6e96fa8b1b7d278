#pragma once

#include <optional>
#include <string>
#include <utility>

#include "base/enum_names.h"
#include "model/source.h"

namespace gpuwhy {

enum class FactState {
  unknown,  ///< it could not be told; the source says why
  absent,   ///< we looked where it would be, and it is not there
  known,
  implied,  ///< known from the catalog, and worked out again whenever a file is loaded
  assumed,  ///< taken for granted on a machine that was only described
};
GPUWHY_ENUM_NAMES(FactState, "unknown", "absent", "known", "implied", "assumed")

/// A value with its source, or the reason why there is none.
template <class T>
struct Fact {
  FactState state = FactState::unknown;
  T value{};
  Source source;

  bool known() const { return state >= FactState::known; }
  bool absent() const { return state == FactState::absent; }
  bool unknown() const { return state == FactState::unknown; }
  /// Known, and equal to `other`. Both is(true) and is(false) are false of an unknown fact.
  bool is(const T& other) const { return known() && value == other; }

  void set(T found, Source from, FactState how = FactState::known) {
    *this = {how, std::move(found), std::move(from)};
  }
  void set_absent(Source looked_in) { *this = {FactState::absent, T{}, std::move(looked_in)}; }
  void set_unknown(Source why) { *this = {FactState::unknown, T{}, std::move(why)}; }
  /// Sets the fact unless a better source already has.
  void fill(T found, Source from, FactState how = FactState::known) {
    if (!known()) set(std::move(found), std::move(from), how);
  }
};

}  // namespace gpuwhy
