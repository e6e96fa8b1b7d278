#include "base/file_system.h"

#include <io.h>

#include <cerrno>

#include "base/path.h"
#include "base/windows/win32.h"

namespace gpuwhy {
namespace {

/// Asks for no access, so it works on a folder, and on a file that another program has locked.
Result<Descriptor> open_to_ask(const std::wstring& path) {
  return open_native(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
}

std::string final_path(const Descriptor& file) {
  return from_windows(narrow(filled_by([&](wchar_t* out, DWORD size) {
    return ::GetFinalPathNameByHandleW(handle_of(file.get()), out, size, VOLUME_NAME_DOS);
  })));
}

uint64_t of_halves(DWORD high, DWORD low) { return uint64_t{high} << 32 | low; }

}  // namespace

Result<FileInfo> file_info(const std::string& path) {
  const std::wstring native = native_path(path);
  // Opening a pipe would take one of its server's connections.
  if (native.starts_with(LR"(\\.\)")) return FileInfo();
  GPUWHY_TRY(file, open_to_ask(native));
  BY_HANDLE_FILE_INFORMATION info{};
  if (!::GetFileInformationByHandle(handle_of(file.get()), &info))
    return fail_win32(::GetLastError());
  uint64_t index = of_halves(info.nFileIndexHigh, info.nFileIndexLow);
  // Some network and virtual file systems number no files, and ReFS has numbers that do not fit.
  if (index == 0 || index == UINT64_MAX) index = std::hash<std::wstring>()(native);
  return FileInfo{
      info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? FileKind::folder : FileKind::file,
      of_halves(info.nFileSizeHigh, info.nFileSizeLow),
      {info.dwVolumeSerialNumber, index}};
}

Result<Strings> names_in(const std::string& folder) {
  GPUWHY_TRY(info, file_info(folder));
  if (info.kind != FileKind::folder) return fail_errno(ENOTDIR);
  Strings names;
  WIN32_FIND_DATAW entry{};
  const HANDLE listing = ::FindFirstFileW(native_path(path_join(folder, "*")).c_str(), &entry);
  for (bool more = listing != INVALID_HANDLE_VALUE; more; more = ::FindNextFileW(listing, &entry))
    if (std::string name = narrow(entry.cFileName); !one_of(name, {".", ".."}))
      names.push_back(std::move(name));
  const DWORD code = ::GetLastError();
  if (listing != INVALID_HANDLE_VALUE) ::FindClose(listing);
  // The root of an empty drive lacks even `.`.
  if (code != ERROR_NO_MORE_FILES && code != ERROR_FILE_NOT_FOUND) return fail_win32(code);
  return names;
}

Result<std::string> link_text(const std::string& path) {
  const std::wstring native = native_path(path);
  const DWORD attributes = ::GetFileAttributesW(native.c_str());
  if (attributes == INVALID_FILE_ATTRIBUTES) return fail_win32(::GetLastError());
  if (!(attributes & FILE_ATTRIBUTE_REPARSE_POINT)) return fail_errno(EINVAL);
  GPUWHY_TRY(file, open_to_ask(native));
  GPUWHY_TRY(folder, open_to_ask(native_path(parent_of(path))));
  const std::string target = final_path(file);
  const std::string place = path_join(final_path(folder), base_name(path));
  // OneDrive's files and mounted volumes are reparse points too, and lead nowhere else.
  if (target.empty() || lower(target) == lower(place) || lower(target) == lower(path))
    return fail_errno(EINVAL);
  return target;
}

Result<void> may_open(const std::string& path, bool for_writing) {
  if (::_waccess(native_path(path).c_str(), for_writing ? R_OK | W_OK : R_OK) != 0)
    return fail_errno(errno);
  return {};
}

std::vector<uint32_t> users_of(const std::string&) { return {}; }  // its users have no numbers

}  // namespace gpuwhy
