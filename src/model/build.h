// Installed software, as far as it bears on using a GPU.
#pragma once

#include <memory>

#include "model/demands.h"
#include "model/fact.h"
#include "model/launch.h"
#include "model/library.h"
#include "model/load.h"
#include "model/model_size.h"
#include "model/profile.h"
#include "model/requirement.h"
#include "model/target.h"

namespace gpuwhy {

enum class Installer { none, pip, uv, conda, system };
GPUWHY_ENUM_NAMES(Installer, "none", "pip", "uv", "conda", "system")

/// A Python distribution, from its metadata.
struct Distribution {
  std::string name;  ///< normalised
  std::string version;
  Installer installer = Installer::pip;
  Source source;           ///< the line that names it, if it is from pasted text
  std::string conda_name;  ///< as conda spells it, where its builds differ by back end
};

/// Two distributions that claim the same files with different contents.
struct Overlap {
  Strings distributions;
  std::string on_disk;  ///< the one whose files are there; empty if that cannot be told
  Strings files;        ///< empty if only their names are known
};

/// One of the sets of GPU libraries that a package chooses among when it starts. Its libraries and
/// loads carry its index.
struct Variant {
  Fact<Backend> backend;
  Fact<std::string> runtime_version;
  int oldest_sm = 0;      ///< it is passed over for older NVIDIA GPUs
  int oldest_driver = 0;  ///< and for older driver branches
  std::string name;       ///< where the package has one for it: cuda_v13
  Demands demands;
};

/// Where an install differs from its own records.
struct Damage {
  enum class Kind {
    missing,
    cut_short,
    unrecorded,    ///< no installer finished installing it
    other_python,  ///< it lies in the folder of another version of Python
  };
  Kind kind = Kind::missing;
  std::string distribution;
  std::string path;  ///< the first of `files`
  uint64_t files = 1;
  bool fatal = false;      ///< the package cannot be imported, whatever it loads
  bool own_build = false;  ///< no index is known to have what was installed
};
GPUWHY_ENUM_NAMES(Damage::Kind, "missing", "cut-short", "unrecorded", "other-python")

/// A library that loads, in a version that the package refuses.
struct Outdated {
  std::string path;
  std::string owner;
  std::string version;
  std::string oldest;   ///< that the package accepts
  std::string feature;  ///< what is refused; empty for all use of the GPU
};

/// What a package needs in order to compile kernels as it runs.
enum class Tool { c_compiler, cxx_compiler, python_headers, nvcc, cuda_headers };
GPUWHY_ENUM_NAMES(Tool, "c-compiler", "c++-compiler", "python-headers", "nvcc", "cuda-headers")

/// A framework, an extension of one, or a lone library.
struct Package {
  std::string name;
  std::string version;
  Framework framework = Framework::other;
  std::string distribution;  ///< where it differs from the name: onnxruntime-gpu
  std::string path;
  std::string parent;         ///< the package that it runs on, and fails with
  bool also_for_cpu = false;  ///< CPU users install this same build, so GPU libraries may be absent
  Fact<Backend> backend;
  Fact<std::string> runtime_version;  ///< CUDA 12.8 or HIP 7.1; just the major if only that shows
  Fact<std::string> python_tag;       ///< "3.11" where its modules load in that version only
  StringMap settings;
  Strings providers;
  Strings requirements;  ///< Requires-Dist lines that apply on Linux with no extras
  std::vector<Library> libraries;
  /// In the order that it tries them, and empty if it has no choice. `backend` and
  /// `runtime_version` are the first's.
  std::vector<Variant> variants;
  std::vector<Damage> damage;
  std::vector<Outdated> outdated;
  std::vector<Tool> missing_tools;
  Demands demands;
  std::string through;     ///< the name of its only variant, or of the one that was chosen
  std::string unfamiliar;  ///< why its reader could not tell what this release loads

  /// In a project that does not bring the vendor's libraries for it, the requirements that would.
  std::optional<Strings> unsupplied;

  const std::string& installed_as() const { return distribution.empty() ? name : distribution; }
};

/// Keeps of the variants only this one's own facts.
void adopt(Package& package, const Variant& variant);

/// "2.10.0" of 2.10.0+cu128.
inline std::string public_version(std::string_view version) {
  return std::string(before(version, "+"));
}

/// "torch 2.10.0+cu128".
std::string describe(const Package& package);

/// Those of all its variants, as far as they are known.
std::vector<Backend> backends_of(const Package& package);

/// False if some of its own GPU code could not be read, or is not listed.
bool is_fully_read(const Package& package);

/// Whether a file is named for another release of `parent`, as addon_torch24.so is beside
/// torch 2.9.
bool is_for_other_release(std::string_view path, const Package& parent);

/// What a container image asks of the machine, and brings along.
struct Image {
  StringMap variables;     ///< only those that is_device_variable() allows
  StringMap requirements;  ///< its NVIDIA_REQUIRE_ variables, unless it waives them
  std::optional<DriverLibrary> compat;
  Strings compat_branches;  ///< the drivers that `compat` is for; empty if it does not say
  bool for_apptainer = false;
  std::string reference;  ///< what `docker run` takes, if it came from a registry or from Docker
};

/// The scripts that activate an environment, as far as they set variables that bear on GPUs.
struct Activation {
  std::string script;  ///< where a line can be added; empty if this user may not write there
  Strings lines;       ///< the scripts' own that no later one undoes; not saved
  StringMap sets;      ///< only those that is_device_variable() allows, as for the next
  Strings unsets;
  bool assumed = false;  ///< it was not active, and has been read as if it were
};

/// What an edit to a uv project's pyproject.toml has to fit in with.
struct UvProject {
  std::string folder;
  Strings indexes;              ///< the names of those that it defines
  Strings index_variables;      ///< the names of those that give uv further indexes
  bool has_settings = false;    ///< a [tool.uv] table
  bool can_exclude = true;      ///< its uv knows exclude-dependencies
  bool has_exclusions = false;  ///< that list or, for an older uv, override-dependencies
  std::string obstacle;         ///< why its file cannot be edited safely; it follows "as"
};

struct PythonEnvironment {
  std::string prefix;
  std::string executable;
  Fact<std::string> version;  ///< "3.11"
  Installer installer = Installer::none;
  Strings search_path;  ///< sys.path, without the standard library
  Activation activation;
  std::optional<UvProject> project;
  std::string conda_program;  ///< conda, mamba or micromamba
  bool embedded =
      false;  ///< Windows' embeddable Python, which must be kept from the user's own packages
};

struct Project;

struct Build {
  std::string target;  ///< as the user would name it
  TargetKind kind = TargetKind::other;
  Os os = Os::linux;
  StringMap drives;  ///< of Windows, each with where it is in the paths here: "C:" and "/mnt/c"
  std::string chosen_by;  ///< how it was found, if the user named no target
  std::string machine_id;
  bool at_hand = false;  ///< it was read in place, and can be read again
  Fact<std::string> cpu;
  Fact<std::string> glibc_needed;
  PythonEnvironment python;
  StringMap variables;                    ///< only those that is_loader_variable() allows
  Fact<std::string> gcc_without_headers;  ///< the newest GCC's version, if it lacks C++ headers
  std::optional<Image> image;
  std::optional<Launch> launch;
  std::optional<VulkanDrivers> vulkan;  ///< that its own process would find
  IntelRuntimes intel;                  ///< likewise
  Serving serving;
  std::shared_ptr<const Model> model;      ///< that it is to run; not saved
  std::shared_ptr<const Project> project;  ///< that it was worked out from; not saved
  Strings assumptions;                     ///< that were made in doing so, and the conditions
  Strings conditions;
  std::vector<Distribution> distributions;
  std::vector<Overlap> overlaps;
  std::vector<Package> packages;
  std::vector<Load> loads;
  Strings notes;  ///< what could not be read

  const Package* package(std::string_view name) const;
  const Distribution* distribution(std::string_view name) const;
  /// What it was installed as; a program goes by another name than its conda package.
  const Distribution* distribution_of(const Package& package) const;
  /// The installer that a package came from, or else the environment's.
  Installer installer_of(const Package& package) const;
  /// Whether it is an image, and that variable comes from its ENV.
  bool image_sets(std::string_view variable) const;
};

/// By the model's own settings, or else the build's, or else `usual` as far as it was trained for
/// that.
CacheUse cache_use_of(const Build& build, int usual = kUsualContext);

/// In site-packages, where a fix for Windows keeps the folders that it adds.
inline constexpr const char* kWindowsFixFile = "zz-gpuwhy.pth";

/// The variables that a manifest may hold.
bool is_loader_variable(std::string_view name);
/// Those among them by which an application chooses its back end or sizes its cache.
bool is_application_variable(std::string_view name);

/// What `package` asks of distribution `name`; nothing if it does not depend on it.
std::optional<Requirement> requirement_on(const Package& package, std::string_view name);

}  // namespace gpuwhy
