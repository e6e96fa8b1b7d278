#include "model/remedy.h"

namespace gpuwhy {

Remedy::Remedy() = default;
Remedy::Remedy(std::string words, Change what) : text(std::move(words)), change(std::move(what)) {}
Remedy::Remedy(const Remedy&) = default;
Remedy::Remedy(Remedy&&) noexcept = default;
Remedy& Remedy::operator=(const Remedy&) = default;
Remedy& Remedy::operator=(Remedy&&) noexcept = default;
Remedy::~Remedy() = default;

bool Remedy::installs() const {
  using namespace change;
  return as<ReplaceBuild>() || as<MatchParent>() || as<Reinstall>() || as<Install>() ||
         as<SupplyLibraries>();
}

std::string Remedy::identity() const {
  using namespace change;
  Strings parts{std::to_string(change.index())};
  if (const auto* set = as<SetVariables>())
    for (const auto& [name, value] : set->values) append(parts, Strings{name, value});
  if (const auto* unset = as<UnsetVariables>()) append(parts, unset->names);
  if (const auto* extend = as<ExtendSearchPath>()) append(parts, extend->folders);
  if (const auto* joining = as<JoinGroups>()) append(parts, joining->groups);
  if (const auto* pass = as<PassGpu>())
    append(parts, Strings{std::to_string(static_cast<int>(pass->container)),
                          to_string(pass->vendor.value_or(Vendor::other))});
  for (const Strings& command : commands) append(parts, command);
  return join(parts, std::string_view("\0", 1));
}

Remedy steps(std::string text, std::vector<Strings> commands) {
  Remedy remedy(std::move(text), {});
  remedy.commands = std::move(commands);
  return remedy;
}

Remedy linux_steps(std::string text, std::vector<Strings> commands) {
  return for_linux(steps(std::move(text), std::move(commands)));
}

Remedy for_linux(Remedy remedy) {
  remedy.linux_only = true;
  return remedy;
}

Remedy set_variable(std::string text, std::string name, std::string value) {
  return {std::move(text), change::SetVariables{{{std::move(name), std::move(value)}}}};
}

Remedy unset_variable(std::string text, std::string name) {
  return {std::move(text), change::UnsetVariables{{std::move(name)}}};
}

Remedy extend_search_path(std::string text, Strings folders) {
  return for_linux({std::move(text), change::ExtendSearchPath{std::move(folders)}});
}

Remedy replace_build(std::string text) { return {std::move(text), change::ReplaceBuild{}}; }

}  // namespace gpuwhy
