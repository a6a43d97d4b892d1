#include "legalize/tflite/integer_ops.h"

#include <algorithm>
#include <cmath>

#include "ir/match.h"
#include "legalize/spelling/spelling.h"

namespace tf2onnx {
namespace {

bool IsWithin(double ratio, double least, double end) { return ratio >= least && ratio < end; }
double ScaleOf(const Value* levels) { return GridOf(levels)->scale; }

// XNNPACK lacks some integer kernels, and TFLite's own take several times as long as XNNPACK's
// float ones. That matters from this many elements on.
bool IsWorthDelegating(const Value* x) {
  constexpr int64_t kFewestElements = 1 << 14;
  const Dim count = ElementCount(x->dims());
  return !count.is_static() || count.value() >= kFewestElements;
}
bool IsFasterInFloats(const IntegerCall& call) {
  return !call.avoids_floats && IsWorthDelegating(call.node.output());
}

// Rounds a constant operand. Null if that moves an element by more than `tolerance`.
Value* RoundedOperand(const IntegerCall& call, const Value* operand, double least_scale,
                      double tolerance) {
  const std::optional<std::vector<double>> reals = RealsOf(operand);
  if (!reals || reals->empty()) return nullptr;
  const auto [least, most] = std::ranges::minmax(*reals);
  const double low = std::min(least, 0.0);
  const double scale = std::max((std::max(most, 0.0) - low) / UINT8_MAX, least_scale);
  if (!IsUsableScale(scale)) return nullptr;
  const Grid grid = {static_cast<float>(scale), INT8_MIN + std::llround(-low / scale)};
  const auto is_near = [&](double x) {
    return std::abs(grid.Real(grid.Level(x)) - x) <= tolerance;
  };
  if (!std::ranges::all_of(*reals, is_near)) return nullptr;
  return ConstantOnGrid(call.b, *reals, *StaticSizes(operand->type.shape), grid, call.dtype);
}

// The limits on the scales are XNNPACK's, and TFLite's own kernels are exact within them.
Value* Arithmetic(const IntegerCall& call) {
  constexpr double kRoundingShare = 0.45;
  const bool multiplies = call.op() == "Mul";
  const double step = call.grid.scale;
  Values operands = {call.Operand(0), call.Operand(1)};
  if (operands[0] == nullptr && operands[1] == nullptr) return nullptr;
  for (const int i : {0, 1}) {
    if (operands[i] != nullptr) continue;
    const Grid other = *GridOf(operands[1 - i]);
    const double gain = multiplies ? std::max(-other.lowest(), other.highest()) : 1;
    operands[i] = RoundedOperand(call, call.node.input(i), multiplies ? 0 : step * 0x1p-9,
                                 kRoundingShare * step / gain);
    if (operands[i] == nullptr) return nullptr;
  }
  const double first = ScaleOf(operands[0]);
  const double second = ScaleOf(operands[1]);
  const bool fits = multiplies ? IsWithin(first * second / step, 0x1.01p-16, 255)
                               : IsWithin(first / step, 0x1.01p-10, 255) &&
                                     IsWithin(second / step, 0x1.01p-10, 255);
  return fits && call.node.output()->rank() <= 5 ? call.Same(operands) : nullptr;
}

// Only the kernel of int8 exists. XNNPACK takes it if the right operand has a zero point of 0.
Value* BatchProduct(const IntegerCall& call) {
  const IntegerCall with_sign = {call.b, call.node, call.grid, DType::kInt8};
  const Values operands = {with_sign.Operand(0), with_sign.Operand(1)};
  if (operands[0] == nullptr || operands[1] == nullptr) return nullptr;
  if (GridOf(operands[1])->zero != 0 && IsFasterInFloats(call)) return nullptr;
  const double ratio = ScaleOf(operands[0]) * ScaleOf(operands[1]) / call.grid.scale;
  return IsWithin(ratio, 0x1p-31, 1) ? with_sign.Same(operands) : nullptr;
}

Value* OnFixedGrid(const IntegerCall& call, Value* x, const Grid& fixed) {
  const Grid& grid = call.grid;
  // For a finer grid the kernel's own rounding counts, and so does that of the multiplier with
  // which XNNPACK changes the grid, which has 8 bits after the point.
  const double ratio = fixed.scale / grid.scale;
  const double error = ratio / 2 + std::abs(std::remainder(256 * ratio, 1)) / ratio;
  if ((ratio > 1 && error >= 1) || !IsWithin(ScaleOf(x), 1e-6, 16)) return nullptr;
  Value* levels = call.As(call.op(), {x}, x, fixed);
  Value* result = Requantized(call.b, levels, grid);
  const double slack = grid.scale / 2;
  if (result != nullptr && result != levels && ratio <= 1 &&
      grid.lowest() <= fixed.lowest() + slack && grid.highest() >= fixed.highest() - slack) {
    result->producer()->input(0)->producer()->attributes.Set(kOnlyCoarsens, true);
  }
  return result;
}

// Skips the bounds that the rule for Sigmoid puts on floats.
Value* Logistic(const IntegerCall& call) {
  constexpr double kSaturated = 32;
  Value* x = call.node.input(0);
  for (const auto& [op, sign] : {std::pair("Minimum", 1), {"Maximum", -1}}) {
    const Node* bound = EmittedAs(x, op);
    if (bound != nullptr && bound->input(1)->rank() == 0 &&
        sign * RealOf(bound->input(1)).value_or(0) >= kSaturated)
      x = bound->input(0);
  }
  Value* levels = LevelsBelow(x);
  if (levels == nullptr) return nullptr;
  return OnFixedGrid(call, InSign(call.b, levels, call.dtype), *FixedGridOf(call.node));
}

// For a kernel that rounds to the grid of its input, which is good enough for a coarser one.
Value* OnSameGrid(const IntegerCall& call, const Values& inputs) {
  const Grid own = *GridOf(inputs[0]);
  if (own.scale > call.grid.scale) return nullptr;
  return Requantized(call.b, call.As(call.op(), inputs, inputs[0], own), call.grid);
}

// The pool's kernel can't change the grid, and XNNPACK lacks it. A mean or a filter of ones will
// do.
Value* AveragePool(const IntegerCall& call, Value* x) {
  constexpr int64_t kLargestFilter = 64;
  Builder& b = call.b;
  const Attributes& attributes = call.node.attributes;
  const Ints& window = attributes.Get<Ints>("ksize");
  const double ratio = ScaleOf(x) / call.grid.scale;
  if ((GridOf(x) == call.grid && !IsWorthDelegating(x)) ||
      attributes.Get<std::string>("padding") != "VALID" || !IsWithin(ratio, 0x1p-8, 0x1p7)) {
    return OnSameGrid(call, {x});
  }
  const Type type = {x->dtype(), call.node.output()->type.shape};
  if (x->dim(1).Is(window[1]) && x->dim(2).Is(window[2])) {
    Value* axes = b.Constant(Tensor::FromInts(DType::kInt32, {2}, {1, 2}));
    return OnGrid(b, Emit(b, "Mean", {x, axes}, type, {{"keep_dims", true}}), call.grid);
  }
  const int64_t area = window[1] * window[2];
  if (!x->dim(3).is_static() || area > kLargestFilter) return OnSameGrid(call, {x});
  const int64_t channels = x->dim(3).value();
  const Grid share = {1 / static_cast<float>(area), 0};
  const auto filled = [&](DType dtype, int64_t number, const Ints& shape) {
    return b.Constant(Tensor::Splat(Tensor::FromInts(dtype, {}, {number}), shape));
  };
  Value* ones = filled(x->dtype(), 1 + OffsetOf(x->dtype()), {1, window[1], window[2], channels});
  const Values inputs = {
      x, OnGrid(b, ones, share),
      WithScales(b, filled(DType::kInt32, 0, {channels}), {ScaleOf(x) * share.scale}, {0})};
  const Attributes settings = {{"strides", attributes.Get<Ints>("strides")},
                               {"dilations", Ints(4, 1)},
                               {"padding", std::string("VALID")},
                               {"multiplier", int64_t{1}}};
  return OnGrid(b, Emit(b, "DepthwiseConv2dNative", inputs, type, settings), call.grid);
}

// TFLite's kernel of int8 steps through the image in 1024ths of a pixel, and halves those.
Value* Bilinear(const IntegerCall& call, Value* x) {
  const int64_t corners = call.node.attributes.GetOr("align_corners", false) ? 1 : 0;
  for (const int64_t axis : {1, 2}) {
    const Dim from = x->dim(axis) - corners;
    const Dim to = call.node.output()->dim(axis) - corners;
    const auto grows_by = [&](int64_t factor) { return to.SameAs(from * factor); };
    const bool is_exact = from.is_static() && to.is_static()
                              ? to.value() > 0 && from.value() * 512 % to.value() == 0
                              : std::ranges::any_of(Ints{1, 2, 4, 8, 16, 32}, grows_by);
    if (!is_exact) return nullptr;
  }
  return OnSameGrid(call, {x, call.node.input(1)});
}

Value* LeakyRectifier(const IntegerCall& call, Value* x) {
  const double ratio = ScaleOf(x) / call.grid.scale;
  if (!IsWithin(ratio, 0x1p-8, 0x1p6)) return nullptr;
  if (call.op() == "LeakyRelu")
    return IsWithin(call.node.attributes.Get<float>("alpha"), 0, 1) ? call.Same({x}) : nullptr;
  if (IsFasterInFloats(call)) return nullptr;
  Value* slopes = call.Operand(1);
  if (slopes == nullptr) {
    const double tolerance = 0.45 * call.grid.scale / std::max(-GridOf(x)->lowest(), ScaleOf(x));
    slopes = RoundedOperand(call, call.node.input(1), 0, tolerance);
  }
  return slopes != nullptr && ratio * ScaleOf(slopes) < 1 ? call.Same({x, slopes}) : nullptr;
}

// XNNPACK has x * clip(x / 6 + 1 / 2, 0, 1), where the grid of the gate does the clipping. Rounding
// the gate moves the result by at most 3 times half of its step.
Value* HardSwishOnLevels(const IntegerCall& call, Value* x) {
  constexpr Grid kGate = {1.0F / UINT8_MAX, INT8_MIN};
  const Grid own = *GridOf(x);
  if (!IsWorthDelegating(x) || x->rank() > 5 || call.grid.scale < 2 * kGate.scale ||
      !IsWithin(own.scale, 1e-4, 4)) {
    return call.Same({x});
  }
  const Grid sixths = {own.scale / 6, own.zero};
  Value* ramp = Relabelled({call.b, call.node, sixths, call.dtype}, x, 1.0 / 6);
  Value* half = ConstantOnGrid(call.b, {0.5}, {}, {0x1p-7F, 0}, call.dtype);
  return call.As("Mul", {x, call.As("AddV2", {ramp, half}, x, kGate)}, x, call.grid);
}

}  // namespace

IntegerKernel IntegerKernelOf(const Node& node) {
  using enum IntegerKernel;
  const std::string_view op = EmittedOp(node).value_or("");
  if (op.empty() || node.output_count() == 0 || node.output(0)->dtype() != DType::kFloat32 ||
      !node.output(0)->has_rank())
    return kNone;
  if (IsOneOf(op, {"Conv2D", "Conv2DBackpropInput", "DepthwiseConv2dNative", "FullyConnected"}))
    return kLayer;
  if (IsOneOf(op, {"AddV2", "AvgPool", "BatchMatMulV2", "Elu", "Gelu", "HardSwish", "LeakyRelu",
                   "Mean", "Mul", "PRelu", "Relu", "Relu6", "ReluN1To1", "ResizeBilinear",
                   "Sigmoid", "Softmax", "Sub", "Tanh"}))
    return kComputes;
  if (IsOneOf(op, {"BroadcastTo", "DepthToSpace", "GatherV2", "Max", "MaxPool", "Min", "MirrorPad",
                   "Pad", "PadV2", "Reshape", "ResizeNearestNeighbor", "SpaceToDepth", "SplitV",
                   "Squeeze", "StridedSlice", "Tile", "Transpose"}))
    return kMoves;
  return IsOneOf(op, {"ConcatV2", "Maximum", "Minimum"}) ? kJoins : kNone;
}

std::optional<Grid> FixedGridOf(const Node& node) {
  const std::string_view op = EmittedOp(node).value_or("");
  if (IsOneOf(op, {"Sigmoid", "Softmax"})) return Grid{0x1p-8F, INT8_MIN};
  return op == "Tanh" ? std::optional(Grid{0x1p-7F, 0}) : std::nullopt;
}

Value* IntegerCall::As(std::string_view op, const Values& inputs, const Value* data,
                       const Grid& result) const {
  Attributes attributes = node.attributes;
  attributes.Erase("activation");
  return OnGrid(b, Emit(b, op, inputs, {data->dtype(), node.output()->type.shape}, attributes),
                result);
}

Value* IntegerCall::Same(const Values& inputs) const { return As(op(), inputs, inputs[0], grid); }

std::string_view IntegerCall::op() const { return *EmittedOp(node); }

Value* IntegerCall::Operand(int64_t index) const {
  const Value* x = node.input(index);
  if (Value* levels = LevelsBelow(x)) return InSign(b, levels, dtype);
  // A positive multiple of levels is as exact as they are.
  const Node* product = x->producer();
  const std::optional<Scaling> scaling = product != nullptr ? MatchScaling(*product) : std::nullopt;
  Value* levels =
      scaling && !product->attributes.Has("activation") ? LevelsBelow(scaling->x) : nullptr;
  if (levels == nullptr || !IsUsableScale(ScaleOf(levels) * scaling->factor)) return nullptr;
  const Grid scaled = {static_cast<float>(ScaleOf(levels) * scaling->factor), GridOf(levels)->zero};
  return Relabelled({b, *product, scaled, dtype}, levels, scaling->factor);
}

std::optional<Scaling> MatchScaling(const Node& node) {
  const bool divides = EmittedOp(node) == "RealDiv";
  if ((!divides && EmittedOp(node) != "Mul") || node.output()->dtype() != DType::kFloat32 ||
      node.output()->rank() > 5)
    return std::nullopt;
  for (int side = divides ? 1 : 0; side < 2; ++side) {
    Value* x = node.input(1 - side);
    const double number = RealOf(node.input(side)).value_or(0);
    if (IsWithin(number, 1e-9, 1e9) && x->rank() == node.output()->rank())
      return Scaling{x, divides ? 1 / number : number};
  }
  return std::nullopt;
}

Value* Relabelled(const IntegerCall& call, Value* levels, double factor) {
  constexpr double kSteps = 64;
  const Grid grid = {static_cast<float>(factor / kSteps), 0};
  Value* x = InSign(call.b, levels, call.dtype);
  return call.As("Mul", {x, ConstantOnGrid(call.b, {factor}, {}, grid, call.dtype)}, x, call.grid);
}

Value* ComputedOnLevels(const IntegerCall& call) {
  const std::string_view op = call.op();
  if (IsOneOf(op, {"AddV2", "Mul", "Sub"})) return Arithmetic(call);
  if (op == "BatchMatMulV2") return BatchProduct(call);
  if (op == "Sigmoid") return Logistic(call);
  Value* x = call.Operand(0);
  if (x == nullptr) return nullptr;
  if (const std::optional<Grid> fixed = FixedGridOf(call.node)) return OnFixedGrid(call, x, *fixed);
  if (op == "AvgPool") return AveragePool(call, x);
  if (op == "ResizeBilinear") return Bilinear(call, x);
  if (op == "LeakyRelu" || op == "PRelu") return LeakyRectifier(call, x);
  // These two look their results up in a table.
  if (op == "Elu") return call.Same({InSign(call.b, x, DType::kInt8)});
  if (op == "Gelu") return call.Same({x});
  if (!IsWithin(ScaleOf(x) / call.grid.scale, 0x1p-8, 0x1p6)) return nullptr;
  if (op == "Mean") return call.Same({x, call.node.input(1)});
  return op == "HardSwish" ? HardSwishOnLevels(call, x) : nullptr;
}

}  // namespace tf2onnx
