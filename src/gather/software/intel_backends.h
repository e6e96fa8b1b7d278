// What software loads in order to reach an Intel GPU.
#pragma once

#include "gather/software/importer.h"

namespace gpuwhy {

/// What the SYCL runtime opens, if it has been loaded.
void open_sycl_runtime(Survey& survey, Importer& importer);

/// OpenVINO's plug-in for GPUs, which lies in or below `folder`. False if there is none.
bool open_openvino_plugin(Survey& survey, Importer& importer, const std::string& folder);

/// For the packages whose readers did not look, as a plain process would find them.
void find_remaining_intel_runtimes(Survey& survey);

}  // namespace gpuwhy
