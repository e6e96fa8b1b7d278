// A DLL whose run() loads others as the command line says, and prints what is then loaded.
// Each argument is a+FOLDER to add one, s+FOLDER to set it, or FLAGS+NAME for LoadLibraryEx.
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>
// These need windows.h first.
#include <psapi.h>

__declspec(dllexport) void run(void) {
  int count = 0, loaded = 1;
  wchar_t** words = CommandLineToArgvW(GetCommandLineW(), &count);
  for (int i = 1; i < count && loaded; ++i) {
    const wchar_t* name = wcschr(words[i], '+') + 1;
    if (words[i][0] == 'a')
      AddDllDirectory(name);
    else if (words[i][0] == 's')
      SetDllDirectoryW(name);
    else
      loaded = LoadLibraryExW(name, NULL, wcstoul(words[i], NULL, 10)) != NULL;
  }
  HMODULE modules[200];
  DWORD size = 0;
  EnumProcessModules(GetCurrentProcess(), modules, sizeof modules, &size);
  for (DWORD i = 0; i < size / sizeof *modules; ++i) {
    char path[MAX_PATH];
    GetModuleFileNameA(modules[i], path, sizeof path);
    puts(path);
  }
  fflush(stdout);
  ExitProcess(!loaded);
}
