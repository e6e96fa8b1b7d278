// From the requirements that a user gave to the packages that have to be chosen.
#pragma once

#include "catalog/catalog.h"
#include "model/build.h"

namespace gpuwhy {

/// One package of the catalog, with everything that was asked of it.
struct Request {
  std::string package;
  std::string limits;
  std::string variant;             ///< from a +local version
  std::optional<Backend> backend;  ///< where the name says: onnxruntime-gpu, jax[cuda12]
  Strings extras;                  ///< those that have nothing to do with the GPU
  StringMap companions;            ///< torchvision and torchaudio, with their own limits
  std::string near;                ///< the version to stay closest to; empty for the newest
  std::string avoid_runtime;       ///< the build of version `near` that is known not to work

  bool only_pypi = false;
  bool like_pypi = false;  ///< what runs on it is compiled for the CUDA of PyPI's build

  bool allows(const Release& release) const;
  /// "torch==2.3.1+rocm5.7".
  std::string label() const;
};

struct Wishes {
  std::vector<Request> requests;
  Strings others;  ///< requirements outside the catalog, passed to the installer as they are
  Strings notes;
};

/// `existing` may be null. Its companions are always planned again.
Result<Wishes> read_wishes(const Catalog& catalog, const Strings& requirements,
                           const Build* existing, const Platform& platform);

/// Fails if a word is probably a slip for a framework's name, or a placeholder on PyPI.
Result<void> check_spelling(const Catalog& catalog, const std::string& requirement);

}  // namespace gpuwhy
