// Ragged tensors packed into variants. ONNX has no such value, so a packed tensor is a node of our
// own that only holds the parts, and that nothing reads once they have been taken out again.
#include <algorithm>

#include "handlers/registry.h"
#include "ir/match.h"

namespace tf2onnx {
namespace {

constexpr const char* kPacked = "RaggedTensorToVariant";

Value* ToVariant(NodeContext& node) {
  const auto unpacks = [](const Use& use) { return use.node->op == "RaggedTensorFromVariant"; };
  if (std::ranges::none_of(node.source().output()->uses(), unpacks)) {
    FailUnsupported("its result must go straight to a RaggedTensorFromVariant");
  }
  const Type type = {DType::kVariant, Dims(node.attr<bool>("batched_input") ? 1 : 0)};
  return node.builder().Raw(kPacked, node.inputs(), {}, {type})->output();
}

Values FromVariant(NodeContext& node) {
  const Node* packed = MadeBy(node.input(0), kPacked);
  if (packed == nullptr) FailUnsupported("its input must come straight from a ", kPacked);
  if (std::ssize(packed->inputs()) != node.output_count()) {
    FailUnsupported("a ragged rank other than the one that was packed is not supported");
  }
  return packed->inputs();
}

}  // namespace

void RegisterRaggedVariants(Registry& registry) {
  registry.Add("RaggedTensorToVariant", ToVariant, Operands::kLists);
  registry.Add("RaggedTensorFromVariant", FromVariant, Operands::kLists);
  registry.Limit({"RaggedTensorToVariant", "RaggedTensorFromVariant"},
                 "only from the one straight to the other");
}

}  // namespace tf2onnx
