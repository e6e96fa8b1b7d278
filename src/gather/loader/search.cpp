#include "gather/loader/search.h"

#include <cerrno>

#include "base/path.h"

namespace gpuwhy {
namespace {

enum class Step { next_file, next_path, stop };

/// Tries one file. A file for another CPU is passed over, but one that is not ELF ends the search.
Step try_file(LoaderContext& context, const std::string& path, Found& found) {
  const Tree& tree = context.objects.tree();
  const auto pass_over = [&](LoadStatus status, std::string reason) {
    if (found.status == LoadStatus::missing && status != LoadStatus::missing) {
      found.status = status;
      found.path = tree.tidy(path);
      found.problem = reason;
    }
    found.rejected.push_back({tree.tidy(path), std::move(reason)});
  };
  const auto stop = [&](LoadStatus status, std::string problem) {
    found.path = tree.tidy(path);
    found.status = status;
    found.problem = std::move(problem);
    found.denied = false;
    return Step::stop;
  };

  const auto opened = context.objects.get(path);
  if (!opened) {
    const Error& error = opened.error();
    if (error.number == EISDIR || error.number == 0)
      return stop(LoadStatus::refused, error.message);
    if (error.denied()) {
      found.denied = found.status == LoadStatus::missing || found.denied;
      pass_over(LoadStatus::unreadable, error.message);
    }
    if (error.number == ELOOP) pass_over(LoadStatus::missing, "a loop of links");
    if (error.not_found() && tree.read_link(path))
      pass_over(LoadStatus::missing, "a link to nothing");
    return error.not_found() || error.number == EACCES ? Step::next_file : Step::next_path;
  }
  const Object& object = **opened;
  if (!object.header_fault.empty() && object.identity &&
      ElfIdentity{true, 0, object.identity->machine}.cpu() == context.system.cpu())
    return stop(LoadStatus::refused, object.header_fault);
  if (object.identity &&
      (!object.identity->is_64_little || object.identity->cpu() != context.system.cpu())) {
    pass_over(LoadStatus::foreign,
              strf("built for {}, not {}", object.identity->cpu(), context.system.cpu()));
    return Step::next_file;
  }
  if (!object.dynamic)
    return stop(object.damaged ? LoadStatus::unreadable : LoadStatus::refused,
                object.dynamic.error().message);
  found.object = &object;
  return stop(LoadStatus::loaded, "");
}

/// True if the search is over.
bool try_folders(LoaderContext& context, const std::string& name, const SearchPath& path,
                 Found& found) {
  const std::string list =
      path.via == Via::ld_library_path ? replace_all(path.folders, ";", ":") : path.folders;
  if (list.empty()) return false;
  for (const std::string_view entry : split(list, ':')) {
    if (path.origin.empty() &&
        context.system.expand(entry, "") != context.system.expand(entry, "/"))
      continue;  // $ORIGIN of a program that is not known
    // An empty entry, like a relative one, starts from the working folder.
    const std::string folder =
        path_join(context.working_folder, context.system.expand(entry, path.origin));
    Step step = Step::next_file;
    for (const std::string& variant : context.system.variants_of(folder)) {
      step = try_file(context, path_join(variant, name), found);
      if (step != Step::stop) continue;
      found.via = path.via;
      found.folder = entry;
      return true;
    }
    if (step == Step::next_path) break;
  }
  return false;
}

}  // namespace

Found search_library(LoaderContext& context, const std::string& name,
                     const std::vector<SearchPath>& paths, bool default_folders) {
  Found found;
  for (const SearchPath& path : paths)
    if (try_folders(context, name, path, found)) return found;

  const Strings& defaults = context.system.default_folders();
  const std::string cached = context.system.from_cache(name);
  const bool allowed = default_folders || std::ranges::none_of(defaults, [&](const auto& folder) {
                         return is_under(cached, folder);
                       });
  if (!cached.empty() && allowed && try_file(context, cached, found) == Step::stop) {
    found.via = Via::cache;
    return found;
  }
  if (default_folders) try_folders(context, name, {Via::system, join(defaults, ":"), ""}, found);
  return found;
}

Found open_library(LoaderContext& context, const std::string& path) {
  Found found;
  if (try_file(context, path_join(context.working_folder, path), found) == Step::stop)
    found.via = Via::path;
  return found;
}

}  // namespace gpuwhy
