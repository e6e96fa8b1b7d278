// The commands that would start another program refuse before they come here.
#include "base/process.h"

#include "base/windows/win32.h"

namespace gpuwhy {
namespace {

constexpr const char* kStartsNothing = "on Windows, gpuwhy starts no other program";

}  // namespace

Result<Outcome> run_command(const Command&) { return Failure(Error{kStartsNothing}); }

Error become(Strings, const StringMap&) { return {kStartsNothing}; }

LastWords::LastWords(std::string line) : line_(std::move(line)), earlier_(nullptr) {}

LastWords::~LastWords() = default;

StringMap process_variables() {
  StringMap variables;
  wchar_t* block = ::GetEnvironmentStringsW();
  for (const wchar_t* entry = block; entry && *entry; entry += std::wcslen(entry) + 1)
    if (*entry != L'=') {  // "=C:" holds a drive's working folder
      const std::string text = narrow(entry);
      variables.emplace(upper(before(text, "=")), after(text, "="));
    }
  ::FreeEnvironmentStringsW(block);
  return variables;
}

}  // namespace gpuwhy
