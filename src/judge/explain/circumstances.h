// What the setting of a text changes: how likely a cause is, and how its fix is put.
#pragma once

#include "catalog/messages.h"

namespace gpuwhy {

/// The first row for this cause that has a lean, and whose condition the text meets. May be null.
const Circumstance* leaning_on(Code cause, const Paste& paste);

/// Gives the machine and the build what only the fixes may rest on: the GPU that prose names, and
/// the service that the log is from.
void prepare_for_advice(const Paste& paste, Host& host, Build& build);

/// Puts a finding's general words, and its fix, in those of the text's application and system.
void word_for_setting(const Paste& paste, Finding& finding);

}  // namespace gpuwhy
