#include "legalize/tflite/grids.h"

#include <algorithm>
#include <cmath>

#include "legalize/spelling/spelling.h"
#include "onnx_ops/quantization.h"
#include "tflite_ops/builtins.h"

namespace tf2onnx {

int64_t Grid::Level(double real) const {
  const double level = std::nearbyint(real / scale) + static_cast<double>(zero);
  return static_cast<int64_t>(std::clamp<double>(level, INT8_MIN, INT8_MAX));
}

// The product of two scales is the scale of a bias, which must be a normal float too.
bool IsUsableScale(double scale) { return scale > 1e-30 && scale < 1e18; }

Value* WithScales(Builder& b, Value* x, const std::vector<double>& scales, const Ints& zeros,
                  int64_t axis) {
  const Ints shape = {std::ssize(scales)};
  return Emit(b, kWithScale, {x}, x->type,
              {{"scale", Tensor::FromDoubles(DType::kFloat32, shape, scales)},
               {"zero", Tensor::FromInts(DType::kInt64, shape, zeros)},
               {"axis", scales.size() > 1 ? axis : 0}});
}

Value* OnGrid(Builder& b, Value* x, const Grid& grid) {
  return WithScales(b, x, {grid.scale}, {grid.zero + OffsetOf(x->dtype())});
}

std::optional<Grid> GridOf(const Value* levels) {
  const Node* marker = EmittedAs(levels, kWithScale);
  if (marker == nullptr) return std::nullopt;
  const auto& scale = marker->attributes.Get<Tensor>("scale");
  if (scale.size() != 1) return std::nullopt;
  return Grid{static_cast<float>(scale.ToDoubles()[0]),
              marker->attributes.Get<Tensor>("zero").ToInts()[0] - OffsetOf(levels->dtype())};
}

const Tensor* ConstantLevels(const Value* levels) {
  const Node* marker = EmittedAs(levels, kWithScale);
  return marker != nullptr ? marker->input(0)->constant() : nullptr;
}

const Node* KernelBelow(const Value* levels, std::string_view op) {
  const Node* marker = EmittedAs(levels, kWithScale);
  return marker != nullptr ? EmittedAs(marker->input(0), op) : nullptr;
}

Value* ScaledBelow(const Value* real) {
  const Node* dequantize = EmittedAs(real, "Dequantize");
  const bool fits = dequantize != nullptr && EmittedAs(dequantize->input(0), kWithScale) != nullptr;
  return fits ? dequantize->input(0) : nullptr;
}

Value* LevelsBelow(const Value* real) {
  Value* levels = ScaledBelow(real);
  return GridOf(levels) ? levels : nullptr;
}

Value* InSign(Builder& b, Value* levels, DType dtype) {
  if (levels->dtype() == dtype) return levels;
  const Grid grid = *GridOf(levels);
  if (const Tensor* constant = ConstantLevels(levels))
    return OnGrid(b, b.Constant(WithOtherSign(*constant)), grid);
  const auto is_wanted = [&](const Value* x) { return x->dtype() == dtype && GridOf(x) == grid; };
  const Node* change = KernelBelow(levels, "Quantize");
  if (change != nullptr && is_wanted(change->input(0))) return change->input(0);
  // All readers share one copy, so it goes right behind the levels.
  Builder behind = BuilderBehind(b.graph(), levels);
  if (const Node* next = b.graph().After(levels->producer());
      next != nullptr && EmittedOp(*next) == "Quantize" && next->input(0) == levels &&
      !next->output()->uses().empty() && is_wanted(next->output()->uses()[0].node->output())) {
    return next->output()->uses()[0].node->output();
  }
  return OnGrid(behind, Emit(behind, "Quantize", {levels}, {dtype, levels->type.shape}), grid);
}

Value* Requantized(Builder& b, Value* levels, const Grid& grid) {
  const Grid own = *GridOf(levels);
  if (own == grid) return levels;
  const Tensor* constant = ConstantLevels(levels);
  if (constant != nullptr && constant->is_small()) {
    std::vector<double> reals;
    for (const int64_t level : constant->ToInts())
      reals.push_back(own.Real(level - OffsetOf(levels->dtype())));
    return ConstantOnGrid(b, reals, constant->shape(), grid, levels->dtype());
  }
  const double ratio = own.scale / grid.scale;
  if (ratio < 0x1p-8 || ratio > 0x1p7) return nullptr;
  return OnGrid(b, Emit(b, "Quantize", {levels}, levels->type), grid);
}

Value* ConstantOnGrid(Builder& b, const std::vector<double>& reals, const Ints& shape,
                      const Grid& grid, DType dtype) {
  Ints levels;
  for (const double real : reals) levels.push_back(grid.Level(real) + OffsetOf(dtype));
  return OnGrid(b, b.Constant(Tensor::FromInts(dtype, shape, levels)), grid);
}

std::optional<std::vector<double>> RealsOf(const Value* value) {
  constexpr int64_t kMostElements = 1 << 20;
  const Value* levels = ScaledBelow(value);
  const Tensor* tensor = levels != nullptr ? ConstantLevels(levels) : value->constant();
  if (tensor == nullptr || value->dtype() != DType::kFloat32 || tensor->size() > kMostElements)
    return std::nullopt;
  std::vector<double> reals = tensor->ToDoubles();
  if (levels == nullptr) {
    const bool has_nan = std::ranges::any_of(reals, [](double real) { return std::isnan(real); });
    return has_nan ? std::nullopt : std::optional(reals);
  }
  const Attributes& marks = levels->producer()->attributes;
  const std::vector<double> scales = marks.Get<Tensor>("scale").ToDoubles();
  const std::vector<double> zeros = marks.Get<Tensor>("zero").ToDoubles();
  int64_t run = 1;
  for (int64_t axis = marks.Get<int64_t>("axis") + 1; axis < tensor->rank(); ++axis)
    run *= tensor->shape()[axis];
  for (int64_t i = 0; i < tensor->size(); ++i) {
    const int64_t channel = i / run % std::ssize(scales);
    reals[i] = static_cast<float>((reals[i] - zeros[channel]) * scales[channel]);
  }
  return reals;
}

std::optional<double> RealOf(const Value* value) {
  const auto reals = ElementCount(value->dims()).Is(1) ? RealsOf(value) : std::nullopt;
  return reals ? std::optional(reals->front()) : std::nullopt;
}

Builder BuilderAt(Graph& graph, Node& node) {
  Builder b(graph);
  b.InsertBefore(&node);
  b.SetOrigin(node.name);
  return b;
}

Builder BuilderBehind(Graph& graph, const Value* value) {
  const Node* producer = value->producer();
  Builder b(graph);
  b.InsertBefore(producer != nullptr ? graph.After(producer) : graph.first());
  b.SetOrigin(producer != nullptr ? producer->name : value->name);
  return b;
}

}  // namespace tf2onnx
