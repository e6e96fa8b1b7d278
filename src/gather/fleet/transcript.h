// The snapshots in what many nodes printed into one stream.
//
//   {"schema":1,...}           JSON Lines, or indented documents one after another
//    3: {"schema":1,...        srun --label: the task's rank, on pieces of 1,024 bytes
//   gpu003: {"schema":1,...}   pdsh and clush
//   ---------------            clush -b and dshbak: a node list between two rules,
//   gpu[003-004] (2)           then what those nodes printed
//   ---------------
#pragma once

#include <set>

#include "gather/hosts.h"

namespace gpuwhy {

/// Inside a JSON string the quotes would be escaped, so this can only start a document.
inline constexpr std::string_view kSnapshotStart = R"({"schema":)";

class Transcript {
 public:
  enum class Scope {
    stream,      ///< of any number of nodes; `name` is the file's
    node,        ///< of one, unless it has several snapshots; `name` will do if it gives none
    named_node,  ///< of the node that the launcher calls `name`
  };

  Transcript(std::string name, Scope scope, const HostSink& sink)
      : name_(std::move(name)), scope_(scope), sink_(sink) {}

  Result<void> add(std::string_view line);
  Result<Roll> finish();

 private:
  /// A JSON object that has begun.
  struct Draft {
    Strings pieces;
    size_t line = 0;
    size_t bytes = 0;
    size_t depth = 0;
    bool in_string = false;
    bool escaped = false;

    /// How much of `text` it takes to close the object; nothing if all of it does not.
    std::optional<size_t> scan(std::string_view text);
  };
  struct Speaker {
    Draft draft;
    size_t documents = 0;
  };
  struct Document {
    std::string label;
    size_t line;
    std::string text;
    bool is_whole;
  };
  struct Remark {
    std::string label;
    size_t line;
    std::string text;
  };
  struct Damage {
    std::string label;
    size_t line;
    std::string name;  ///< as far as the snapshot shows it
    std::string problem;
  };

  bool read_heading(std::string_view line);
  bool read_launcher(std::string_view line);
  Result<void> hear(const std::string& label, std::string_view text);
  Result<void> take(const std::string& label, std::string_view piece);
  void set_aside(const std::string& label, Speaker& speaker, bool is_whole);
  /// Reads the documents that were set aside, side by side, and hands them on in their order.
  Result<void> deliver();
  void remark(const std::string& label, std::string_view text);
  Strings nodes_of(const std::string& label, const std::string& own_name, size_t line) const;

  std::string name_;
  Scope scope_;
  const HostSink& sink_;

  size_t line_ = 0;
  enum class Heading { none, after_rule, after_nodes } heading_ = Heading::none;
  std::string block_;                        ///< the nodes of the last heading
  std::map<std::string, Speaker> speakers_;  ///< by label; "" for lines with none
  std::vector<Remark> remarks_;              ///< whatever was not a snapshot
  std::vector<Document> unread_;
  size_t unread_bytes_ = 0;
  std::vector<Damage> damage_;
  std::set<std::string> delivered_;
  StringMap node_of_rank_;
  StringMap complaints_;      ///< what the launcher said of a node
  bool from_dshbak_ = false;  ///< which leaves no line labelled
  bool has_ranks_ = false;
  bool has_names_ = false;
  bool lost_end_ = false;    ///< a snapshot began in the middle of another, with no label
  bool lost_start_ = false;  ///< and a line held only the end of one
};

}  // namespace gpuwhy
