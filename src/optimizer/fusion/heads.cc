#include "optimizer/fusion/heads.h"

#include "ir/pattern.h"
#include "onnx_ops/infer.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/rewrite.h"
#include "onnx_ops/simplify.h"

namespace tf2onnx {
namespace {

// Returns the joined value that `split` is a Reshape of, or null.
Value* BeforeSplitting(const Value* split, const Dims& joined) {
  const Node* reshape = MadeBy(split, "Reshape");
  Value* x = reshape != nullptr ? reshape->input(0) : nullptr;
  return x != nullptr && x->has_rank() && SameDims(x->dims(), joined) ? x : nullptr;
}

void InferSizesAgain(Node& node) {
  if (node.output_count() != 1 || node.optional_input(0) == nullptr) return;
  Value* y = node.output();
  const Shape before = y->type.shape;
  if (IsOneOf(node.op,
              {"Attention", "LayerNormalization", "RMSNormalization", "RotaryEmbedding"})) {
    y->type.shape = node.input(0)->dims();
    y->type.shape->back() = Dim();
  } else if (IsElementwise(node.op) || IsReshaping(node.op) ||
             IsOneOf(node.op, {"MatMul", "Shape", "Softmax", "Tile", "Transpose"})) {
    InferTypes(node);
  }
  y->type.shape = Merge(before, y->type.shape);
  if (node.op == "Shape" && y->elements)
    y->elements = Merge(y->elements, node.input(0)->type.shape);
}

}  // namespace

bool HasSplitHeads(const Value* x) {
  const auto is_fixed = [](const Dim& size) { return size.is_static() && size.value() > 0; };
  return x->has_rank() && x->rank() == 4 && is_fixed(x->dim(2)) && is_fixed(x->dim(3));
}

Value* WithHeadsJoined(Builder& b, Value* split) {
  using namespace pattern;
  const Dims dims = {split->dim(0), split->dim(1), split->dim(2) * split->dim(3)};
  if (Value* joined = BeforeSplitting(split, dims)) return joined;
  // Keras adds the bias after it has split the heads.
  Value* product = nullptr;
  Value* bias = nullptr;
  if (OpWithConstant("Add", Any(product), bias)(split) &&
      SameDims(bias->dims(), {split->dim(2), split->dim(3)})) {
    if (Value* joined = BeforeSplitting(product, dims))
      return b.Add(joined, b.Reshape(bias, Ints{dims[2].value()}));
  }
  return b.Refine(b.Op("Reshape", {split, b.Vector({0, 0, dims[2].value()})}), dims);
}

Value* WithHeadsSplit(Builder& b, Value* joined, int64_t heads) {
  const int64_t size = joined->dim(2).value() / heads;
  return b.Refine(b.Op("Reshape", {joined, b.Vector({0, 0, heads, size})}),
                  Dims{joined->dim(0), joined->dim(1), heads, size});
}

bool FuseAndTidy(Graph& graph, std::string_view pass, const Log& log, const Fusion& fusion) {
  if (!FuseNodes(graph, pass, log, fusion)) return false;
  for (Node& node : graph.nodes()) InferSizesAgain(node);
  RewriteNodes(graph, [](Builder& b, const Node& node) {
    return OneOrNone(IsOneOf(node.op, {"Reshape", "Transpose"}) ? Simplify(b, node) : nullptr);
  });
  return true;
}

}  // namespace tf2onnx
