// A symptom as facts: the case that the rules are asked about.
#pragma once

#include <memory>

#include <list>

#include "judge/case.h"

namespace gpuwhy {

struct Clues {
  const Catalog& catalog;
  const Paste& paste;
  const Host& host;  ///< these two are the paste's own, or those of --here
  const Build& build;
  const Symptom& symptom;

  /// The package whose message it is, or else the only one, or else the one that others run on.
  /// May be null.
  const Package* package() const;
  /// What the message shows, by its words or the library that it names.
  std::optional<Backend> symptom_backend() const;
};

/// The clues, completed for one vendor. Where the text shows no package or no GPU, one is supposed,
/// so that the rules about the machine can answer all the same.
class Scene {
 public:
  /// `vendor` is whose GPU to prefer, or to suppose; none if the machine has no GPU.
  Scene(const Clues& clues, std::optional<Vendor> vendor);
  Scene(const Scene&) = delete;
  Scene& operator=(const Scene&) = delete;

  const Case& subject() const { return *subject_; }

 private:
  void choose_package(const Clues& clues);
  void choose_backend(const Clues& clues, std::optional<Vendor> vendor);
  const Gpu* choose_gpu(const Clues& clues, Vendor vendor);

  Host host_;
  Build told_build_;
  const Build* build_;
  Package package_;
  std::optional<Load> told_load_;
  Loads loads_;
  Fact<Backend> backend_;
  Visibility visible_;
  bool gpu_supposed_ = false;
  std::unique_ptr<Case> subject_;
};

/// One for each vendor that the symptom can be about.
std::list<Scene> scenes_of(const Clues& clues);

}  // namespace gpuwhy
