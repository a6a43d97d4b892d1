// Ragged tensors packed into variants, as tf.map_fn does to put their rows into a TensorList. A
// packed row is lowered to the row itself, and a vector of packed rows to a list. If a tensor is
// only packed and unpacked again, a temporary node holds its parts, and ends up unused.
#include <algorithm>

#include "handlers/registry.h"
#include "ir/match.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/lists.h"
#include "tf_ops/flow_ops.h"

namespace tf2onnx {
namespace {

constexpr const char* kPacked = "RaggedTensorToVariant";

Value* Rows(Builder& b, Value* splits, Value* values) {
  Value* count = b.Sub(b.Op("Size", {splits}), 1);
  const LoopStart start = {count,
                           {ListReserve(b, values->dtype(), b.Scalar(DType::kInt64, 0), nullptr)}};
  return BuildLoop(b, start, [&](Builder& body, Value* i, const Values& now) {
    const auto bound = [&](Value* row) { return body.Gather(splits, body.Unsqueeze(row, {0})); };
    return LoopStep{
        {ListPush(body, now[0], body.Slice(values, bound(i), bound(body.Add(i, 1)), {0}))}};
  })[0];
}

Value* ToVariant(NodeContext& node) {
  const bool is_batched = node.attr<bool>("batched_input");
  const auto unpacks = [](const Use& use) { return use.node->op == "RaggedTensorFromVariant"; };
  if (std::ranges::all_of(node.source().output()->uses(), unpacks)) {
    return node.builder()
        .Raw(kPacked, node.inputs(), {}, {{DType::kVariant, Dims(is_batched)}})
        ->output();
  }
  if (node.input_count() != (is_batched ? 2 : 1)) {
    FailUnsupported(
        "rows that are ragged themselves must go straight to a RaggedTensorFromVariant");
  }
  return is_batched ? Rows(node.builder(), node.input_of_rank(0, 1), node.input(1)) : node.input(0);
}

Values FromVariant(NodeContext& node) {
  Builder& b = node.builder();
  Value* input = node.input(0);
  Values parts = {input};
  if (const Node* packed = MadeBy(input, kPacked)) {
    parts = packed->inputs();
  } else if (input->type.list) {
    const Values joined = ListConcat(b, input, nullptr);
    parts = {b.Cast(SplitsOf(b, joined[1]), node.output_dtype()), joined[0]};
  } else if (input->dtype() == DType::kVariant) {
    Fail(ErrorKind::kNotStatic, "its input must come from a ", kPacked);
  }
  if (std::ssize(parts) != node.output_count()) {
    FailUnsupported("a ragged rank other than the one that was packed is not supported");
  }
  return parts;
}

// The shape of a vector of packed rows is the list's length. Other lists are scalars in TensorFlow,
// and are refused.
Value* ShapeOfVariant(NodeContext& node) {
  Builder& b = node.builder();
  const bool is_vector =
      node.input(0)->type.list &&
      IsOneOf(OriginOf(node.source().input(0))->producer()->op, {kPacked, "TensorListStack"});
  if (!is_vector) FailUnsupported("it can't take this variant");
  return b.Cast(b.Unsqueeze(ListLength(b, node.input(0)), {0}), node.output_dtype());
}

}  // namespace

void RegisterRaggedVariants(Registry& registry) {
  registry.Add("RaggedTensorToVariant", ToVariant, Operands::kLists);
  registry.Add("RaggedTensorFromVariant", FromVariant, Operands::kLists);
  registry.Add("Shape", ShapeOfVariant, Operands::kLists);
  registry.Limit({"RaggedTensorToVariant", "RaggedTensorFromVariant"},
                 "for tf.map_fn with one ragged axis, or from the one straight to the other");
}

}  // namespace tf2onnx
