#include "pipeline/translation.h"

#include <algorithm>

#include "ir/printer.h"
#include "ir/verifier.h"
#include "legalize/float16/half_precision.h"
#include "onnx_ops/builder.h"
#include "onnx_ops/contradictions.h"
#include "optimizer/optimizer.h"

namespace tf2onnx {

Translation Translate(const Interface& interface, int opset, const TranslationSettings& settings) {
  Translation translation;
  translation.opset = opset;
  const Log log([&](Log::Level level, const std::string& text) {
    translation.messages.emplace_back(level, text);
  });
  translation.lowered = Lower(interface, opset, log, {}, settings.custom_ops);
  std::vector<Problem>& problems = translation.lowered.problems;
  if (std::ranges::all_of(problems, IsAboutOpset)) {
    for (const auto& [node, error] : std::exchange(problems, {})) {
      translation.obstacles.push_back({node->name, error.what()});
    }
  }
  std::erase_if(problems, IsAboutOpset);
  if (!translation.ok()) return translation;
  Graph& graph = *translation.lowered.graph;
  Verify(graph);
  const auto reached = [&](std::string_view stage) {
    log.Detail("after ", stage, ": ", graph.nodes().size(), " nodes and constants");
    if (settings.keep_stages) translation.stages.emplace_back(stage, ToString(graph));
  };
  reached("lowering");
  RunPasses(graph, OptimizerPasses(opset, log), settings.optimize, reached);
  translation.obstacles = Legalize(graph, opset, log, settings.allow_float32);
  reached("legalizing");
  if (settings.fp16 && translation.ok()) {
    UseHalfPrecision(graph, opset, log);
    reached("fp16");
  }
  return translation;
}

void RequireConsistentShapes(const std::string& path, const Interface& interface,
                             const TranslationSettings& settings) {
  const Lowered lowered = Lower(interface, kNewestOpset, Log(), {}, settings.custom_ops);
  try {
    if (!lowered.problems.empty()) return;
    FailOnContradiction(*lowered.graph);
    // What a loop carries may get its sizes only from the passes.
    RunPasses(*lowered.graph, OptimizerPasses(kNewestOpset, Log()), true, [](std::string_view) {});
    FailOnContradiction(*lowered.graph);
  } catch (const Error& error) {
    Fail(error.kind(), path,
         " can't be converted.\nA node does not fit the shapes that others demand:\n  ",
         error.what());
  }
}

std::optional<Translation> TranslateAtLowest(const Interface& interface, int opset,
                                             const TranslationSettings& settings) {
  for (; opset <= kNewestOpset; ++opset) {
    Translation translation = Translate(interface, opset, settings);
    if (translation.ok()) return translation;
  }
  return std::nullopt;
}

}  // namespace tf2onnx
