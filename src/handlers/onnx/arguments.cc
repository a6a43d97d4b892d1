#include "handlers/onnx/arguments.h"

#include "loader/onnx/onnx_model.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {

int64_t SourceOpset(const NodeContext& node) { return node.attr<int64_t>(kSourceOpset); }

Value* IntsArgument(const NodeContext& node, std::string_view attribute, int64_t index) {
  Builder& b = node.builder();
  if (node.has_attr(attribute)) return b.Vector(node.attr<Ints>(attribute));
  Value* given = node.optional_input(index);
  return given != nullptr ? b.Int64(AsVector(b, given)) : nullptr;
}

}  // namespace tf2onnx
