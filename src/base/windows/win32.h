// Between gpuwhy's strings, paths and errors and those of the Windows API.
#pragma once

#include <windows.h>

#include <string>
#include <string_view>

#include "base/file.h"

namespace gpuwhy {

std::wstring widen(std::string_view text);
std::string narrow(std::wstring_view text);

/// The result of a call that fills a buffer and gives the length, or else the size that it needs.
template <class Call>
std::wstring filled_by(const Call& call) {
  std::wstring text(call(nullptr, 0), L'\0');
  const DWORD length = call(text.data(), static_cast<DWORD>(text.size()));
  text.resize(length < text.size() ? length : 0);
  return text;
}

/// With the working folder or drive filled in, and without `.` and `..`.
std::wstring full_path(std::string_view path);

/// In the form that has no limit on its length.
std::wstring native_path(std::string_view path);

/// With the errno and the words that Linux has for the same fault, where it has one.
Failure fail_win32(DWORD code);

HANDLE handle_of(int fd);

/// Leaves others free to write, rename and delete it.
Result<Descriptor> open_native(const std::wstring& path, DWORD access, DWORD creation, DWORD flags);

}  // namespace gpuwhy
