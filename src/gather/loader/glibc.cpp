// Which files a process maps.
#include "gather/loader/glibc.h"

#include "base/path.h"
#include "base/version.h"
#include "gather/loader/driver_library.h"

namespace gpuwhy {
namespace {

bool needs_glibc(const Dynamic& dynamic) { return has(dynamic.needed, "libc.so.6"); }

bool needs_musl(const Dynamic& dynamic) {
  return std::ranges::any_of(dynamic.needed,
                             [](const std::string& name) { return name.starts_with("libc.musl"); });
}

void refuse(Load& load, LoadStatus status, std::string problem) {
  load.status = status;
  load.problem = std::move(problem);
}

}  // namespace

std::optional<size_t> GlibcLoader::by_name(std::string_view name) const {
  for (size_t i = 0; i < mapped_.size(); ++i)
    if (mapped_[i].path == name || has(mapped_[i].names, name) ||
        mapped_[i].object->dynamic->soname == name)
      return i;
  return std::nullopt;
}

std::vector<SearchPath> GlibcLoader::search_paths(std::optional<size_t> requester) const {
  std::vector<SearchPath> paths;
  // An object with a DT_RUNPATH, even an empty one, neither uses nor passes on any DT_RPATH of its
  // own, and does not inherit one.
  const auto add_rpath = [&](size_t index) {
    const Dynamic& dynamic = *mapped_[index].object->dynamic;
    if (dynamic.rpath && !dynamic.runpath)
      paths.push_back({Via::rpath, *dynamic.rpath, mapped_[index].origin});
  };
  const Dynamic* own = requester ? &*mapped_[*requester].object->dynamic : nullptr;
  if (!own || !own->runpath) {
    for (auto index = requester; index; index = mapped_[*index].loader)
      if (*index != 0 || !has_program_) add_rpath(*index);
    if (has_program_) add_rpath(0);
  }
  paths.push_back({Via::ld_library_path, lookup(context_->variables, "LD_LIBRARY_PATH"),
                   has_program_ ? mapped_[0].origin : ""});
  if (requester && own->runpath)
    paths.push_back({Via::runpath, *own->runpath, mapped_[*requester].origin});
  return paths;
}

Found GlibcLoader::locate(const std::string& name, std::optional<size_t> requester) const {
  if (contains(name, "/")) return open_library(*context_, name);
  return search_library(*context_, name, search_paths(requester),
                        !requester || !mapped_[*requester].object->dynamic->no_default_folders);
}

bool GlibcLoader::refuses_executable_stack(bool by_dlopen) const {
  if (Version(context_->system.glibc()) < Version("2.41")) return false;
  std::string setting = "1";  // granted at start-up only; 0 is never, and 2 is always
  for (const std::string& tunable : words(lookup(context_->variables, "GLIBC_TUNABLES"), ":"))
    if (before(tunable, "=") == "glibc.rtld.execstack") setting = after(tunable, "=");
  if (setting == "0" || setting == "2") return setting == "0";
  // Once start-up has made the stack executable, later requests need no change.
  return by_dlopen && std::ranges::none_of(global_, [&](size_t i) {
           return mapped_[i].object->dynamic->executable_stack;
         });
}

std::optional<size_t> GlibcLoader::map(const Request& request, Attempt& attempt) {
  Load& load = attempt.loads.emplace_back();
  load.requester = request.requester ? mapped_[*request.requester].path : "";
  load.soname = request.name;
  load.depth = request.depth;
  // One name with $ORIGIN in it means a different file to each requester.
  const std::string name =
      request.requester ? context_->system.expand(request.name, mapped_[*request.requester].origin)
                        : request.name;
  const auto reuse = [&](size_t index) {
    add_once(mapped_[index].names, name);
    load.winner = mapped_[index].path;
    load.reason = Via::loaded;
    return index;
  };
  if (const auto index = by_name(name)) return reuse(*index);

  Found found = locate(name, request.requester);
  if (is_driver_library(request.name)) {
    // The machine that is judged supplies these, unless the build's own paths get in first.
    load.status = LoadStatus::driver;
    if (request.requester) mapped_[*request.requester].uses_driver = true;
    if (!found.object || found.via >= Via::cache) return std::nullopt;
    load.driver = classify_driver_library(context_->objects, found.path);
    found.object = nullptr;
  } else if (context_->uninstalled && found.status == LoadStatus::missing && !contains(name, "/")) {
    load.status = LoadStatus::expected;
  } else {
    refuse(load, found.status, found.problem);
    load.denied = found.denied;
  }
  load.winner = found.path;
  load.reason = found.via;
  load.rejected = found.rejected;
  if (found.via == Via::ld_library_path) load.search_folder = found.folder;
  if (!found.object) return std::nullopt;

  const Dynamic& dynamic = *found.object->dynamic;
  const auto same_file = std::ranges::find(mapped_, found.object, &Mapped::object);
  if (same_file != mapped_.end() && !dynamic.is_program)
    return reuse(static_cast<size_t>(same_file - mapped_.begin()));
  const bool musl = context_->system.is_musl();
  if (musl ? needs_glibc(dynamic) : needs_musl(dynamic))
    refuse(load, LoadStatus::foreign,
           musl ? "built for glibc, not musl" : "built for musl, not glibc");
  else if (dynamic.is_program || dynamic.identity.type != ET_DYN || dynamic.tags.empty())
    refuse(load, LoadStatus::refused, "not a shared library");
  else if (request.by_dlopen && dynamic.no_dlopen)
    refuse(load, LoadStatus::refused, "linked so that dlopen may not load it");
  else if (dynamic.executable_stack && refuses_executable_stack(request.by_dlopen))
    refuse(
        load, LoadStatus::executable_stack,
        strf("it asks for an executable stack, which glibc {} refuses", context_->system.glibc()));
  if (load.failed()) return std::nullopt;

  // A caller of dlopen lends its search paths for that one lookup, and not to what follows from it.
  const auto loader = request.by_dlopen && request.depth == 0 ? std::nullopt : request.requester;
  mapped_.push_back({found.object, found.path, parent_of(found.path), {name}, loader});
  return mapped_.size() - 1;
}

void GlibcLoader::map_needs(size_t first, bool by_dlopen, Attempt& attempt) {
  std::vector<int> depths(mapped_.size(), 0);
  for (size_t index = first; index < mapped_.size(); ++index) {
    for (const std::string& name : mapped_[index].object->dynamic->needed) {
      const auto need = map({name, index, depths[index] + 1, by_dlopen}, attempt);
      depths.resize(mapped_.size(), depths[index] + 1);
      if (need) mapped_[index].needs.push_back(*need);
    }
  }
}

void GlibcLoader::preload(Attempt& attempt) {
  const std::string list = lookup(context_->variables, "LD_PRELOAD") + " " +
                           context_->objects.tree().text("/etc/ld.so.preload");
  for (const std::string& name : words(list, " :\t\n")) {
    const bool loaded = map({name, program()}, attempt).has_value();
    // The loader only warns about a preload that it cannot find.
    Load& load = attempt.loads.back();
    if (!loaded) load.need = Need::optional;
    if (!load.winner.empty() && load.reason != Via::loaded) load.reason = Via::preload;
  }
}

std::vector<size_t> GlibcLoader::closure(size_t root) const {
  std::vector<size_t> order{root};
  for (size_t i = 0; i < order.size(); ++i)
    for (const size_t need : mapped_[order[i]].needs) add_once(order, need);
  return order;
}

Attempt GlibcLoader::start(const std::string& program) {
  Attempt attempt;
  const Tree& tree = context_->objects.tree();
  const Found found = open_library(*context_, program);
  attempt.loads.push_back({.soname = program,
                           .status = found.status,
                           .winner = found.path,
                           .reason = found.via,
                           .problem = found.problem,
                           .denied = found.denied});
  if (!found.object) return attempt;

  // A program's $ORIGIN comes from /proc/self/exe, so unlike a library's it has links resolved.
  mapped_ = {
      {found.object, found.path, parent_of(tree.real_path(found.path).value_or(found.path))}};
  has_program_ = true;
  if (const std::string& path = found.object->dynamic->interpreter; !path.empty()) {
    const Found interpreter = open_library(*context_, path);
    attempt.loads.push_back({.requester = found.path,
                             .soname = path,
                             .depth = 1,
                             .winner = interpreter.path,
                             .reason = Via::path});
    if (interpreter.object)
      mapped_.push_back({interpreter.object, interpreter.path, parent_of(interpreter.path)});
    else
      refuse(attempt.loads.back(), LoadStatus::foreign,
             "its loader is not installed, so it was built for another C library");
    preload(attempt);
  }
  finish_start(attempt);
  return attempt;
}

/// Whatever program opens a library, it has the preloads and the C library before it does.
Attempt GlibcLoader::start_unknown_program() {
  Attempt attempt;
  preload(attempt);
  // If there is none for this CPU, the library that asks for it is the one to say so.
  if (!context_->system.is_musl() && !map({.name = "libc.so.6", .depth = 1}, attempt))
    attempt.loads.pop_back();
  finish_start(attempt);
  return attempt;
}

void GlibcLoader::finish_start(Attempt& attempt) {
  map_needs(0, false, attempt);
  for (size_t i = 0; i < mapped_.size(); ++i) global_.push_back(i);
  if (attempt.succeeded()) check_versions(0, attempt);
  if (attempt.succeeded()) bind(0, global_, true, attempt);
  if (attempt.succeeded()) return;
  mapped_.clear();
  global_.clear();
  has_program_ = false;
}

Attempt GlibcLoader::dlopen(const std::string& name, const OpenMode& mode) {
  Attempt attempt = mapped_.empty() ? start_unknown_program() : Attempt();
  if (!attempt.succeeded()) return attempt;
  const size_t first = mapped_.size();
  const auto caller = mode.caller.empty() ? program() : by_name(mode.caller);
  const auto root = map({name, caller, 0, true}, attempt);
  if (!root) return attempt;
  map_needs(first, true, attempt);

  std::vector<size_t> scope = global_;
  for (const size_t index : closure(*root)) add_once(scope, index);
  if (attempt.succeeded() && !context_->uninstalled) check_versions(first, attempt);
  if (attempt.succeeded() && !context_->uninstalled) bind(first, scope, mode.lazy, attempt);
  if (!attempt.succeeded())
    mapped_.resize(first);
  else if (mode.global)
    global_ = scope;
  return attempt;
}

}  // namespace gpuwhy
