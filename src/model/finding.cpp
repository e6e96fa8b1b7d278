#include "model/finding.h"
#include "base/format.h"

namespace gpuwhy {

void Fix::add(const Fix& next) {
  if (text.empty() && commands.empty()) place = next.place;
  for (const Edit& edit : next.edits) add_once(edits, edit);
  for (std::string_view rest = next.text; !rest.empty(); rest = after(rest, ". ")) {
    const std::string sentence = strf("{}{}", before(rest, ". "), contains(rest, ". ") ? "." : "");
    if (!contains(text, sentence)) text += (text.empty() ? "" : " ") + sentence;
  }
  // One that both have, such as a restart, belongs after the rest.
  for (const std::string& command : next.commands) {
    std::erase(commands, command);
    commands.push_back(command);
  }
}

Strings edit_lines(const Fix& fix) {
  Strings lines;
  const Edit* last = nullptr;
  for (const Edit& edit : fix.edits) {
    if (!last || last->file != edit.file ||
        edit.line != last->line + static_cast<int>(last->remove.size()))
      lines.push_back(
          strf("{}, {}line {}:", edit.file, edit.remove.empty() ? "before " : "", edit.line));
    for (const std::string& line : edit.remove) lines.push_back("- " + line);
    for (const std::string& line : edit.add) lines.push_back("+ " + line);
    last = &edit;
  }
  return lines;
}

Stages only_stage(Stage stage, StageState state) {
  Stages stages;
  stages.fill(StageState::skipped);
  stages.at(static_cast<size_t>(stage)) = state;
  return stages;
}

void lower_stage(Stages& stages, Code code, StageState state) {
  const auto stage = stage_of(code);
  if (!stage) return;
  StageState& current = stages.at(static_cast<size_t>(*stage));
  current = std::min(current, state);
}

Verdict verdict_of(const Stages& stages, bool has_gpu) {
  if (has(stages, StageState::failed)) return Verdict::fails;
  if (has(stages, StageState::unknown)) return Verdict::unknown;
  return has_gpu ? Verdict::runs : Verdict::no_gpu;
}

}  // namespace gpuwhy
