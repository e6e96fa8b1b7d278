// Paths as strings. Nothing here looks at a file system. Those of Windows are spelt C:/Users/me and
// //server/share/x. A drive is known on every system, as saved files travel. A share is known only
// on Windows, as two slashes mean one elsewhere.
#pragma once

#include <string>
#include <string_view>

namespace gpuwhy {

/// "/", "C:/" or "//server/share"; empty for a relative path.
std::string_view root_of(std::string_view path);
inline bool is_absolute(std::string_view path) { return !root_of(path).empty(); }
/// It is its own parent.
bool is_root(std::string_view path);

/// A path as Windows spells it, in our spelling: slashes, an upper-case drive, and no prefix that
/// lifts the limit on length.
std::string from_windows(std::string_view path);

/// `name` under `folder`; an absolute `name` stands alone.
std::string path_join(std::string_view folder, std::string_view name);
std::string base_name(std::string_view path);
std::string parent_of(std::string_view path);

/// Removes `.`, `..` and repeated slashes from an absolute path. That changes its meaning where a
/// `..` follows a link, so use Tree::tidy for paths that came from files.
std::string normalize(std::string_view path);
/// Likewise in an archive or an image, where every path starts at "/", however it is written.
std::string normalize_within(std::string_view path);

/// On a drive or a share, the case of ASCII letters makes no difference.
bool is_under(std::string_view path, std::string_view folder);

/// NAME.dll or NAME.pyd, in any case.
bool is_dll_name(std::string_view file_name);
/// "libcudnn" of "libcudnn.so.9", and of "cudnn64_9.dll".
std::string library_stem(std::string_view file_name);
/// "9.10" of "libcudnn.so.9.10".
std::string library_version(std::string_view file_name);
/// True for NAME.so, NAME.so.1.2 and DLLs, false for NAME.so.hmac.
bool is_library_name(std::string_view file_name);

}  // namespace gpuwhy
