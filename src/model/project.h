// Software that is not installed yet: a lock file, a list of requirements, a Dockerfile or a
// Compose service.
#pragma once

#include "model/build.h"

namespace gpuwhy {

struct FileLine {
  std::string file;
  int number = 0;
  std::string text;  ///< empty if no edit can be made to it

  /// "requirements.txt, line 3".
  std::string place() const { return number ? strf("{}, line {}", file, number) : file; }
};

struct PackageIndex {
  std::string url;
  FileLine line;
};

/// A package, as a file names it. One with no name only leads to others.
struct Listed {
  struct Edge {
    size_t to = 0;
    std::string marker;
  };
  Requirement wanted;
  std::string text;     ///< as an installer would take it
  std::string written;  ///< its part of `line`, without the marker
  FileLine line;
  std::vector<PackageIndex> indexes;
  bool from_pypi = true;  ///< too, where an index has a build of its own
  bool is_constraint = false;
  bool is_root = true;  ///< otherwise it is installed only where an edge leads to it
  std::vector<Edge> edges;
  Strings depends_on;
  Strings wheels;  ///< the platforms of those that a lock lists
  std::optional<std::string> conda_build;
  std::string doubt;  ///< why what it installs cannot be told
};

/// A key of a Compose service, as the file that is to be edited has it.
struct ServiceKey {
  enum class Shape { list, map, other };
  Shape shape = Shape::other;
  FileLine line;
  std::string indent;  ///< of its items
};

struct ComposeService {
  ServiceKey own;
  std::map<std::string, ServiceKey, std::less<>> keys;
  bool has_nvidia = false;
  bool may_have_nvidia = false;  ///< it would, where NVIDIA's runtime is Docker's default
  Strings devices;

  /// The nodes that a GPU of another vendor than NVIDIA needs, and the service is not given.
  Strings missing_devices(Vendor vendor) const {
    Strings paths = vendor == Vendor::amd ? Strings{"/dev/kfd", "/dev/dri"} : Strings{"/dev/dri"};
    std::erase_if(paths, [&](const std::string& path) {
      return std::ranges::any_of(devices, [&](const std::string& given) {
        return given == "/dev" || given.starts_with("amd.com/") ||
               (given.starts_with(path) && !given.starts_with("/dev/dri/card"));
      });
    });
    return paths;
  }
  bool has_gpu(Vendor vendor) const {
    return vendor == Vendor::nvidia ? has_nvidia : missing_devices(vendor).empty();
  }
};

struct Project {
  enum class Form { requirements, pyproject, uv, poetry, conda, dockerfile, service, generated };
  Form form = Form::requirements;  ///< which says how it is changed
  std::string file;
  std::string target;
  bool is_locked = false;
  std::vector<Listed> entries;
  Fact<std::string> python;
  std::string python_limits;
  Strings offered_extras;  ///< among which the best for the machine is taken
  Strings extras;
  Strings groups;
  std::string extra_prefix;  ///< what a lock's markers put before an extra's name
  std::optional<UvProject> uv;
  std::shared_ptr<const Project> origin;  ///< the file that this one is made from
  Strings notices;

  std::string image;  ///< that it runs, or starts from
  FileLine image_line;
  std::string image_written;
  StringMap variables;  ///< only those that is_device_variable() allows
  std::optional<ComposeService> service;
  std::string condition;  ///< how to choose it among its alternatives
  std::vector<Project> alternatives;
};

}  // namespace gpuwhy
