#include "handlers/extensions.h"

#include "ir/regions.h"

namespace tf2onnx {

void RequireExtensions(const NodeContext& node, std::string_view why) {
  if (!node.target().has_extensions) FailUnsupported(why);
}

Values ExtensionOp(Builder& b, std::string_view op, const Values& inputs, Attributes attributes,
                   const std::vector<Type>& types) {
  return b.Raw(CustomOpName(kExtensionsDomain, op), inputs, std::move(attributes), types)
      ->outputs();
}

bool UsesExtensions(const Graph& graph) {
  return HasNode(graph, [](const Node& node) {
    const auto custom = SplitCustomOp(node.op);
    return custom && custom->first == kExtensionsDomain;
  });
}

}  // namespace tf2onnx
