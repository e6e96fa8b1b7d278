// Whether the model fits.
#include "judge/model_fit.h"
#include "judge/rules/rules.h"

namespace gpuwhy {
namespace {

struct Sizing {
  const Model& model;
  const ModelRunner& runner;
  ModelFit fit;
  Room room;
  CacheUse use;

  bool fits(const CacheUse& other) const {
    return bytes_needed(model, other) <= fit.available_bytes;
  }
};

std::optional<Sizing> sizing_of(const Case& c) {
  const auto fit = fit_of(c);
  if (!fit) return std::nullopt;
  const ModelRunner& runner = *runner_of(c);
  const Room room = room_for(c, runner).value_or(Room());
  return Sizing{*c.build.model, runner, *fit, room, cache_use_in(c, runner, room)};
}

/// 0 if not even a short one does.
int longest_context(const Sizing& s, CacheUse use) {
  constexpr int kStep = 1024;
  int fitting = 0;
  for (int low = 2, high = use.context / kStep; low <= high && s.model.cache_known;) {
    const int middle = low + (high - low) / 2;
    use.context = middle * kStep;
    if (s.fits(use)) {
      fitting = use.context;
      low = middle + 1;
    } else {
      high = middle - 1;
    }
  }
  return fitting;
}

Remedy make_it_fit(const Case& c, const Sizing& s) {
  const ModelRunner& runner = s.runner;
  CacheUse smaller = s.use;
  smaller.key_type = smaller.value_type = runner.smaller_cache_type;
  const bool has_smaller = !runner.smaller_cache.empty() && s.model.cache_known &&
                           bytes_needed(s.model, smaller) < s.fit.needed_bytes;
  const auto with_context = [&](int context) {
    if (!runner.context_option.empty()) return strf("{} {}", runner.context_option, context);
    return runner.context_variable.empty() || s.model.own_context
               ? strf("a context of {}", context)
               : strf("{}={}", runner.context_variable, context);
  };
  Strings ways;
  const int context = longest_context(s, s.use);
  if (context > 0) ways.push_back(with_context(context));
  if (has_smaller && s.fits(smaller))
    ways.emplace_back(runner.smaller_cache);
  else if (const int both = has_smaller && context == 0 ? longest_context(s, smaller) : 0)
    ways.push_back(strf("{} and {}", with_context(both), runner.smaller_cache));
  std::string text = ways.empty() ? "Use a smaller model, or a smaller quantisation of this one."
                                  : strf("All of it fits with {}.", join(ways, ", or with "));
  CacheUse no_experts = s.use;
  no_experts.with_experts = false;
  if (ways.empty() && !runner.experts_on_cpu.empty() && s.fits(no_experts))
    text = strf("With {}, all but its experts fit, which is faster than leaving out whole layers.",
                runner.experts_on_cpu);
  if (s.room.is_free_memory && s.fit.needed_bytes + static_cast<uint64_t>(runner.spare_mebibytes) *
                                                        (1 << 20) * s.room.gpus <=
                                   s.room.total / 100 * static_cast<uint64_t>(runner.percent))
    text += " It would also fit if nothing else held the GPU's memory.";
  if (context > 0 && !runner.context_variable.empty() && !s.model.own_context &&
      c.build.kind != TargetKind::model)
    return set_variable(text, std::string(runner.context_variable), std::to_string(context));
  return steps(text);
}

std::vector<Evidence> size_evidence(const Case& c, const Sizing& s) {
  const std::string cache =
      s.fit.kv_bytes ? strf(" with a context of {}", s.fit.context) : " for its weights alone";
  return {{strf("it needs {}{}, and there is room for {}", byte_size(s.fit.needed_bytes), cache,
                byte_size(s.fit.available_bytes)),
           s.model.path},
          {strf("the {} {}{}", s.room.gpus > 1 ? "GPUs have" : "GPU has", byte_size(s.room.total),
                s.room.is_free_memory ? ", of which only what is free counts" : ""),
           c.gpu->memory_bytes.source, true}};
}

/// Where it is held to a number of layers, it does not shed those that do not fit.
bool overflows(const Case& c, const Sizing& s) {
  const auto held = c.build.serving.gpu_layers.value_or(-1);
  return s.fit.layers_on_gpu == 0 ||
         (held > 0 && std::min(static_cast<size_t>(held), s.fit.layers) > s.fit.layers_on_gpu);
}

Answer too_large(const Case& c) {
  const auto s = sizing_of(c);
  if (!s || !c.build.serving.unsized_by.empty() || !overflows(c, *s) ||
      s->fit.needed_bytes <= s->room.at_most)
    return unknown();
  Finding finding{.severity = s->model.asked_for ? Severity::error : Severity::warning,
                  .message = strf("{} does not fit in the GPU's memory", s->model.name),
                  .evidence = size_evidence(c, *s),
                  .remedy = make_it_fit(c, *s)};
  if (s->fit.layers_on_gpu > 0) {
    finding.message +=
        strf(": it is told to put more layers there than the {} that do", s->fit.layers_on_gpu);
    finding.remedy.text = "Leave the number of layers to it. " + finding.remedy.text;
  }
  if (const auto all = room_for(c, s->runner, true); all && all->gpus > s->room.gpus &&
                                                     !s->runner.more_gpus.empty() &&
                                                     s->fit.needed_bytes <= all->bytes) {
    finding.severity = Severity::warning;
    finding.message = s->model.name + " fits only when it is spread over the GPUs";
    finding.remedy = steps(strf("Use {}.", strf(fmt::runtime(s->runner.more_gpus), all->gpus)));
  }
  return holds(std::move(finding));
}

Answer partly_on_gpu(const Case& c) {
  if (!runner_of(c)) return inapplicable();
  const Model& model = *c.build.model;
  const auto not_known = [&](std::string what, std::vector<Evidence> evidence, std::string settle) {
    return model.asked_for ? lacking(std::move(what), std::move(evidence), std::move(settle))
                           : inapplicable();
  };
  const char* give_size =
      "Name it with its memory, as in --gpu '3060 12GB', or run gpuwhy on that machine.";
  const auto s = sizing_of(c);
  if (!s)
    return not_known("the size of the GPU's memory is unknown", {c.gpu_evidence()}, give_size);
  const ModelFit& fit = s->fit;
  if (const std::string& flag = c.build.serving.unsized_by;
      !flag.empty() && fit.needed_bytes > s->room.bytes)
    return not_known(
        strf("{} does not fit as it is, and gpuwhy does not know what {} saves", model.name, flag),
        size_evidence(c, *s), "Load it.");
  if (fit.needed_bytes > s->room.bytes && fit.needed_bytes <= s->room.at_most)
    return not_known(strf("{} fits only on the larger of the GPUs that have this name", model.name),
                     size_evidence(c, *s), give_size);
  if (overflows(c, *s)) return refuted();
  if (fit.layers_on_gpu < fit.layers)
    return holds(
        {.severity = Severity::warning,
         .message =
             strf("{} {} of the {} layers of {} fit on the GPU, and the rest will run on the CPU",
                  fit.kv_bytes && s->room.at_most == s->room.bytes ? "only" : "at most",
                  fit.layers_on_gpu, fit.layers, model.name),
         .evidence = size_evidence(c, *s),
         .remedy = make_it_fit(c, *s)});
  if (const int held = c.build.serving.gpu_layers.value_or(-1);
      held > 0 && std::cmp_less(held, fit.layers))
    return holds({.severity = Severity::warning,
                  .message = strf("it is told to put only {} of the {} layers of {} on the GPU",
                                  held, fit.layers, model.name),
                  .evidence = size_evidence(c, *s),
                  .remedy = steps("Leave the number of layers to it.")});
  if (!fit.kv_bytes)
    return not_known(
        strf("the weights of {} fit, but gpuwhy does not know how large a cache its architecture{} "
             "has",
             model.name, model.architecture.empty() ? "" : ", " + model.architecture + ","),
        size_evidence(c, *s), "Load it, or use a newer gpuwhy.");
  return c.host.described ? assumed() : refuted();
}

}  // namespace

Rules memory_rules() {
  return {
      {{Code::out_of_memory, Severity::warning,
        "The GPU and its software work, and the job does not fit in the GPU's free memory. It is "
        "an error for a model that `check` was asked about.",
        "Use a smaller batch, input or model, or a lower precision, and stop what else uses the "
        "GPU."},
       too_large},
      {{Code::partial_offload, Severity::warning,
        "Only some of the model's layers fit on the GPU. The rest run on the CPU, which sets the "
        "pace.",
        "Use a shorter context, a quantised cache or a smaller model."},
       partly_on_gpu,
       Duty::required},
  };
}

}  // namespace gpuwhy
