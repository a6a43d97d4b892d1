#include <algorithm>
#include <array>

#include "ir/axes.h"
#include "ir/match.h"
#include "legalize/onnx/kernels.h"
#include "legalize/onnx/rules.h"

namespace tf2onnx {
namespace {

Value* Flat(Builder& b, Value* x) { return b.Reshape(x, Ints{-1}); }

// For an op that only moves elements: runs it on their int32 positions, then gathers the elements.
Value* MoveByPosition(Builder& b, const Node& node) {
  Value* x = node.input(0);
  Value* elements = Flat(b, x);
  Value* count = b.Op("Size", {x});
  Values inputs = node.inputs();
  inputs[0] = b.Reshape(b.Cast(b.Iota(count), DType::kInt32), b.ShapeOf(x));
  if (node.op == "Pad") {
    Value* fill = node.optional_input(2);
    if (fill == nullptr) fill = b.Constant(Tensor::FromStrings({}, {""}));
    elements = b.Concat({elements, Flat(b, fill)});
    inputs = {inputs[0], inputs[1], b.Cast(count, DType::kInt32)};
  }
  return b.Gather(elements, b.Op(node.op, inputs, node.attributes));
}

// Whether each index selects several elements. For strings, ONNX Runtime then copies only the
// first.
bool GathersBlocks(const Node& node) {
  const Value* x = node.input(0);
  const auto axis = node.attributes.GetOr<int64_t>("axis", 0);
  if (!x->has_rank()) return axis != -1;
  return !std::all_of(x->dims().begin() + NormalizeAxis(axis, x->rank()) + 1, x->dims().end(),
                      [](const Dim& dim) { return dim.Is(1); });
}

struct Ranking {
  Value* distinct;
  // Where each element is among `distinct`, which is sorted.
  Value* places;
};

Ranking Ranked(Builder& b, Value* vector) {
  const Values unique = b.MultiOp("Unique", {vector}, {}, 3);
  return {unique[0], unique[2]};
}

Value* EqualStrings(Builder& b, Value* x, Value* y) {
  Value* places = Ranked(b, b.Concat({Flat(b, x), Flat(b, y)})).places;
  Value* border = b.ShapeOf(Flat(b, x));
  return b.Equal(b.Reshape(b.Slice(places, b.Vector({0}), border, {0}), b.ShapeOf(x)),
                 b.Reshape(b.Slice(places, border, b.ShapeOf(places), {0}), b.ShapeOf(y)));
}

Value* MaxPoolByRank(Builder& b, const Node& node) {
  Value* x = node.input(0);
  const auto [distinct, places] = Ranked(b, Flat(b, x));
  Value* image = b.Reshape(b.Cast(places, DType::kInt32), b.ShapeOf(x));
  return b.Gather(distinct, b.Op("MaxPool", {image}, node.attributes));
}

// Splits both int32 operands into bytes, and adds up their ConvIntegers as in long multiplication.
// The result wraps as int32 does.
Value* ConvByBytes(Builder& b, const Node& node) {
  constexpr std::array<int64_t, 4> kPlaces = {1, 1 << 8, 1 << 16, 1 << 24};
  const auto byte = [&](int64_t input, size_t place) {
    return b.Cast(b.Div(b.Cast(node.input(input), DType::kUInt32), kPlaces[place]), DType::kUInt8);
  };
  Value* sum = b.Scalar(DType::kInt32, 0);
  for (size_t i = 0; i < kPlaces.size(); ++i) {
    Value* digits = byte(0, i);
    for (size_t j = 0; i + j < kPlaces.size(); ++j) {
      Value* product = b.Op("ConvInteger", {digits, byte(1, j)}, node.attributes);
      sum = b.Add(sum, b.Mul(product, kPlaces[i + j]));
    }
  }
  Value* bias = node.optional_input(2);
  return bias != nullptr ? b.Add(sum, b.Unsqueeze(bias, Iota(1, node.output()->rank() - 1))) : sum;
}

}  // namespace

Value* ComputeInFloat64(Builder& builder, const Node& node, const Target& target) {
  const Value* x = node.optional_input(0);
  if (x == nullptr || x->dtype() != DType::kFloat64 || node.output_count() != 1 ||
      HasKernel(node.op, target, DType::kFloat64)) {
    return nullptr;
  }
  if (node.op == "NonZero") return builder.Op(node.op, {builder.Cast(node.input(0), DType::kBool)});
  // float32 is precise enough for random draws, once LogSoftmax has removed the scores' offset.
  if (node.op == "Multinomial") {
    Value* scores = builder.Op("LogSoftmax", {node.input(0)}, {{"axis", 1}});
    return builder.Op(node.op, {builder.Cast(scores, DType::kFloat32)}, node.attributes);
  }
  Value* function = Float64Function(builder, node);
  return function != nullptr ? function : Float64Window(builder, node);
}

Value* AvoidMissingType(Builder& builder, const Node& node, const Target& target) {
  const Value* x = node.optional_input(0);
  if (x == nullptr || node.output_count() != 1) return nullptr;
  const DType dtype = x->dtype();
  if (dtype == DType::kString) {
    if (node.op == "Add") return builder.Op("StringConcat", node.inputs());
    if (node.op == "Equal" && !HasKernel("Equal", target, dtype)) {
      return EqualStrings(builder, node.input(0), node.input(1));
    }
    if (node.op == "Pad" || (node.op == "Gather" && GathersBlocks(node))) {
      return MoveByPosition(builder, node);
    }
  }
  if (IsOneOf(node.op, {"DepthToSpace", "SpaceToDepth"}) && !HoldsExactly(DType::kFloat64, dtype)) {
    return MoveByPosition(builder, node);
  }
  const bool picks_nearest =
      node.op == "Resize" && node.attributes.Get<std::string>("mode") == "nearest";
  if (picks_nearest && !HoldsExactly(DType::kFloat32, dtype) && dtype != DType::kInt32) {
    return MoveByPosition(builder, node);
  }
  if (node.op == "MaxPool" && dtype == DType::kInt64) return MaxPoolByRank(builder, node);
  if (node.op == "Conv" && dtype == DType::kInt32) return ConvByBytes(builder, node);
  return nullptr;
}

}  // namespace tf2onnx
