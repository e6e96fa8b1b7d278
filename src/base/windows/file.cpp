// Handles are read and written directly, so no line ending is ever translated.
#include <cerrno>

#include "base/encoding.h"
#include "base/file_system.h"
#include "base/raw_file.h"
#include "base/system.h"
#include "base/windows/win32.h"

namespace gpuwhy {
namespace {

constexpr size_t kLargestTransfer = size_t{16} << 20;

/// As UTF-16, which every console shows whatever its code page.
Result<void> write_console(HANDLE console, std::string_view text) {
  constexpr size_t kPiece = 8192;
  while (!text.empty()) {
    size_t size = std::min(text.size(), kPiece);
    while (size < text.size() && !starts_character(text[size])) ++size;
    const std::wstring wide = widen(text.substr(0, size));
    DWORD put = 0;
    if (!::WriteConsoleW(console, wide.data(), static_cast<DWORD>(wide.size()), &put, nullptr))
      return fail_win32(::GetLastError());
    text.remove_prefix(size);
  }
  return {};
}

Result<void> write_anew(const std::wstring& path, DWORD creation, std::string_view data) {
  GPUWHY_TRY(file, open_native(path, GENERIC_WRITE, creation, FILE_ATTRIBUTE_NORMAL));
  return write_all(file.get(), data);
}

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::CloseHandle(handle_of(fd_));
}

Result<RegularFile> open_regular(const std::string& path, Reading reading) {
  GPUWHY_TRY(info, file_info(path));
  if (info.kind == FileKind::folder) return fail_errno(EISDIR);
  if (info.kind != FileKind::file) return fail("not a regular file");
  GPUWHY_TRY(fd, open_native(native_path(path), GENERIC_READ, OPEN_EXISTING,
                             reading == Reading::scattered ? FILE_FLAG_RANDOM_ACCESS : 0));
  return RegularFile{std::move(fd), info.size};
}

Result<Descriptor> open_stream(const std::string& path) {
  if (file_info(path).value_or(FileInfo()).kind == FileKind::folder) return fail_errno(EISDIR);
  return open_native(native_path(path), GENERIC_READ, OPEN_EXISTING, 0);
}

Result<size_t> read_some(int fd, std::span<std::byte> out, std::optional<uint64_t> at) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(at.value_or(0));
  place.OffsetHigh = static_cast<DWORD>(at.value_or(0) >> 32);
  DWORD got = 0;
  if (::ReadFile(handle_of(fd), out.data(),
                 static_cast<DWORD>(std::min(out.size(), kLargestTransfer)), &got,
                 at ? &place : nullptr))
    return got;
  const DWORD code = ::GetLastError();
  if (code == ERROR_HANDLE_EOF || code == ERROR_BROKEN_PIPE) return 0;
  return fail_win32(code);
}

bool is_uncached(int /*fd*/, uint64_t /*at*/) { return false; }

void start_reading(int /*fd*/, uint64_t /*at*/, uint64_t /*count*/) {}

Result<void> write_all(int fd, std::string_view data) {
  if (is_terminal(fd)) return write_console(handle_of(fd), data);
  while (!data.empty()) {
    DWORD put = 0;
    if (!::WriteFile(handle_of(fd), data.data(),
                     static_cast<DWORD>(std::min(data.size(), kLargestTransfer)), &put, nullptr))
      return fail_win32(::GetLastError());
    data.remove_prefix(put);
  }
  return {};
}

Result<void> replace_file(const std::string& path, std::string_view data) {
  const std::wstring target = native_path(path);
  const auto info = file_info(path);
  if (info && info->kind == FileKind::folder) return fail_errno(EISDIR);
  // Renaming would replace the link itself, and cannot be done to a device such as NUL.
  if (info && info->kind == FileKind::other) return write_anew(target, OPEN_EXISTING, data);
  if (link_text(path)) return write_anew(target, TRUNCATE_EXISTING, data);
  const std::wstring draft = target + widen(strf(".{}.tmp", own_pid()));
  Result<void> written = write_anew(draft, CREATE_NEW, data);
  if (written && !::MoveFileExW(draft.c_str(), target.c_str(), MOVEFILE_REPLACE_EXISTING))
    written = fail_win32(::GetLastError());
  if (!written) ::DeleteFileW(draft.c_str());
  return written;
}

}  // namespace gpuwhy
