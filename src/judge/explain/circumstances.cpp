#include "judge/explain/circumstances.h"

namespace gpuwhy {
namespace {

/// "<kernel>" becomes what the text names. Nothing if it names none.
std::optional<std::string> with_names(std::string text, const Paste& paste) {
  for (size_t at = 0; (at = text.find('<', at)) != std::string::npos;) {
    const std::string key(before(std::string_view(text).substr(at + 1), ">"));
    const std::string value = lookup(paste.named, key);
    if (value.empty()) return std::nullopt;
    text.replace(at, key.size() + 2, value);
    at += value.size();
  }
  return text;
}

bool is_in_general_words(const Finding& finding, const Cause& cause) {
  const std::string& text = finding.fix.text;
  return finding.fix.commands.empty() &&
         (finding.remedy.installs() || text == cause.fix || text == cause.windows_fix);
}

}  // namespace

const Circumstance* leaning_on(Code cause, const Paste& paste) {
  for (const Circumstance& row : known_circumstances())
    if (row.cause == cause && row.lean != Circumstance::Lean::none && paste.is_about(row.condition))
      return &row;
  return nullptr;
}

void prepare_for_advice(const Paste& paste, Host& host, Build& build) {
  if (std::ranges::none_of(host.gpus, is_judged) && paste.mentioned_gpu.known())
    host.gpus.push_back(paste.mentioned_gpu.value);
  const std::string service = lookup(paste.named, "service");
  if (!service.empty() && paste.is_about("!windows+!macos+!container+!by-hand"))
    build.launch = Launch{.unit = service + ".service", .user = lookup(paste.named, "user")};
}

void word_for_setting(const Paste& paste, Finding& finding) {
  const Cause* cause = find_cause(finding.code);
  if (!cause || paste.is_about("macos")) return;
  bool is_general = is_in_general_words(finding, *cause);
  bool has_addition = false;
  for (const Circumstance& row : known_circumstances()) {
    if (row.cause != finding.code || !paste.is_about(row.condition)) continue;
    if (const auto claim = with_names(row.claim, paste);
        claim && !claim->empty() && finding.message == cause->claim)
      finding.message = *claim;
    const auto fix = with_names(row.fix, paste);
    if (!fix || fix->empty()) continue;
    if (row.use == Circumstance::Use::instead) {
      finding.fix = {.text = *fix, .place = finding.fix.place};
      return;
    }
    if (row.use == Circumstance::Use::besides) {
      if (!std::exchange(has_addition, true)) finding.fix.add({*fix});
    } else if (std::exchange(is_general, false)) {
      finding.fix.text = *fix;
    }
  }
}

}  // namespace gpuwhy
