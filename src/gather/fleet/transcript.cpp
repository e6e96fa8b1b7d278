#include "gather/fleet/transcript.h"

#include "base/node_list.h"
#include "base/parallel.h"

namespace gpuwhy {
namespace {

constexpr size_t kSlurmPiece = 1024;
constexpr size_t kLargestSnapshot = size_t{16} << 20;
constexpr size_t kMostUnread = size_t{1} << 20;
constexpr size_t kMostRemarks = 200'000;
constexpr int kMostRanks = 1 << 20;

bool is_rank(std::string_view label) {
  return !label.empty() && std::ranges::all_of(label, is_digit) &&
         parse_int(label).value_or(kMostRanks) < kMostRanks;
}

bool is_label(std::string_view text) {
  return is_node_name(text) || (!contains(text, " ") && expand_nodes(text));
}

/// "gpu[1-2] (2)" without its count.
std::string_view node_list(std::string_view text) { return before(trim(text), " ("); }

/// The machine's name is the first in a snapshot, so even half of one usually has it.
std::string name_in(std::string_view start) {
  const std::string_view head = before(start, R"("gpus")");
  const std::string_view value = trim(after(head, R"("name":)"));
  if (!value.starts_with('"') || !contains(value.substr(1), "\"")) return {};
  const std::string_view name = before(value.substr(1), "\"");
  return std::string(is_node_name(name) ? name : "");
}

/// What a person adds around output, or jq around a list.
bool is_decoration(std::string_view text) {
  return trim(text, " \t[],").empty() || starts_with_any(trim(text), {"#", "//", "$ ", "```"});
}

}  // namespace

std::optional<size_t> Transcript::Draft::scan(std::string_view text) {
  for (size_t i = 0; i < text.size(); ++i) {
    if (std::exchange(escaped, false)) continue;
    if (in_string)
      while (i + 1 < text.size() && text[i] != '"' && text[i] != '\\') ++i;
    const char c = text[i];
    if (in_string) {
      escaped = c == '\\';
      in_string = c != '"';
    } else if (c == '"') {
      in_string = true;
    } else if (c == '{') {
      ++depth;
    } else if (c == '}' && --depth == 0) {
      return i + 1;
    }
  }
  return std::nullopt;
}

Result<void> Transcript::add(std::string_view line) {
  ++line_;
  // What srun says may name a task, but only for the snapshots that follow.
  if (unread_bytes_ > kMostUnread || unread_.size() > kMostUnread / kSlurmPiece ||
      line.starts_with("srun: "))
    GPUWHY_CHECK(deliver());
  // pdsh adds no newline to a node's last line.
  if (const size_t glued = line.find("pdsh@", 1); glued != std::string_view::npos &&
                                                  contains(line.substr(glued), " exited with ") &&
                                                  read_launcher(line.substr(glued)))
    line = line.substr(0, glued);
  if (read_heading(line) || read_launcher(line)) return {};
  const size_t colon = line.find(':');
  const std::string_view label = trim(line.substr(0, colon));
  const bool labelled = colon != std::string_view::npos &&
                        (colon + 1 == line.size() || line[colon + 1] == ' ') && is_label(label);
  // A second snapshot under one heading has lost its own, and goes by its name.
  if (!block_.empty() && line.starts_with(kSnapshotStart) &&
      (speakers_[block_].documents > 0 || !speakers_[block_].draft.pieces.empty()))
    block_.clear();
  if (!labelled) return hear(block_, line);
  const std::string_view text = line.substr(std::min(colon + 2, line.size()));
  // Under a heading, "bash: gpuwhy: not found" is the node's own line. After the last node's
  // snapshot, clush goes on with everyone's stderr.
  if (!block_.empty() && !text.starts_with(kSnapshotStart) &&
      (from_dshbak_ || speakers_[block_].documents == 0))
    return hear(block_, line);
  return hear(is_rank(label) ? std::to_string(parse_int(label).value_or(0)) : std::string(label),
              text);
}

bool Transcript::read_heading(std::string_view line) {
  constexpr size_t kClushRule = 15;
  constexpr size_t kDshbakRule = 16;
  const Heading state = std::exchange(heading_, Heading::none);
  if (line.size() >= kClushRule && trim(line, "- ").empty()) {
    if (state == Heading::after_nodes) {
      speakers_.try_emplace(block_);
      from_dshbak_ = trim(line).size() == kDshbakRule;
    } else {
      heading_ = Heading::after_rule;
    }
    return true;
  }
  if (state == Heading::after_rule && line.starts_with("pdsh@")) block_.clear();
  if (state != Heading::after_rule || !is_label(node_list(line))) return false;
  block_ = node_list(line);
  heading_ = Heading::after_nodes;
  return true;
}

/// srun: error: gpu003: task 2: Exited with exit code 1
/// srun: error: Node failure on gpu003
/// pdsh@login: gpu003: ssh exited with exit code 255
/// clush: gpu[003-004] (2): exited with exit code 1
bool Transcript::read_launcher(std::string_view line) {
  const bool srun = line.starts_with("srun: ");
  if (!srun && !starts_with_any(line, {"pdsh@", "clush: "})) return false;
  std::string_view rest = after(line, srun ? "srun: error: " : ": ");
  if (rest.empty()) return true;
  if (const auto failed = expand_nodes(after(rest, "Node failure on "))) {
    for (const std::string& node : *failed) complaints_.try_emplace(node, rest);
    return true;
  }
  const auto nodes = expand_nodes(node_list(before(rest, ": ")));
  const bool of_nodes = nodes && is_label(node_list(before(rest, ": "))) && contains(rest, ": ");
  rest = after(rest, ": ");
  if (!of_nodes || (srun && !starts_with_any(rest, {"task ", "tasks "}))) {
    remarks_.push_back({"launcher", line_, std::string(line)});
    return true;
  }
  if (srun) {
    const auto ranks = expand_nodes(strf("[{}]", before(after(rest, " "), ":")));
    for (size_t i = 0; ranks && i < ranks->size(); ++i)
      if (nodes->size() == 1 || nodes->size() == ranks->size())
        node_of_rank_[(*ranks)[i]] = (*nodes)[std::min(i, nodes->size() - 1)];
    rest = after(rest, ": ");
  }
  has_names_ |= !srun;
  for (const std::string& node : *nodes) complaints_.try_emplace(node, rest);
  return true;
}

/// Output that lacks its last newline has the next node's snapshot on the same line.
Result<void> Transcript::hear(const std::string& label, std::string_view text) {
  std::string speaker = label;
  for (size_t next = 0; (next = text.find(kSnapshotStart, 1)) != std::string_view::npos;
       text.remove_prefix(next)) {
    const std::string_view head = text.substr(0, next);
    GPUWHY_CHECK(take(speaker, head));
    lost_end_ |= label.empty() && !speakers_[label].draft.pieces.empty();
    if (!head.ends_with(": ") || is_rank(speaker)) continue;
    // Only the snapshot's own name shows where its label starts.
    const std::string own = name_in(text.substr(next));
    speaker = before(own, ".");
    if (is_rank(speaker) || !head.ends_with(speaker + ": ")) speaker.clear();
  }
  return take(speaker, text);
}

Result<void> Transcript::take(const std::string& label, std::string_view piece) {
  Speaker& speaker = speakers_[label];
  Draft& draft = speaker.draft;
  while (!piece.empty()) {
    if (!draft.pieces.empty()) {
      // Only srun splits a line. Otherwise a document goes on only as indented JSON does.
      const bool goes_on =
          is_rank(label) || (!draft.in_string && contains(" \t\"}]", piece.substr(0, 1)));
      if (!goes_on || piece.starts_with(kSnapshotStart) || draft.bytes > kLargestSnapshot)
        set_aside(label, speaker, false);
    }
    if (draft.pieces.empty()) {
      if (!trim(piece).starts_with('{')) {
        lost_start_ |= label.empty() && piece.ends_with('}');
        remark(label, piece);
        return {};
      }
      draft.line = line_;
    }
    Draft probe{.depth = draft.depth, .in_string = draft.in_string, .escaped = draft.escaped};
    const std::optional<size_t> end = probe.scan(piece);
    // Between full pieces, a short one is from the task's stderr, and must not become part of a
    // string.
    if (!end && is_rank(label) && !draft.pieces.empty() && draft.pieces[0].size() == kSlurmPiece &&
        piece.size() < kSlurmPiece) {
      remark(label, piece);
      return {};
    }
    draft.pieces.emplace_back(piece.substr(0, end.value_or(piece.size())));
    draft.bytes += draft.pieces.back().size();
    std::tie(draft.depth, draft.in_string, draft.escaped) =
        std::tuple(probe.depth, probe.in_string, probe.escaped);
    if (!end) return {};
    set_aside(label, speaker, true);
    // The first goes at once, as it shows that the text is no paste.
    if (delivered_.empty()) GPUWHY_CHECK(deliver());
    piece.remove_prefix(*end);
  }
  return {};
}

void Transcript::set_aside(const std::string& label, Speaker& speaker, bool is_whole) {
  const Draft draft = std::exchange(speaker.draft, {});
  ++speaker.documents;
  if (!label.empty()) (is_rank(label) ? has_ranks_ : has_names_) = true;
  unread_bytes_ += draft.bytes;
  unread_.push_back({label, draft.line, join(draft.pieces, ""), is_whole});
}

Result<void> Transcript::deliver() {
  const std::vector<Document> documents = std::exchange(unread_, {});
  unread_bytes_ = 0;
  std::vector<Result<Host>> hosts(documents.size());
  parallel_for(documents.size(), [&](size_t i) {
    hosts[i] = documents[i].is_whole ? read_snapshot(documents[i].text)
                                     : fail("not valid JSON: it ends early");
  });
  for (size_t i = 0; i < documents.size(); ++i) {
    const Document& document = documents[i];
    Result<Host>& host = hosts[i];
    if (!host) {
      damage_.push_back(
          {document.label, document.line, name_in(document.text), host.error().message});
      continue;
    }
    const Strings nodes = nodes_of(document.label, host->name, document.line);
    for (const std::string& node : nodes) {
      host->name = node;
      delivered_.insert(node);
      GPUWHY_CHECK(sink_(&node == &nodes.back() ? std::move(*host) : *host));
    }
  }
  return {};
}

void Transcript::remark(const std::string& label, std::string_view text) {
  constexpr size_t kLongest = 200;
  if (!is_decoration(text) && remarks_.size() < kMostRemarks)
    remarks_.push_back({label, line_, std::string(trim(text).substr(0, kLongest))});
}

/// The launcher's name for a node comes first, as that is what the site addresses it by.
Strings Transcript::nodes_of(const std::string& label, const std::string& own_name,
                             size_t line) const {
  if (!label.empty() && !is_rank(label)) return expand_nodes(label).value_or(Strings{label});
  if (scope_ == Scope::named_node && delivered_.empty()) return {name_};
  if (!own_name.empty()) return {own_name};
  if (node_of_rank_.contains(label)) return {lookup(node_of_rank_, label)};
  if (scope_ != Scope::stream || (line == 1 && label.empty())) return {name_};
  return {label.empty() ? strf("line {} of {}", line, name_) : "task " + label};
}

Result<Roll> Transcript::finish() {
  GPUWHY_CHECK(deliver());
  // Two half snapshots can make a whole one that describes neither node.
  if (lost_end_ && lost_start_ && !has_names_ && !has_ranks_)
    return fail("the nodes' lines run into each other; collect them again with srun --label");
  size_t documents = 0;
  for (auto& [label, speaker] : speakers_) {
    if (!speaker.draft.pieces.empty()) set_aside(label, speaker, false);
    documents += speaker.documents;
  }
  GPUWHY_CHECK(deliver());
  has_ranks_ |= !node_of_rank_.empty() && speakers_.contains(node_of_rank_.begin()->first);
  const bool labelled = has_ranks_ || has_names_;
  Roll roll{.is_fleet = labelled || !complaints_.empty()};
  std::set<std::string> listed = delivered_;
  for (const Damage& damage : damage_) {
    for (const std::string& node : nodes_of(damage.label, damage.name, damage.line)) {
      listed.insert(node);
      roll.unchecked.push_back({node, UncheckedNode::Reason::damaged_snapshot, damage.problem});
    }
  }
  const auto lacks_snapshot = [&](const Strings& nodes, const std::string& detail) {
    for (const std::string& node : nodes)
      if (listed.insert(node).second) roll.unchecked.push_back({.node = node, .detail = detail});
  };
  const auto is_node = [&](const std::string& label) {
    return is_rank(label) ? has_ranks_ : has_names_ && speakers_.contains(label) && !label.empty();
  };
  for (const Remark& said : remarks_) {
    if (is_node(said.label)) {
      if (speakers_[said.label].documents == 0)
        lacks_snapshot(nodes_of(said.label, "", said.line), said.text);
      continue;
    }
    const bool from_launcher = !speakers_.contains(said.label);
    const std::string line =
        said.label.empty() || from_launcher ? said.text : said.label + ": " + said.text;
    // With no labels, any other line may be all that some node printed.
    if (scope_ != Scope::stream && documents <= 1) {
      if (documents == 0) lacks_snapshot({name_}, line);
    } else if (!labelled || from_launcher || contains(lower(line), "error")) {
      lacks_snapshot({strf("line {} of {}", said.line, name_)}, line);
    }
  }
  for (const auto& [node, complaint] : complaints_) lacks_snapshot({node}, complaint);
  int ranks = 0;
  for (const auto& [label, speaker] : speakers_) {
    if (!is_node(label)) continue;
    if (is_rank(label) && scope_ == Scope::stream)
      ranks = std::max(ranks, parse_int(label).value_or(0));
    if (speaker.documents == 0) lacks_snapshot(nodes_of(label, "", 0), "it printed nothing");
  }
  for (int rank = 0; rank < ranks; ++rank)
    if (const std::string label = std::to_string(rank); !speakers_.contains(label))
      lacks_snapshot(nodes_of(label, "", 0), "it printed nothing");
  return roll;
}

}  // namespace gpuwhy
