// Reading a machine from its files.
#pragma once

#include "catalog/catalog.h"
#include "model/host.h"
#include "tree/tree.h"

namespace gpuwhy {

/// What a caller needs badly enough to wait for nvidia-smi, if files did not give it.
enum class AskTool { for_verdict, for_everything };

/// `variables` is a whole environment; only those that bear on GPUs are kept. The Windows build
/// reads only the machine that it runs on.
Host probe_host(const Tree& tree, const StringMap& variables, const Catalog& catalog, AskTool ask);

/// A machine with these GPUs ("4090", "A100,A100") and everything else in order.
Result<Host> describe_host(const Catalog& catalog, std::string_view gpus);

/// Inside a Slurm job, gives the machine the name that Slurm knows it by.
void take_scheduler_name(Host& host, const StringMap& variables);

/// Sets the NVIDIA driver of a machine, libraries included.
void assume_driver(Host& host, const std::string& version);

/// What these processes hold of NVIDIA's GPUs, which only nvidia-smi can say.
std::optional<uint64_t> nvidia_memory_of(const std::vector<int>& pids);

/// Tells whether a snapshot and a manifest come from one machine, without naming it.
std::string machine_id(const Tree& tree);

}  // namespace gpuwhy
