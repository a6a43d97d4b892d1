// Rewrites of nodes that the operator matrix of TensorRT's parser does not list.
#include <algorithm>

#include "ir/match.h"
#include "legalize/onnx/other_runtimes.h"
#include "onnx_ops/integer_bounds.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/quantization.h"
#include "onnx_ops/rewrite.h"

namespace tf2onnx {
namespace {

// Gives a pool over one axis a second axis of size 1.
Value* PoolOverTwoAxes(Builder& b, const Node& pool) {
  Attributes attributes = pool.attributes;
  if (attributes.Get<Ints>("kernel_shape").size() != 1) return nullptr;
  for (const char* name : {"dilations", "kernel_shape", "strides"}) {
    if (const Ints* sizes = attributes.GetIf<Ints>(name))
      attributes.Set(name, Ints{1, sizes->at(0)});
  }
  if (const Ints* pads = attributes.GetIf<Ints>("pads"))
    attributes.Set("pads", Ints{0, pads->at(0), 0, pads->at(1)});
  return b.Squeeze(b.Op(pool.op, {b.Unsqueeze(pool.input(0), {2})}, attributes), {2});
}

bool PicksElements(const Node& node) { return MovesElements(node.op) || node.op == "Gather"; }

// Computes in float32 a value that is int8, or was widened from it. Null if it has another source.
Value* Int8AsFloats(Builder& b, Value* x, int steps_left = 8) {
  if (x->constant() != nullptr) return CastKeepingWeightsNarrow(b, x, DType::kFloat32);
  const Node* node = steps_left > 0 ? x->producer() : nullptr;
  if (node == nullptr) return nullptr;
  if (PicksElements(*node)) {
    Values inputs = node->inputs();
    inputs[0] = Int8AsFloats(b, inputs[0], steps_left - 1);
    return inputs[0] != nullptr ? b.Op(node->op, inputs, node->attributes) : nullptr;
  }
  if (node->op != "Cast" && (node->op != "Dequantize" || !OnlyWidens(*node))) return nullptr;
  Value* source = node->input(0);
  if (source->dtype() == DType::kInt8) return Int8AsFloats(b, source, steps_left - 1);
  // Floats were clipped before the Cast, which only truncates them.
  const bool truncates = x->dtype() == DType::kInt8 && IsFloat(source->dtype());
  return truncates ? b.Cast(b.Cast(source, DType::kInt32), DType::kFloat32) : nullptr;
}

bool EndsAsFloat32(const Value* x, int steps_left = 4) {
  return std::ranges::all_of(x->uses(), [&](const Use& use) {
    if (use.node->op == "Cast") return use.node->output()->dtype() == DType::kFloat32;
    return steps_left > 0 && use.index == 0 && PicksElements(*use.node) &&
           EndsAsFloat32(use.node->output(), steps_left - 1);
  });
}

Values ProductOfFloats(Builder& b, const Node& product) {
  if (!IsOneOf(product.op, {"Einsum", "MatMul"}) || product.output()->dtype() != DType::kInt32 ||
      !EndsAsFloat32(product.output()))
    return {};
  Values inputs = product.inputs();
  for (Value*& input : inputs) input = Int8AsFloats(b, input);
  if (std::ranges::count(inputs, nullptr) > 0) return {};
  return {b.Cast(b.Op(product.op, inputs, product.attributes), DType::kInt32)};
}

Values CastOfFloats(Builder& b, const Node& cast) {
  const bool widens = cast.op == "Cast" && cast.input(0)->dtype() == DType::kInt8;
  Value* floats = widens ? Int8AsFloats(b, cast.input(0)) : nullptr;
  return OneOrNone(floats != nullptr ? b.Cast(floats, cast.output()->dtype()) : nullptr);
}

}  // namespace

bool ComputeInt8InFloat32(Graph& graph) {
  const bool had_products = RewriteNodes(graph, ProductOfFloats);
  return RewriteNodes(graph, CastOfFloats) || had_products;
}

Values RewriteForTensorRt(Builder& b, Node& node) {
  Value* x = node.optional_input(0);
  if (IsOneOf(node.op, {"AveragePool", "MaxPool"})) return OneOrNone(PoolOverTwoAxes(b, node));
  if (node.op == "NonZero" && !IsFloat(x->dtype()))
    return {b.Op(node.op, {b.Cast(x, DType::kFloat32)})};
  // Such as the positions that a mask gives. float32 counts exactly up to 2^24.
  if (node.op == "CumSum" && IsInteger(x->dtype()) && LargestMagnitude(x) <= 1)
    return {b.Cast(b.Op(node.op, {b.Cast(x, DType::kFloat32), node.input(1)}, node.attributes),
                   x->dtype())};
  return {};
}

bool AvoidInnerUInt8(Graph& graph) {
  return RewriteNodes(graph, [](Builder& b, Node& node) {
    const Node* narrowing = node.op == "Cast" ? MadeBy(node.input(0), "Cast") : nullptr;
    if (narrowing == nullptr || node.input(0)->dtype() != DType::kUInt8) return Values{};
    Value* x = narrowing->input(0);
    // Floats were clipped before the first Cast.
    Value* levels = IsInteger(x->dtype()) ? b.Binary("Mod", x, 256) : b.Cast(x, DType::kInt32);
    return Values{b.Cast(levels, node.output()->dtype())};
  });
}

}  // namespace tf2onnx
