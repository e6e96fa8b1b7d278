// This process, and the system that it runs on. posix/ and windows/ each have the bodies.
#pragma once

#include "base/result.h"
#include "base/text.h"

namespace gpuwhy {

#ifdef _WIN32
inline constexpr bool kOnWindows = true;
#else
inline constexpr bool kOnWindows = false;
#endif

/// Readies the process, and gives the arguments after the program's name. On Windows, as UTF-8.
Strings start_program(int argc, char** argv);

/// For one of the standard streams.
bool is_terminal(int fd);
/// Whether it is a terminal that acts on escape sequences. A Windows console is told to.
bool takes_escapes(int fd);

std::string working_folder();

/// A path that a user typed, in the spelling of path.h. On Windows one that lacks only its drive,
/// or only its folder, is completed.
std::string typed_path(std::string_view typed);

/// The CPU that gpuwhy itself runs on.
std::string own_cpu();
int own_pid();
/// The effective user's number; none on Windows.
std::optional<uint32_t> own_user();

std::string signal_name(int signal);

/// As `contains`, for megabytes of text.
bool occurs_in(std::string_view block, std::string_view needle);

/// The error for a part of gpuwhy that the Windows build lacks.
inline Failure not_on_windows(std::string_view what, std::string_view instead) {
  return fail("{} is not available on Windows; {}", what, instead);
}

}  // namespace gpuwhy
