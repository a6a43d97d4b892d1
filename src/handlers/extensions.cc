#include "handlers/extensions.h"

#include "ir/regions.h"
#include "onnx_ops/rewrite.h"

namespace tf2onnx {

bool HasExtensions(const NodeContext& node) {
  return node.target().runtime == Runtime::kOnnxRuntime && node.HasDomain(kExtensionsDomain);
}

void RequireExtensions(const NodeContext& node, std::string_view why) {
  if (!HasExtensions(node)) FailUnsupported(why);
}

Values ExtensionOp(Builder& b, std::string_view op, const Values& inputs, Attributes attributes,
                   const std::vector<Type>& types) {
  return b.Raw(CustomOpName(kExtensionsDomain, op), inputs, std::move(attributes), types)
      ->outputs();
}

void ConcatenateWithExtensions(Graph& graph) {
  const auto rule = [](Builder& b, Node& node) -> Values {
    if (node.op != "StringConcat") return {};
    // Theirs does not broadcast.
    Value* left = b.Expand(node.input(0), b.ShapeOf(node.input(1)));
    Value* right = b.Expand(node.input(1), b.ShapeOf(left));
    return ExtensionOp(b, "StringConcat", {left, right}, {}, {node.output()->type});
  };
  ForEachGraph(graph, [&](Graph& each) { RewriteNodes(each, rule); });
}

bool UsesExtensions(const Graph& graph) {
  return HasNode(graph, [](const Node& node) {
    const auto custom = SplitCustomOp(node.op);
    return custom && custom->first == kExtensionsDomain;
  });
}

}  // namespace tf2onnx
