// The back ends of ggml, on which llama.cpp, whisper.cpp and Ollama compute.
#pragma once

#include "gather/software/importer.h"

namespace gpuwhy {

/// As libggml-NAME.so names them, in the order that ggml prefers.
inline constexpr std::array<std::pair<const char*, Backend>, 4> kGgmlBackends{
    {{"cuda", Backend::cuda},
     {"hip", Backend::rocm},
     {"sycl", Backend::xpu},
     {"vulkan", Backend::vulkan}}};

/// Opens one, as a step of the variant that is being added.
void open_ggml_backend(Survey& survey, Importer& importer, const std::string& path, Backend backend,
                       bool guessed = false);

/// Those that are linked in, or lie in one of `folders` to be opened at run time. Each is a
/// variant.
void load_ggml_backends(Survey& survey, Importer& importer, const Strings& folders);

}  // namespace gpuwhy
