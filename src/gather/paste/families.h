// What a line that no message accounts for is about: a component, and its kind of trouble.
#pragma once

#include "catalog/messages.h"

namespace gpuwhy {

struct FamilyMatch {
  const Message* message = nullptr;
  std::string named;  ///< the library or architecture, where the component has a name
};

/// Whether it has any word of trouble, which is far quicker to tell than its family.
bool names_trouble(std::string_view line);

/// The first family whose component and trouble the line both has, in any order and wording.
std::optional<FamilyMatch> family_of(std::string_view line);

}  // namespace gpuwhy
