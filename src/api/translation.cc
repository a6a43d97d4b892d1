#include "api/translation.h"

#include <algorithm>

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
