#include "base/system.h"

#include "base/path.h"
#include "base/windows/win32.h"

// It needs windows.h first.
#include <shellapi.h>

namespace gpuwhy {

Strings start_program(int, char**) {
  // An empty card reader on PATH must not raise a dialog.
  ::SetErrorMode(SEM_FAILCRITICALERRORS);
  int count = 0;
  wchar_t** wide = ::CommandLineToArgvW(::GetCommandLineW(), &count);
  Strings arguments;
  for (int i = 1; i < count; ++i) arguments.push_back(narrow(wide[i]));
  ::LocalFree(wide);
  return arguments;
}

bool is_terminal(int fd) {
  DWORD mode = 0;
  return ::GetConsoleMode(handle_of(fd), &mode) != 0;
}

bool takes_escapes(int fd) {
  DWORD mode = 0;
  return ::GetConsoleMode(handle_of(fd), &mode) &&
         ::SetConsoleMode(handle_of(fd), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

std::string working_folder() { return from_windows(narrow(full_path("."))); }

std::string typed_path(std::string_view typed) {
  // PowerShell 5 passes 'C:\My Env\', as its Tab key completes it, with a quote for the backslash.
  if (typed.ends_with('"')) typed.remove_suffix(1);
  const std::string path = from_windows(typed);
  const bool is_partial =
      root_of(path) == "/" || (matches("[A-Za-z]:*", path) && !is_absolute(path));
  return is_partial ? from_windows(narrow(full_path(path))) : path;
}

std::string own_cpu() { return "x86_64"; }  // the only one that it is built for

int own_pid() { return static_cast<int>(::GetCurrentProcessId()); }

std::optional<uint32_t> own_user() { return std::nullopt; }

std::string signal_name(int signal) { return strf("signal {}", signal); }

bool occurs_in(std::string_view block, std::string_view needle) { return contains(block, needle); }

}  // namespace gpuwhy
