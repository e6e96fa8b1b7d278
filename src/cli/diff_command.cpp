#include "cli/share.h"
#include "judge/diff/diff.h"
#include "judge/inspect.h"
#include "report/builds.h"

namespace gpuwhy {

Result<Reply> diff_command(const Context& context) {
  const Arguments& arguments = context.arguments;
  if (arguments.operands.empty())
    return fail("diff needs two targets, or one that holds several builds");
  GPUWHY_TRY(targets,
             read_targets(context.survey(Detail::full), arguments.operands, Purpose::compare));
  if (targets.builds.size() < 2)
    return fail("diff needs two builds, and found only {}", targets.builds[0].target);
  if (std::ranges::all_of(targets.builds,
                          [](const Build& build) { return build.packages.empty(); }))
    return fail("nothing to compare: no package with GPU code was found in any of the targets");
  const DiffReport report = compare_builds(context.catalog, targets.builds);
  const Exit status = arguments.exit_code && !report.differences.empty() ? Exit::fails : Exit::ok;
  if (context.json()) return Reply{write_report(report, context.stamp()), status};
  if (wants_sheet(context))
    return Reply{write_sheet(context,
                             sheet::of_diff(report, targets.builds,
                                            gpus_served(context.catalog, targets.builds),
                                            matrix_gpus(context), arguments.verbose),
                             targets.builds),
                 status};
  Page page = context.page();
  show_diff(page, report);
  return Reply{page.take(), status};
}

}  // namespace gpuwhy
