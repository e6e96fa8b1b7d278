// Causes that only a running job shows, and messages that are no fault at all.
#include "judge/rules/rules.h"

namespace gpuwhy {
namespace {

/// A warning can list architectures of which one does serve the GPU that it complains of.
Answer wrongly_warned(const Case& c) {
  const auto gpu = parse_arch(c.detail("arch"));
  for (const std::string& name : words(c.detail("archs") + " " + c.detail("newest")))
    if (const auto code = parse_arch(name);
        gpu && code && !name.starts_with("compute") && runs_on({*code}, *gpu) == Fit::native)
      return holds({.message = strf("this warning is harmless: {} runs the code for {}",
                                    to_string(*gpu), to_string(*code))});
  return unknown();
}

Answer harmless(const Case& c) {
  const Paste& paste = *c.paste;
  if (!c.detail("codec").empty()) {
    if (!paste.has_symptom("probes", "codecs")) return unknown();
    return holds(
        {.message = "each version of FFmpeg is tried in turn, and the GPU needs none of them"});
  }
  if (const auto seen = paste.sees_gpu.find(c.symptom->package);
      seen != paste.sees_gpu.end() && c.symptom->vague)
    return holds({.message = "this message is harmless: the GPU was found all the same",
                  .evidence = {seen->second}});
  if (!c.detail("optional").empty() && !c.gpu)
    return holds(
        {.message = "with no GPU in the machine, the program has no use for this library"});
  return wrongly_warned(c);
}

}  // namespace

Rules job_rules() {
  return {
      {{Code::harmless_warning, Severity::note,
        "A message that looks alarming and has no effect on the GPU's use. `explain` reports it "
        "only when the text holds no real error.",
        "None is needed."},
       harmless,
       Duty::on_symptom},
      {{Code::application_bug, Severity::warning,
        "The GPU and its software work, and the program or its data is wrong: an index out of "
        "range, tensors on different devices, a fork after the GPU was used. The GPU reports such "
        "faults late, so the traceback may name the wrong line.",
        "Run it with CUDA_LAUNCH_BLOCKING=1 (HIP_LAUNCH_BLOCKING=1 on AMD), or on the CPU, to find "
        "the line."}},
      {{Code::program_requires_cuda, Severity::error,
        "The software works on this GPU, but the program, or an add-on of it, asks for CUDA by "
        "name.",
        "Have it use the GPU's own device, such as xpu. Do not install a CUDA build."}},
      {{Code::build_option_ignored, Severity::error,
        "A source build was given a GPU option that it does not have, or no longer has, and so "
        "was built for the CPU.",
        "Build it again in a clean folder, with the options that `gpuwhy configure` gives."}},
      {{Code::feature_unsupported, Severity::error,
        "The build runs on this GPU, but the program uses something that the GPU lacks, such as "
        "bfloat16, FP8 or FlashAttention.",
        "Turn that feature off, or use a newer GPU."}},
      {{Code::gpu_busy, Severity::error,
        "The GPU is reserved: another process holds it in exclusive mode, the MPS server refuses "
        "the client, or a virtual GPU has no licence.",
        "See what holds it with `nvidia-smi`, and wait for that or choose another GPU."}},
      {{Code::gpu_fault, Severity::error,
        "The GPU hung, fell off the bus, or reported an error in its memory or links.",
        "Restart the machine. If it comes back, check the card's power, cooling and seating."}},
      {{Code::gpu_communication, Severity::error,
        "GPUs or their processes cannot reach each other, through direct links, shared memory or "
        "the network.",
        "Run with NCCL_DEBUG=INFO to see which link fails. A container needs `--ipc=host` or a "
        "larger `--shm-size`."}},
  };
}

}  // namespace gpuwhy
