#include "base/windows/win32.h"

#include <array>
#include <cerrno>

#include "base/text.h"

namespace gpuwhy {
namespace {

int errno_for(DWORD code) {
  switch (code) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_INVALID_NAME:
    case ERROR_BAD_PATHNAME: return ENOENT;
    case ERROR_DIRECTORY: return ENOTDIR;
    case ERROR_ACCESS_DENIED: return EACCES;
    case ERROR_DISK_FULL: return ENOSPC;
    default: return 0;
  }
}

}  // namespace

std::wstring widen(std::string_view text) {
  const int size = static_cast<int>(text.size());
  std::wstring wide(text.size(), L'\0');
  wide.resize(::MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
  return wide;
}

std::string narrow(std::wstring_view text) {
  constexpr int kMostBytesPerUnit = 3;
  const int size = static_cast<int>(text.size());
  std::string bytes(text.size() * kMostBytesPerUnit, '\0');
  bytes.resize(::WideCharToMultiByte(CP_UTF8, 0, text.data(), size, bytes.data(),
                                     size * kMostBytesPerUnit, nullptr, nullptr));
  return bytes;
}

std::wstring full_path(std::string_view path) {
  const std::wstring given = widen(path);
  return filled_by([&](wchar_t* out, DWORD size) {
    return ::GetFullPathNameW(given.c_str(), size, out, nullptr);
  });
}

std::wstring native_path(std::string_view path) {
  const std::wstring full = full_path(path);
  if (full.empty() || full.starts_with(LR"(\\.\)") || full.starts_with(LR"(\\?\)")) return full;
  return full.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

Failure fail_win32(DWORD code) {
  if (const int number = errno_for(code)) return fail_errno(number);
  std::array<wchar_t, 512> text{};
  ::FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr, code, 0,
                   text.data(), text.size(), nullptr);
  return fail("Windows error {}: {}", code, trim(narrow(text.data()), " .\r\n"));
}

HANDLE handle_of(int fd) {
  // No handle has one of these numbers, as handles are multiples of four.
  if (fd == kStandardInput) return ::GetStdHandle(STD_INPUT_HANDLE);
  if (fd == kStandardOutput) return ::GetStdHandle(STD_OUTPUT_HANDLE);
  return fd == kStandardError ? ::GetStdHandle(STD_ERROR_HANDLE) : LongToHandle(fd);
}

Result<Descriptor> open_native(const std::wstring& path, DWORD access, DWORD creation,
                               DWORD flags) {
  const HANDLE file =
      ::CreateFileW(path.c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                    nullptr, creation, flags, nullptr);
  if (file == INVALID_HANDLE_VALUE) return fail_win32(::GetLastError());
  return Descriptor(HandleToLong(file));
}

}  // namespace gpuwhy
