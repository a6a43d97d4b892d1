// TensorFlow rewrites a graph before it runs it, and some of its rewrites change results:
// - It fuses hard swish and Gelu where their constants are merely near the right ones.
// - It takes Maximum(x, x * c) for a LeakyRelu, even if c is above 1 or has more axes than x.
// - It takes an addend of a product for a bias, and drops the axes that it would add.
// - It adds a bias to a later constant instead, whose shape may not take it.
// - It moves a monotonic function past a Max or an ArgMax.
// - It multiplies by 1 / c instead of dividing by c, so that Floor(41 / 41) is 0.
// - It fuses Mish into a kernel that loses the digits of small results.
// - It merges a Pad into a convolution, and forgets what it adds to the batch and the channels.
// - It reorders sums and products, which may then overflow or cancel.
// It leaves a node alone that is marked as one to keep. So all arithmetic is marked, except the
// layers with their bias and activation, whose fusion is exact and matters for speed.
#include <algorithm>
#include <cmath>

#include "ir/axes.h"
#include "ir/match.h"
#include "ir/traversal.h"
#include "legalize/tensorflow/legalize.h"
#include "onnx_ops/op_traits.h"

namespace tf2onnx {
namespace {

bool IsEmittedAs(const Node& node, std::initializer_list<std::string_view> ops) {
  return IsOneOf(EmittedOp(node).value_or(""), ops);
}

bool IsFusableLayer(const Node& node) {
  return IsEmittedAs(node, {"Conv2D", "Conv3D", "DepthwiseConv2dNative", "MatMul"});
}

bool IsAddedOrMultiplied(const Value* value) {
  return std::ranges::any_of(
      value->uses(), [](const Use& use) { return IsEmittedAs(*use.node, {"AddV2", "Mul"}); });
}

// TensorFlow fuses the sum of a convolution and a tensor of the same shape into one kernel.
bool IsResidualSum(const Node& node) {
  return IsEmittedAs(node, {"AddV2"}) && node.input(0)->has_rank() && node.input(1)->has_rank() &&
         SameDims(node.input(0)->dims(), node.input(1)->dims()) &&
         std::ranges::any_of(node.inputs(),
                             [](const Value* x) { return EmittedAs(x, "BiasAdd"); }) &&
         std::ranges::all_of(node.output()->uses(),
                             [](const Use& use) { return IsEmittedAs(*use.node, {"Relu"}); });
}

bool NeedsKeeping(const Node& node) {
  if (IsEmittedAs(node, {"Neg", "Sign"})) return true;
  if (node.output_count() != 1 || !IsFloat(node.output()->dtype())) return false;
  if (IsFusableLayer(node)) return IsAddedOrMultiplied(node.output());
  if (IsEmittedAs(node, {"BiasAdd"})) {
    return std::ranges::any_of(node.output()->uses(), [](const Use& use) {
      return IsEmittedAs(*use.node, {"AddV2"}) && !IsResidualSum(*use.node);
    });
  }
  return !IsResidualSum(node) &&
         !IsEmittedAs(node, {"BroadcastTo", "ConcatV2", "GatherV2", "If", "Pad", "PadV2", "Reshape",
                             "Squeeze", "StatelessIf", "StatelessWhile", "StridedSlice",
                             "TensorListStack", "Tile", "Transpose", "While"});
}

bool HasExactInverse(const Value* divisor) {
  int exponent = 0;
  return std::abs(std::frexp(ConstantScalar(divisor).value_or(0), &exponent)) == 0.5;
}

bool MayPadBatchOrChannels(const Node* pad) {
  if (pad == nullptr) return false;
  const std::optional<Ints> pairs = ConstantInts(pad->input(1));
  return !pairs || Pick(*pairs, {0, 1, std::ssize(*pairs) - 2, std::ssize(*pairs) - 1}) != Ints(4);
}

// Whether a rewrite that ignores the mark could match this input. A marked Identity then hides it.
bool NeedsHiding(const Node& node, int64_t input) {
  // Any divisor may become a constant, as TensorFlow folds shapes.
  if (IsEmittedAs(node, {"RealDiv"})) return input == 1 && !HasExactInverse(node.input(1));
  if (IsFusableLayer(node))
    return input == 0 && MayPadBatchOrChannels(EmittedAs(node.input(0), "Pad"));
  if (IsEmittedAs(node, {"Tanh"})) return EmittedAs(node.input(0), "Softplus") != nullptr;
  if (!IsEmittedAs(node, {"Maximum"})) return false;
  const Node* product = EmittedAs(node.input(input), "Mul");
  return product != nullptr && IsFloat(node.output()->dtype());
}

}  // namespace

bool ShieldFromTensorFlow(Graph& graph) {
  Builder b(graph);
  // Nodes that depend only on constants stay unmarked, so that TensorFlow can still fold them.
  ValueSet constants;
  const auto is_constant = [&](const Value* x) { return constants.contains(x); };
  bool changed = false;
  for (Node& node : graph.nodes()) {
    if (std::ranges::all_of(node.inputs(), is_constant) && !IsRandom(node.op)) {
      for (const Value* output : node.outputs()) constants.insert(output);
      continue;
    }
    b.InsertBefore(&node);
    b.SetOrigin(node.name);
    for (int64_t i = 0; i < std::ssize(node.inputs()); ++i) {
      Value* x = node.input(i);
      if (!NeedsHiding(node, i)) continue;
      node.SetInput(i, Emit(b, "Identity", {x}, x->type, {{kKeptAttribute, true}}));
      changed = true;
    }
    if (!NeedsKeeping(node)) continue;
    node.attributes.Set(kKeptAttribute, true);
    changed = true;
  }
  return changed;
}

}  // namespace tf2onnx
