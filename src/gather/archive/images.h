// Container images in each of their forms.
#pragma once

#include "formats/unpacker.h"
#include "gather/software/survey.h"

namespace gpuwhy {

/// An OCI layout, a runtime bundle or an unpacked root.
bool is_image_folder(const Tree& tree, const std::string& path);
/// A tar file, or anything compressed.
bool may_be_image_archive(const ByteSource& file);

/// `tag` is empty for every image that is there.
Result<std::vector<Build>> read_image_folder(const SurveyOptions& options, const std::string& path,
                                             const std::string& target, const std::string& tag);
Result<std::vector<Build>> read_image_archive(const SurveyOptions& options,
                                              const SharedSource& file, const std::string& target,
                                              const std::string& tag);

}  // namespace gpuwhy
