// Which of a process and its children does the work, and what that really has.
#include "gather/launch/running.h"

#include "base/path.h"
#include "gather/apps/readers.h"

namespace gpuwhy {
namespace {

/// The unit that starts this very program, and not merely the terminal that it was typed in.
std::optional<Start> own_unit(const SurveyOptions& options, int pid, const Strings& command) {
  const std::string name = unit_of(options.tree, pid);
  auto unit = name.empty() ? Failure(Error()) : read_unit(options.tree, options.variables, name);
  if (!unit || command.empty()) return std::nullopt;
  follow_command(options.tree, *unit);
  const Strings& started = unit->command;
  const auto names = [](const Strings& all) {
    return std::pair(base_name(all[0]), all.size() > 1 ? base_name(all[1]) : "");
  };
  return !started.empty() && names(started) == names(command) ? std::optional(*unit) : std::nullopt;
}

/// A venv shows only in the name that its Python was started by, or in what that has mapped.
std::string program_of(const Tree& machine, const Tree& root, Start& start) {
  const int pid = start.launch.pid;
  std::string program = machine.read_link(strf("/proc/{}/exe", pid)).value_or("");
  if (constexpr std::string_view kGone = " (deleted)"; program.ends_with(kGone)) {
    program.resize(program.size() - kGone.size());
    start.notes.push_back(
        program + " was replaced after this process started, so what was judged is the next start");
  }
  Strings names{start.command.empty()
                    ? ""
                    : program_on_path(root, start.command[0], start.variables, start.folder)};
  for (const std::string& path : files_mapped_by(machine, pid)) {
    // KoboldCpp unpacks itself into a temporary folder.
    if (matches("koboldcpp_*.so", base_name(path))) return parent_of(path);
    if (contains(path, "/site-packages/"))
      add_once(names, strf("{}/bin/python", before(path, "/lib/python")));
  }
  const auto same = std::ranges::find_if(names, [&](const std::string& name) {
    return !name.empty() && root.real_path(name).value_or("") == program;
  });
  return same == names.end() ? program : *same;
}

void note_container(const Tree& root, Start& start) {
  Launch& launch = start.launch;
  for (const auto& [path, kind] : {std::pair("/run/.containerenv", "podman"),
                                   {"/.singularity.d", "apptainer"},
                                   {"/var/run/secrets/kubernetes.io", "kubernetes"},
                                   {"/.dockerenv", "docker"}})
    if (root.exists(path)) launch.container.fill(kind, strf("{} in its root", path));
  for (const char* pattern : {"nvidia*", "kfd", "dxg", "dri/renderD*"})
    append(launch.container_devices, root.glob("/dev", pattern));
  Strings folders = words(lookup(start.variables, "LD_LIBRARY_PATH"), ":");
  append(folders,
         Strings{"/usr/lib", "/usr/lib64", "/.singularity.d/libs", "/usr/local/nvidia/lib64"});
  append(folders, root.glob("/usr/lib", "*-linux-gnu"));
  append(folders, root.glob("/usr/lib/wsl/drivers", "*"));
  launch.container_has_libcuda = std::ranges::any_of(folders, [&](const std::string& folder) {
    return !root.glob(folder, "libcuda.so.1*").empty();
  });
}

/// Whether it has had the time, and the cause, to take the GPU. Ollama's server leaves that to a
/// child, which it starts for each model.
bool has_started(const Tree& tree, const Build& build, const std::vector<int>& family) {
  constexpr uint64_t kNativeSeconds = 5;
  constexpr uint64_t kPythonSeconds = 120;
  return std::ranges::any_of(family, [&](int pid) {
    const Strings command = command_of(tree, pid);
    return std::ranges::any_of(build.packages, [&](const Package& package) {
      if (profile_of(package.framework).is_native && build.packages.size() == 1 &&
          package.requirements.empty())
        return option_value(command, {"-m", "--model", "-hf"}) &&
               age_of(tree, pid) >= kNativeSeconds;
      const bool is_run = package.framework == Framework::comfyui ||
                          (command.size() > 1 && base_name(command[1]) == package.name);
      return is_run && profile_named(package.name).takes_gpu_at_start &&
             age_of(tree, pid) >= kPythonSeconds;
    });
  });
}

Result<Build> read_unseen(const SurveyOptions& options, Start start) {
  const int pid = start.launch.pid;
  if (auto unit = own_unit(options, pid, start.command)) {
    unit->launch.pid = pid;
    unit->launch.stands_in =
        strf("Only {} and root may read process {}, so its unit {} was read in its place.",
             start.launch.user, pid, unit->launch.unit);
    return read_started(options, options.tree, *unit);
  }
  const auto root_mount = [&](const std::string& process) {
    for (const std::string& line :
         words(options.tree.text(strf("/proc/{}/mountinfo", process)), "\n"))
      if (const Strings fields = words(line); fields.size() > 4 && fields[4] == "/")
        return fields[2] + fields[3];
    return std::string();
  };
  if (start.command.empty() || !start.command[0].starts_with('/') ||
      !options.tree.is_file(start.command[0]) ||
      root_mount("self") != root_mount(std::to_string(pid)))
    return fail(
        "this user may not read that process, which is {}'s, and no service starts it; it takes "
        "that user, or root outside any container",
        start.launch.user);
  return read_started(options, options.tree, start);
}

Build read_seen(const SurveyOptions& options, Start start) {
  const Tree& machine = options.tree;
  const int pid = start.launch.pid;
  const std::string root_path = strf("/proc/{}/root", pid);
  const bool has_own_root = machine.is_live() && machine.stat(root_path).value_or(FileInfo()).id !=
                                                     machine.stat("/").value_or(FileInfo()).id;
  const std::unique_ptr<Tree> own_root = has_own_root ? open_folder_tree(root_path) : nullptr;
  const Tree& root = own_root ? *own_root : machine;
  if (own_root) {
    note_container(root, start);
  } else if (const auto unit = own_unit(options, pid, start.command)) {
    Launch& launch = start.launch;
    launch.unit = unit->launch.unit;
    launch.of_user = unit->launch.of_user;
    launch.limits = unit->launch.limits;
    launch.files_of = unit->launch.files_of;
    launch.unreached = unit->launch.unreached;
    for (const auto& entry : unit->variables)
      if (bears_on_launch(entry.first) && !start.variables.contains(entry.first))
        launch.unreached[entry.first] = "its unit, since it was last started";
  }
  const std::string program = program_of(machine, root, start);
  start.command.resize(std::max<size_t>(start.command.size(), 1));
  start.command[0] = program;
  Build build = read_started(options, root, start);
  if (build.packages.empty() || !build.launch) return build;
  const std::vector<int> family = family_of(machine, pid);
  Observed& observed = build.launch->observed.emplace(observe(machine, family));
  observed.has_started = has_started(machine, build, family);
  return build;
}

}  // namespace

Result<Build> read_running(const SurveyOptions& options, int pid) {
  constexpr size_t kMostTried = 16;
  GPUWHY_CHECK(read_process(options.tree, pid));
  std::vector<int> family = family_of(options.tree, pid);
  family.resize(std::min(family.size(), kMostTried));
  Result<Build> first = Build();
  for (const int member : family) {
    Result<Build> build =
        read_process(options.tree, member).and_then([&](Start start) -> Result<Build> {
          return start.launch.variables_unread.empty() ? read_seen(options, std::move(start))
                                                       : read_unseen(options, std::move(start));
        });
    const bool does_the_work = build && !build->packages.empty() &&
                               !(build->packages[0].backend.unknown() &&
                                 build->packages[0].framework == Framework::koboldcpp);
    if (member == pid || does_the_work) first = std::move(build);
    if (does_the_work) break;
  }
  if (first) {
    first->kind = TargetKind::process;
    first->serving.is_running = true;
  }
  return first;
}

}  // namespace gpuwhy
