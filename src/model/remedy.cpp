#include "model/remedy.h"

namespace gpuwhy {

Strings variables_of(const Change& change) {
  using namespace change;
  if (const auto* unset = std::get_if<UnsetVariables>(&change)) return unset->names;
  if (const auto* drop = std::get_if<DropFromPath>(&change)) return {drop->variable};
  if (std::holds_alternative<ExtendSearchPath>(change)) return {"LD_LIBRARY_PATH"};
  Strings names;
  if (const auto* set = std::get_if<SetVariables>(&change))
    for (const auto& entry : set->values) names.push_back(entry.first);
  return names;
}

std::string separators_of(std::string_view name) { return name == "LD_PRELOAD" ? ": " : ":;"; }

void change_variables(const Change& change, StringMap& variables) {
  using namespace change;
  if (const auto* set = std::get_if<SetVariables>(&change))
    for (const auto& [name, value] : set->values) variables[name] = value;
  if (const auto* unset = std::get_if<UnsetVariables>(&change))
    for (const std::string& name : unset->names) variables.erase(name);
  if (const auto* extend = std::get_if<ExtendSearchPath>(&change)) {
    std::string& path = variables["LD_LIBRARY_PATH"];
    path = join(extend->folders, ":") + (path.empty() ? "" : ":" + path);
  }
  if (const auto* drop = std::get_if<DropFromPath>(&change)) {
    Strings kept;
    const std::string old = replace_all(lookup(variables, drop->variable),
                                        separators_of(drop->variable).substr(1), ":");
    for (const std::string_view entry : split(old, ':'))
      if (!has(drop->entries, entry)) kept.emplace_back(entry);
    variables[drop->variable] = join(kept, ":");
    if (kept.empty()) variables.erase(drop->variable);
  }
}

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
  if (const auto* drop = as<DropFromPath>()) {
    parts.push_back(drop->variable);
    append(parts, drop->entries);
  }
  if (const auto* allow = as<AllowDevices>()) append(parts, allow->paths);
  if (const auto* replace = as<ReplaceBuild>()) parts.push_back(replace->parent_variant);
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
