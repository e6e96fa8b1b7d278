#include "judge/plan/select.h"

#include <set>

#include "base/version.h"
#include "catalog/releases.h"
#include "judge/rules/rule.h"

namespace gpuwhy {
namespace {

using Assessments = std::vector<Assessment>;

bool fits(const Assessment& assessment) { return assessment.obstacles.empty(); }
bool installable(const Assessment& assessment) {
  return fits(assessment) && !assessment.release->install.empty();
}
int cuda_major(const Release& release) {
  return release.backend == Backend::cuda ? Version(release.runtime).part(0) : 0;
}

/// A machine with a GPU gets that GPU's backend, unless a variant was spelt out.
Backend backend_for(const Catalog& catalog, const Request& request, const Machine& machine) {
  if (machine.backend == Backend::cpu || !request.variant.empty() ||
      request.backend == Backend::cpu)
    return request.backend.value_or(machine.backend);
  const Vendor vendor = vendor_of(machine.backend);
  if (info_of(vendor).usual) return machine.backend;
  return published_backend(catalog, request.package, vendor).value_or(Backend::cpu);
}

bool has_cuda_of_pypi(const Catalog& catalog, const Release& release) {
  return std::ranges::none_of(catalog.releases, [&](const Release& other) {
    return other.index.empty() && other.package == release.package &&
           other.version == release.version && other.cpu == release.cpu && cuda_major(other) != 0 &&
           cuda_major(release) != 0 && cuda_major(other) != cuda_major(release);
  });
}

/// Best first.
Assessments candidates_for(const Catalog& catalog, const Request& request, const Machine& machine,
                           Backend backend) {
  Assessments all;
  std::set<Version> versions{Version(request.near)};
  for (const Release& release : catalog.releases) {
    if (release.package == request.package) versions.insert(Version(release.version));
    if (release.cpu == machine.cpu && release.backend == backend && request.allows(release) &&
        (!request.like_pypi || has_cuda_of_pypi(catalog, release)))
      all.push_back(assess(catalog, release, machine));
  }
  const auto place = [&](const std::string& version) {
    return std::distance(versions.begin(), versions.find(Version(version)));
  };
  std::ranges::stable_sort(all, std::greater(), [&](const Assessment& a) {
    const Release& release = *a.release;
    const bool staying = !request.near.empty();
    const auto closeness = staying ? -std::abs(place(release.version) - place(request.near)) : 0;
    // A build that may not have been published is a last resort; a weakness or an override makes
    // a second choice.
    return std::tuple(!release.may_not_exist && !a.is_guess, a.weakness.empty(),
                      staying || a.env.empty(), closeness, Version(release.version), a.env.empty(),
                      release.index.empty(), Version(release.runtime));
  });
  return all;
}

bool agree(const Release& a, const Release& b) {
  const std::string pinned = lookup(a.companions, b.package);
  // A limit is the oldest torch whose NVIDIA wheels the other accepts.
  if (pinned.starts_with('>'))
    return b.backend != Backend::cuda || satisfies(b.version, pinned).value_or(true);
  return pinned.empty() || (Version(pinned) == Version(b.version) && a.backend == b.backend &&
                            cuda_major(a) == cuda_major(b));
}

using Picks = std::vector<const Assessment*>;

/// The best installable release of each request that agrees with the others; null where there is
/// none.
Picks pick_with(const std::vector<Assessments>& lists, int major) {
  const auto usable = [&](const Assessment& a) {
    return installable(a) &&
           (major == 0 || cuda_major(*a.release) == 0 || cuda_major(*a.release) == major);
  };
  Picks picks(lists.size(), nullptr);
  for (size_t i = 0; i < lists.size(); ++i) {
    const auto consistent = [&](const Assessment& mine) {
      for (size_t j = 0; j < lists.size(); ++j) {
        const auto with = [&](const Assessment& other) {
          return usable(other) && agree(*mine.release, *other.release) &&
                 agree(*other.release, *mine.release);
        };
        if (j < i ? picks[j] && !with(*picks[j])
                  : j > i && std::ranges::any_of(lists[j], usable) &&
                        std::ranges::none_of(lists[j], with))
          return false;
      }
      return usable(mine);
    };
    if (const auto found = std::ranges::find_if(lists[i], consistent); found != lists[i].end())
      picks[i] = &*found;
  }
  return picks;
}

/// Two CUDA majors in one environment overwrite each other's cuDNN and NCCL, so one is preferred.
Picks pick_together(const std::vector<Assessments>& lists, int in_use) {
  const Picks unconstrained = pick_with(lists, 0);
  std::set<int, std::greater<>> majors;
  for (const Assessments& list : lists)
    for (const Assessment& a : list) majors.insert(cuda_major(*a.release));
  majors.erase(0);

  Picks best = unconstrained;
  std::optional<std::ptrdiff_t> least_loss;
  for (const int major : majors) {
    Picks picks = pick_with(lists, major);
    if (std::ranges::count(picks, nullptr) > std::ranges::count(unconstrained, nullptr)) continue;
    if (major == in_use) return picks;
    std::ptrdiff_t loss = 0;
    for (size_t i = 0; i < picks.size(); ++i) loss += picks[i] ? picks[i] - lists[i].data() : 0;
    if (least_loss && loss >= *least_loss) continue;
    least_loss = loss;
    best = picks;
  }
  return best;
}

std::string sentence_about(const Assessment& a) {
  Strings reasons;
  for (const Obstacle& obstacle : a.obstacles) reasons.push_back(obstacle.reason);
  return a.release->label() + " " + prose_list(reasons);
}

/// Why a build that would run was not chosen.
std::string drawback_of(const Assessment& a) {
  if (a.release->may_not_exist) return "may not have been published";
  if (a.is_guess) return "has not been examined";
  if (!a.weakness.empty()) return a.weakness;
  if (!a.env.empty()) return "would need the GPU to pass for another model";
  if (a.release->install.empty()) return "has to be installed by hand";
  return "does not go with the other packages, or their CUDA version";
}

void explain_choice(const Assessments& list, const Assessment& pick, Strings& notes) {
  const auto is_newer = [&](const Assessment& a) {
    return Version(a.release->version) > Version(pick.release->version);
  };
  const Assessment* newest = nullptr;
  const auto key = [](const Assessment& a) {
    return std::pair(Version(a.release->version), -static_cast<int>(a.obstacles.size()));
  };
  for (const Assessment& a : list)
    if (is_newer(a) && (!newest || key(a) > key(*newest))) newest = &a;
  if (newest && !fits(*newest))
    notes.push_back("Newer builds were passed over: " + sentence_about(*newest) + ".");
  else if (newest)
    notes.push_back(strf("Newer builds were passed over: {} {}.", newest->release->label(),
                         drawback_of(*newest)));
  for (const auto kind : {Obstacle::Kind::driver, Obstacle::Kind::python}) {
    const auto gain = std::ranges::find_if(list, [&](const Assessment& a) {
      return is_newer(a) && a.obstacles.size() == 1 && a.obstacles[0].kind == kind;
    });
    if (gain != list.end())
      notes.push_back(strf("To get {}, {}.", gain->release->label(), gain->obstacles[0].change));
  }
}

/// The candidate that the fewest and easiest changes would admit; null if no change admits any.
const Assessment* closest(const Assessments& list) {
  const Assessment* best = nullptr;
  const auto cost = [](const Assessment& a) {
    return std::tuple(a.obstacles.size(), a.obstacles[0].kind, a.obstacles[0].distance);
  };
  for (const Assessment& a : list)
    if (!fits(a) && !a.obstacles[0].change.empty() && (!best || cost(a) < cost(*best))) best = &a;
  return best;
}

Finding no_plan(const Catalog& catalog, const Request& request, const Machine& machine,
                const Assessments& list) {
  Finding finding{
      .code = Code::no_plan,
      .message = strf("no ready-made build of {} runs on {}", request.label(), machine.host.name)};
  Strings options;
  const Assessment* near = closest(list);
  if (near) {
    Strings changes;
    for (const Obstacle& obstacle : near->obstacles) changes.push_back(obstacle.change);
    options.push_back(strf("{}, for {}", prose_list(changes), near->release->label()));
    if (near->obstacles[0].kind == Obstacle::Kind::python) {
      finding.code = Code::no_wheel_for_python;
      finding.message = strf("the Python version is the obstacle: {} has no wheel for Python {}",
                             request.label(), machine.python);
    }
  }
  const Assessment* shown = near;
  if (!shown && !list.empty()) shown = list.data();
  if (shown && !fits(*shown))
    finding.evidence.push_back({sentence_about(*shown), "the catalog of " + catalog.date});
  else if (shown && !shown->release->install.empty())
    finding.evidence.push_back(
        {shown->release->label() + " does not go with the other packages' versions",
         "the catalog of " + catalog.date});

  if (!shown)
    finding.evidence.push_back({strf("no such build is known for {}", title(machine.backend)),
                                "the catalog of " + catalog.date});
  Request loose{request.package};
  const Assessments others =
      candidates_for(catalog, loose, machine, backend_for(catalog, loose, machine));
  if (const auto other = std::ranges::find_if(others, installable);
      other != others.end() && request.label() != loose.label())
    options.push_back("drop the version limit, for " + other->release->label());
  for (const Assessment& manual : list)
    if (options.empty() && fits(manual) && manual.release->install.empty())
      options.push_back("install " + manual.release->needs);
  if (options.empty() && !profile_named(request.package).publishing.gpu_on_windows &&
      catalog.system == Os::windows)
    options.emplace_back("plan it inside WSL2, as it has no GPU build for Windows");
  if (options.empty()) {
    if (info_of(vendor_of(machine.backend)).usual)
      options.push_back(
          strf("compile it for this GPU{}",
               profile_named(request.package).publishing.configurable
                   ? strf(", with the settings from 'gpuwhy configure {}'", request.package)
                   : ""));
    const Assessments on_cpu = candidates_for(catalog, loose, machine, Backend::cpu);
    if (const auto build = std::ranges::find_if(on_cpu, installable); build != on_cpu.end())
      options.push_back(strf("use the CPU, with 'gpuwhy plan {}=={}+cpu'", request.package,
                             build->release->version));
  }
  if (options.empty()) options.emplace_back("use the CPU");
  finding.remedy = steps("The smallest change: " + join(options, "; or ") + ".");
  return finding;
}

/// No installer can supply a GPU build. The plan then holds one that runs on the CPU.
std::optional<Choice> manual_install(const Catalog& catalog, const Request& request,
                                     const Machine& machine, const Assessments& list,
                                     Selection& selection) {
  const auto manual = std::ranges::find_if(list, [](const Assessment& a) {
    return a.release->install.empty() &&
           (fits(a) || a.obstacles[0].kind == Obstacle::Kind::unlisted);
  });
  if (manual == list.end()) return std::nullopt;
  const Assessments on_cpu = candidates_for(catalog, request, machine, Backend::cpu);
  const auto fallback = std::ranges::find_if(on_cpu, installable);
  if (fallback == on_cpu.end()) return std::nullopt;
  selection.findings.push_back(
      {.code = Code::manual_install,
       .severity = Severity::warning,
       .message = strf("pip has no {} build of {}, so it will run on the CPU",
                       title(machine.backend), request.package),
       .evidence = {{manual->release->label() + " is published outside the package indexes",
                     manual->release->source}},
       .remedy = steps(strf("For the GPU, install {}.", manual->release->needs))});
  return Choice{request, *fallback};
}

}  // namespace

Selection select_releases(const Catalog& catalog, const std::vector<Request>& requests,
                          const Machine& machine) {
  Selection selection;
  std::vector<Assessments> lists;
  for (const Request& request : requests) {
    const Backend backend = backend_for(catalog, request, machine);
    if (backend == Backend::cpu && machine.backend != Backend::cpu &&
        request.backend != Backend::cpu)
      selection.notes.push_back(
          strf("gpuwhy knows no build of {} for {} GPUs, so it will run on the CPU.",
               request.package, title(vendor_of(machine.backend))));
    const bool other_vendor = backend != Backend::cpu && machine.backend != Backend::cpu &&
                              !serves(backend, vendor_of(machine.backend));
    lists.push_back(other_vendor ? Assessments()
                                 : candidates_for(catalog, request, machine, backend));
  }
  const Picks picks = pick_together(lists, machine.cuda_in_use);
  std::set<int> majors;
  for (size_t i = 0; i < requests.size(); ++i) {
    if (picks[i]) {
      selection.choices.push_back({requests[i], *picks[i]});
      if (requests[i].near.empty()) explain_choice(lists[i], *picks[i], selection.background);
      if (const int major = cuda_major(*picks[i]->release)) majors.insert(major);
    } else if (auto choice = manual_install(catalog, requests[i], machine, lists[i], selection)) {
      selection.choices.push_back(std::move(*choice));
    } else {
      selection.findings.push_back(no_plan(catalog, requests[i], machine, lists[i]));
    }
  }
  if (!majors.empty() && machine.cuda_in_use) majors.insert(machine.cuda_in_use);
  if (majors.size() > 1)
    selection.notes.emplace_back(
        "No one CUDA major version serves all of these. Their cuDNN and NCCL wheels overwrite each "
        "other, so separate environments are safer.");
  return selection;
}

Result<void> check_known(const Catalog& catalog, const Request& request, const std::string& cpu) {
  const auto has_row = [&](const Request& wanted) {
    return std::ranges::any_of(catalog.releases,
                               [&](const Release& r) { return wanted.allows(r); });
  };
  if (has_row({request.package, request.limits, request.variant})) return {};
  const std::string& usual = profile_named(request.package).publishing.usual_build;
  if (matches("==[0-9]*[0-9]", request.limits) && !contains(request.limits, ",") &&
      !contains(request.variant, "*"))
    GPUWHY_CHECK(find_release(catalog,
                              (usual.empty() ? request.package : usual) + request.limits +
                                  (request.variant.empty() ? "" : "+" + request.variant),
                              cpu));
  std::map<Version, std::string> versions;
  for (const Release& release : catalog.releases)
    if (release.package == request.package) versions[Version(release.version)] = release.version;
  if (versions.empty())
    return fail("gpuwhy knows no releases of {}, as of {}", request.package, catalog.date);
  return fail("gpuwhy knows no {}; as of {}, it knows {} {} to {}", request.label(), catalog.date,
              request.package, versions.begin()->second, versions.rbegin()->second);
}

}  // namespace gpuwhy
