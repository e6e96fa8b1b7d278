#include "base/temporary.h"

#include <array>

#include "base/windows/win32.h"

namespace gpuwhy {

Result<Descriptor> temporary_file() {
  const std::wstring folder =
      filled_by([](wchar_t* out, DWORD size) { return ::GetTempPathW(size, out); });
  std::array<wchar_t, MAX_PATH> name{};
  auto file = ::GetTempFileNameW(folder.c_str(), L"gpu", 0, name.data()) == 0
                  ? fail_win32(::GetLastError())
                  : open_native(name.data(), GENERIC_READ | GENERIC_WRITE, OPEN_EXISTING,
                                FILE_FLAG_DELETE_ON_CLOSE);
  if (file) return file;
  return fail("cannot write in {}: {}; set TMP to another folder", narrow(folder),
              file.error().message);
}

Result<std::unique_ptr<TemporaryFolder>> TemporaryFolder::make(std::string) {
  return fail("on Windows, gpuwhy makes no folder for another program");
}

TemporaryFolder::~TemporaryFolder() = default;

}  // namespace gpuwhy
