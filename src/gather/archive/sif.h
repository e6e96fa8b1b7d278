// Apptainer's and Singularity's images.
#pragma once

#include "gather/software/survey.h"

namespace gpuwhy {

bool is_sif(const ByteSource& file);

/// Unpacks its root into a scratch folder, with the machine's unsquashfs.
Result<std::vector<Build>> read_sif(const SurveyOptions& options, const ByteSource& file,
                                    const std::string& path, const std::string& target);

/// Where its SquashFS root starts.
Result<uint64_t> sif_root_offset(const ByteSource& file);

/// What the scripts in its /.singularity.d set.
StringMap apptainer_variables(const Tree& root);

}  // namespace gpuwhy
