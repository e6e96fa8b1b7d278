#include "gather/hosts.h"

#include <set>

#include "base/node_list.h"
#include "base/path.h"
#include "base/system.h"
#include "catalog/gpu_names.h"
#include "gather/document.h"
#include "gather/fleet/lines.h"
#include "gather/fleet/transcript.h"
#include "gather/paste/paste.h"

namespace gpuwhy {
namespace {

/// snaps/gpu001.json is the file of gpu001. Slurm's %n and %t give only a number.
std::string node_of_file(const std::string& path) {
  std::string name = base_name(path);
  for (const char* ending : {".json", ".jsonl", ".out", ".txt", ".log"})
    if (name.ends_with(ending)) name.resize(name.rfind('.'));
  return parse_number(name) ? "task " + name : name;
}

class SourceReader {
 public:
  SourceReader(const Catalog& catalog, const StringMap& variables, const HostSink& sink)
      : catalog_(catalog), variables_(variables), sink_(sink) {}

  Result<void> read(const std::string& source) {
    const size_t earlier = count_;
    const Result<void> done = [&] {
      if (is_machine_root(source)) return read_root(source);
      return source != "-" && live_->is_folder(source) ? read_folder(source)
                                                       : read_file(source, false);
    }();
    if (stopped_) return Failure(*stopped_);
    if (!done) return fail("{}: {}", source, done.error().message);
    roll_.is_fleet |= count_ > earlier + 1;
    return {};
  }

  Roll finish(const Strings& expected) {
    for (const UncheckedNode& node : roll_.unchecked) heard_.insert(node.node);
    for (const std::string& node : expected)
      if (heard_.insert(node).second)
        roll_.unchecked.push_back({.node = node, .detail = "it is not in the input"});
    // Machines that were named one by one stay apart, unless a scheduler may have hidden GPUs.
    roll_.is_fleet |= (count_ > 1 && scheduled_) || !expected.empty() || !roll_.unchecked.empty();
    return std::move(roll_);
  }

 private:
  Result<void> deliver(Host host) {
    ++count_;
    scheduled_ |= !host.scheduler.empty();
    heard_.insert(host.name);
    complete_from_catalog(catalog_, host);
    Result<void> taken = sink_(std::move(host));
    if (!taken) stopped_ = taken.error();
    return taken;
  }

  Result<void> read_root(const std::string& folder) {
    // The names in /sys have colons, which Windows does not allow.
    if (kOnWindows)
      return not_on_windows("reading a Linux machine's root",
                            "give what 'gpuwhy host --json' prints there");
    Host host =
        probe_host(*open_folder_tree(folder), variables_, catalog_, AskTool::for_everything);
    if (host.name.empty()) host.name = base_name(trim(folder, "/"));
    return deliver(std::move(host));
  }

  /// `clush --outdir` gives its files no ending.
  Result<void> read_folder(const std::string& folder) {
    Strings files = live_->glob(folder, "*.json*");
    if (files.empty()) files = live_->glob(folder, "*");
    const size_t earlier = count_;
    std::string first_problem;
    for (const std::string& path : files) {
      if (live_->is_folder(path)) continue;
      const Result<void> done =
          live_->is_file(path) ? read_file(path, true) : fail("not a regular file");
      if (stopped_) return done;
      if (done) continue;
      roll_.unchecked.push_back({.node = node_of_file(path), .detail = done.error().message});
      if (first_problem.empty())
        first_problem = strf("; {}: {}", base_name(path), done.error().message);
    }
    roll_.is_fleet = true;
    if (count_ > earlier) return {};
    if (first_problem.empty() && !roll_.unchecked.empty())
      first_problem = strf("; {}: {}", roll_.unchecked.back().node, roll_.unchecked.back().detail);
    return fail("neither a machine's root (it has no sys, proc or dev) nor a folder of snapshots{}",
                first_problem);
  }

  Result<void> read_file(const std::string& path, bool in_folder) {
    constexpr size_t kLargestPaste = size_t{64} << 20;
    const std::string name = in_folder ? node_of_file(path) : base_name(path);
    const size_t earlier = count_;
    const HostSink sink = [this](Host host) { return deliver(std::move(host)); };
    using Scope = Transcript::Scope;
    Scope scope = Scope::stream;
    if (in_folder)
      scope = name == base_name(path) && is_node_name(name) ? Scope::named_node : Scope::node;
    Transcript transcript(name, scope, sink);
    std::string text;  // kept only until a snapshot shows that it is no paste
    bool has_snapshot = false;
    LineSplitter lines = transcript_lines([&](std::string_view line) -> Result<void> {
      if (!has_snapshot && count_ == earlier) text.append(line).push_back('\n');
      has_snapshot = has_snapshot || contains(line, kSnapshotStart);
      if (text.size() > kLargestPaste)
        return fail("no snapshot in its first {} MiB", kLargestPaste >> 20);
      return transcript.add(line);
    });
    GPUWHY_CHECK(for_each_block(path, [&](std::string_view block) { return lines.feed(block); }));
    GPUWHY_CHECK(lines.finish());
    GPUWHY_TRY(roll, transcript.finish());
    if (count_ == earlier) {
      if (trim(text).empty()) return fail("it is empty");
      const Result<void> pasted = read_paste(text, name, roll);
      if (pasted || !in_folder || roll.unchecked.empty()) return pasted;
    }
    roll_.is_fleet |= roll.is_fleet;
    append(roll_.unchecked, roll.unchecked);
    return {};
  }

  Result<void> read_paste(const std::string& text, const std::string& name, const Roll& roll) {
    if (is_saved_json(text) && !roll.unchecked.empty()) return fail("{}", roll.unchecked[0].detail);
    // What half a snapshot happens to mention must not be taken for a tool's output.
    auto hosts = contains(text, kSnapshotStart) ? fail("it has no whole snapshot")
                                                : pasted_hosts(catalog_, text, name);
    if (!hosts && roll.is_fleet && !roll.unchecked.empty())
      return fail("no node gave a whole snapshot; {}: {}", roll.unchecked[0].node,
                  roll.unchecked[0].detail);
    if (!hosts) return Failure(hosts.error());
    for (Host& host : *hosts) GPUWHY_CHECK(deliver(std::move(host)));
    return {};
  }

  const Catalog& catalog_;
  const StringMap& variables_;
  const HostSink& sink_;
  std::unique_ptr<Tree> live_ = open_folder_tree("/");
  Roll roll_;
  size_t count_ = 0;
  bool scheduled_ = false;
  std::set<std::string> heard_;
  std::optional<Error> stopped_;  // by the sink, so no fault of the source
};

}  // namespace

bool is_machine_root(const std::string& source) {
  const auto live = open_folder_tree("/");
  return source != "-" && !source.empty() &&
         std::ranges::any_of(Strings{"/sys", "/proc", "/dev"}, [&](const std::string& area) {
           return live->is_folder(source + area);
         });
}

Result<Roll> read_hosts(const Catalog& catalog, const StringMap& variables, const Strings& sources,
                        const Strings& expected, const HostSink& sink) {
  Strings nodes;
  for (const std::string& list : expected) {
    const auto names = expand_nodes(list);
    if (!names) return fail("--expect: {}", names.error().message);
    append(nodes, *names);
  }
  SourceReader reader(catalog, variables, sink);
  for (const std::string& source : sources) GPUWHY_CHECK(reader.read(source));
  return reader.finish(nodes);
}

}  // namespace gpuwhy
