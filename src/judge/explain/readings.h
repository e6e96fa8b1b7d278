// The causes that each symptom is left with, once the rules and the facts have had their say.
#pragma once

#include "judge/check.h"
#include "judge/explain/scene.h"

namespace gpuwhy {

/// A finding, with what `advise` needs to give it a fix.
struct Conclusion {
  Finding finding;
  Origin origin;

  bool is_error() const { return gpuwhy::is_error(finding); }
};

enum class Support { refuted, unlikely, possible, likely, shown };

struct Possibility {
  Support support = Support::possible;
  Conclusion conclusion;
  bool unprompted = false;  ///< `check` would report it without the message
};

struct Reading {
  const Symptom* symptom = nullptr;
  std::vector<Possibility> options;  ///< likeliest first; just one if it is proven
  bool contradicted = false;  ///< the facts rule them all out, so some fact is of another run

  bool proven() const { return !options.empty() && options[0].support == Support::shown; }
};

/// `on_files` says that the rules read the machine itself, so that what does not apply there is
/// ruled out.
Reading read_symptom(const Clues& clues, const Judgement& rules, bool on_files);

/// The causes that leave the GPU's software blameless.
bool is_fine(Code code);
/// Those with which the program still runs.
bool only_slows(Code code);

}  // namespace gpuwhy
