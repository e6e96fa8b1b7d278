// From chosen releases to what the environment's installer has to do.
#pragma once

#include "judge/plan/select.h"
#include "model/plan.h"

namespace gpuwhy {

/// No changes yet, with the installer and Python of `existing`, which may be null.
Changes changes_in(const Build* existing, std::optional<Installer> installer);

/// Adds the choices, then `others`, to `changes`.
void add_installs(const Catalog& catalog, const std::vector<Choice>& choices, const Strings& others,
                  const Machine& machine, const Build* environment, Changes& changes);

/// Has conda choose builds for this major version of CUDA, to run on `host`.
void ask_conda_for_cuda(int major, const Build& environment, const Host& host, Changes& changes);

/// Where NVIDIA's wheels, which are named by their folders, lie in an environment.
Strings in_site_packages(const PythonEnvironment& python, Strings folders);

/// The folders of the wheels that a release needs and does not look in.
Strings search_folders_for(const Catalog& catalog, const Release& release,
                           const Build& environment);

/// "torchvision==0.25.0+cu128": a release, or the build of its companion `name`.
std::string tagged_requirement(const Release& release, const std::string& name);

/// The name that conda-forge has for a Python distribution.
std::string conda_name(const std::string& distribution);

}  // namespace gpuwhy
