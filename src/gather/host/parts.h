// The steps of probe_host, one per area of the file system. Private to this folder.
#pragma once

#include "gather/host/probe.h"

namespace gpuwhy {

void read_platform(const Tree& tree, const StringMap& variables, Host& host);
void read_buses(const Tree& tree, Host& host);

// Each vendor's reader is listed in probe.cpp.
void read_amd(const Tree& tree, const StringMap& variables, Host& host);
void read_intel(const Tree& tree, const StringMap& variables, Host& host);
void read_nvidia(const Tree& tree, const StringMap& variables, Host& host);

void read_device_nodes(const Tree& tree, Host& host);

/// Adds what nvidia-smi says that files did not.
Result<void> ask_nvidia_smi(Host& host);
/// Where its process cannot be seen, the GPUs can still say that Fabric Manager has set them up.
void ask_fabric_state(Host& host);
Result<void> read_nvidia_smi_answer(std::string_view csv, Host& host);

/// `files` are patterns for the names that the module's file has among distributions.
KernelModule read_kernel_module(const Tree& tree, const Host& host, const std::string& name,
                                const Strings& files);

/// The GPU at a PCI address, added if it is new.
Gpu& gpu_at(Host& host, Vendor vendor, const std::string& pci);

/// In a captured root, a missing file means something only if its area was captured.
inline bool captured(const Tree& tree, const std::string& area) { return tree.is_folder(area); }

}  // namespace gpuwhy
