#include "api/translation.h"

#include "ir/verifier.h"
#include "onnx_ops/builder.h"
#include "optimizer/optimizer.h"

namespace tf2onnx {

Translation Translate(const Interface& interface, int opset) {
  Translation translation;
  translation.opset = opset;
  const Log log([&](Log::Level level, const std::string& text) {
    translation.messages.emplace_back(level, text);
  });
  translation.lowered = Lower(interface, opset, log);
  if (!translation.lowered.problems.empty()) return translation;
  Graph& graph = *translation.lowered.graph;
  Verify(graph);
  log.Detail("after lowering: ", graph.nodes().size(), " nodes and constants");
  Optimize(graph, log);
  translation.obstacles = Legalize(graph, opset, log);
  return translation;
}

std::optional<Translation> TranslateAtLowest(const Interface& interface, int opset) {
  for (; opset <= kNewestOpset; ++opset) {
    Translation translation = Translate(interface, opset);
    if (translation.ok()) return translation;
  }
  return std::nullopt;
}

}  // namespace tf2onnx
