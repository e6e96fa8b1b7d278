// The packages of a project that apply on one platform.
#pragma once

#include "catalog/catalog.h"
#include "model/project.h"

namespace gpuwhy {

/// All that a project asks of one distribution.
struct Needed {
  Requirement wanted;
  const Listed* listed = nullptr;  ///< the first line that names it, or brings it
  const Listed* source = nullptr;  ///< the one that says where it comes from
  bool is_brought = false;
  std::string doubt;
};
/// By name. The empty name has what could not be read.
using Needs = std::map<std::string, Needed>;

/// Unless the project is locked, it adds what well-known packages bring.
Needs needs_of(const Catalog& catalog, const Project& project, const Platform& platform);

/// The version that a project pins; empty if there is none.
std::string version_of(const Needs& needs, const std::string& name);

/// Whether a package that is no framework, and no part of one, has GPU code of its own.
bool has_gpu_code(const Catalog& catalog, const Needed& need);

}  // namespace gpuwhy
