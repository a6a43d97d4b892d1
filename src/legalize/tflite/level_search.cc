#include "legalize/tflite/level_search.h"

#include <algorithm>
#include <array>
#include <limits>

#include "ir/match.h"
#include "legalize/spelling/spelling.h"
#include "onnx_ops/quantization.h"

namespace tf2onnx {
namespace {

using RealBounds = std::pair<double, double>;
constexpr double kUnbounded = std::numeric_limits<double>::infinity();
constexpr auto kActivations = std::to_array<std::pair<std::string_view, RealBounds>>(
    {{"Relu", {0, kUnbounded}}, {"Relu6", {0, 6}}, {"ReluN1To1", {-1, 1}}});

std::optional<RealBounds> BoundsOfActivation(std::string_view op) {
  for (const auto& [name, bounds] : kActivations) {
    if (name == op) return bounds;
  }
  return std::nullopt;
}

bool ReadsElements(const Use& use) { return EmittedOp(*use.node) != "Shape"; }
int64_t ReaderCount(const Value* x) { return std::ranges::count_if(x->uses(), ReadsElements); }

// `is_private` says that nothing else reads the levels, so their kernel may be changed.
Value* Clamped(Builder& b, Value* levels, const RealBounds& bounds, bool is_private) {
  const Grid grid = *GridOf(levels);
  const auto levels_at = [&](const RealBounds& reals) {
    return std::pair(grid.Level(reals.first), grid.Level(reals.second));
  };
  const auto [low, high] = levels_at(bounds);
  if (low == INT8_MIN && high == INT8_MAX) return levels;
  for (const auto& [name, own] : kActivations) {
    // The kernels compute their bounds in int32.
    if (levels_at(own) != std::pair(low, high) || low == high || grid.scale < 1e-8) continue;
    Node* kernel = levels->producer()->input(0)->producer();
    const std::string_view op = kernel != nullptr ? EmittedOp(*kernel).value_or("") : "";
    if (is_private && !(kernel != nullptr && kernel->attributes.Has("activation")) &&
        IsOneOf(op, {"AddV2", "AvgPool", "Conv2D", "DepthwiseConv2dNative", "FullyConnected",
                     "MaxPool", "Mul", "Sub"})) {
      kernel->attributes.Set("activation", std::string(name));
      levels->name.clear();
      return levels;
    }
    // These kernels change the grid too.
    const bool skips = op == "Quantize" && kernel->input(0)->dtype() == levels->dtype();
    Value* x = skips ? kernel->input(0) : levels;
    if (x->rank() > 5) return OnGrid(b, Emit(b, name, {x}, x->type), grid);
    // XNNPACK has no activation of levels but a fused one.
    Value* zero = ConstantOnGrid(b, {0}, {}, grid, x->dtype());
    return OnGrid(b, Emit(b, "AddV2", {x, zero}, x->type, {{"activation", std::string(name)}}),
                  grid);
  }
  const auto bound = [&](const char* op, double real) {
    Value* limit = ConstantOnGrid(b, {real}, {}, grid, levels->dtype());
    levels = OnGrid(b, Emit(b, op, {levels, limit}, levels->type), grid);
  };
  if (low > INT8_MIN) bound("Maximum", bounds.first);
  if (high < INT8_MAX) bound("Minimum", bounds.second);
  return levels;
}

// The node with `levels` as its data. A Pad's fill is rounded to their grid.
Values WithData(Builder& b, const Node& node, Value* levels) {
  const Grid grid = *GridOf(levels);
  std::string_view op = *EmittedOp(node);
  Values inputs = node.inputs();
  inputs[0] = levels;
  if (op == "PadV2") {
    const double fill = *RealOf(inputs[2]);
    inputs.pop_back();
    if (grid.Level(fill) == grid.zero) {
      op = "Pad";
    } else {
      inputs.push_back(ConstantOnGrid(b, {fill}, {}, grid, levels->dtype()));
    }
  }
  std::vector<Type> types = TypesOf(node.outputs());
  for (Type& type : types) type.dtype = levels->dtype();
  Attributes attributes = node.attributes;
  attributes.Erase("activation");
  Values results = EmitMany(b, op, inputs, types, attributes);
  for (Value*& result : results) result = OnGrid(b, result, grid);
  return results;
}

bool PadsExactly(const Node& pad, const Grid& grid) {
  const std::optional<double> fill = RealOf(pad.input(2));
  if (!fill) return false;
  const auto pools = [](const Use& use) { return EmittedOp(*use.node) == "MaxPool"; };
  return static_cast<float>(grid.Real(grid.Level(*fill))) == *fill ||
         (*fill <= std::numeric_limits<float>::lowest() &&
          std::ranges::all_of(pad.output()->uses(), pools));
}

bool KeepsLastAxis(const Node& node) {
  const std::string_view op = *EmittedOp(node);
  if (!IsOneOf(op, {"Reshape", "Squeeze", "StridedSlice"}) || node.input(0)->rank() == 0 ||
      node.output()->rank() == 0 || !node.input(0)->dim(-1).SameAs(node.output()->dim(-1))) {
    return false;
  }
  const std::optional<Ints> steps = op == "StridedSlice" ? ConstantInts(node.input(3)) : Ints{1};
  return steps && std::ranges::min(*steps) > 0;
}

}  // namespace

Value* LevelSearch::Find(Builder& b, Value* real, Wanted wanted) {
  constexpr int kDeepest = 24;
  const Grid grid = wanted.grid;
  const bool is_plain = wanted.shift.empty();
  if (Value* levels = LevelsBelow(real)) return is_plain ? Requantized(b, levels, grid) : nullptr;
  Node* node = real->producer();
  if (node == nullptr && is_for_integer_io_ && is_plain)
    return OnGrid(b, Emit(b, "Quantize", {real}, {dtype_, real->type.shape}), grid);
  if (node == nullptr || !EmittedOp(*node) || node->output_count() != 1 || ReaderCount(real) != 1 ||
      ++wanted.depth > kDeepest) {
    return nullptr;
  }
  const auto activation = BoundsOfActivation(node->attributes.GetOr<std::string>("activation", ""));
  if (activation && !is_plain) return nullptr;
  Builder at_node = BuilderAt(graph_, *node);
  Value* levels = Replacing({at_node, *node, grid, dtype_, is_for_integer_io_}, wanted);
  if (levels == nullptr) return nullptr;
  if (activation) levels = Clamped(at_node, levels, *activation, ReaderCount(levels) == 0);
  for (const Use& use : std::vector(real->uses())) {
    if (!ReadsElements(use)) use.node->SetInput(use.index, levels);
  }
  return levels;
}

Value* LevelSearch::Replacing(const IntegerCall& call, const Wanted& wanted) {
  const Node& node = call.node;
  const IntegerKernel kind = IntegerKernelOf(node);
  if (kind == IntegerKernel::kLayer) return layers_.OnLevels(call, wanted.shift);
  if (kind == IntegerKernel::kMoves) return Moved(call, wanted);
  if (!wanted.shift.empty()) return nullptr;
  if (const auto bounds = BoundsOfActivation(call.op()))
    return Bounded(call, node.input(0), *bounds, wanted);
  if (kind == IntegerKernel::kJoins) return Joined(call, wanted);
  Value* levels = kind == IntegerKernel::kComputes ? ComputedOnLevels(call) : nullptr;
  if (levels != nullptr) return levels;
  return call.op() == "AddV2" ? Shifted(call, wanted) : Scaled(call, wanted);
}

Value* LevelSearch::Bounded(const IntegerCall& call, Value* x, std::pair<double, double> bounds,
                            const Wanted& wanted) {
  Value* levels = Find(call.b, x, wanted);
  if (levels == nullptr) return nullptr;
  const bool is_private =
      ReaderCount(levels) == 0 ||
      (LevelsBelow(x) == levels && ReaderCount(levels) == 1 && ReaderCount(x) == 1);
  return Clamped(call.b, levels, bounds, is_private);
}

Value* LevelSearch::Moved(const IntegerCall& call, const Wanted& wanted) {
  const Node& node = call.node;
  if (call.op() == "PadV2" && !RealOf(node.input(2))) return nullptr;
  if (!wanted.shift.empty() && !KeepsLastAxis(node)) return nullptr;
  Value* levels = Find(call.b, node.input(0), wanted);
  return levels != nullptr ? WithData(call.b, node, levels)[0] : nullptr;
}

Value* LevelSearch::Joined(const IntegerCall& call, const Wanted& wanted) {
  Builder& b = call.b;
  const Node& node = call.node;
  if (call.op() != "ConcatV2") {
    const std::optional<double> limit = RealOf(node.input(1));
    if (limit && node.input(1)->rank() <= node.input(0)->rank()) {
      const bool is_lower = call.op() == "Maximum";
      return Bounded(call, node.input(0),
                     {is_lower ? *limit : -kUnbounded, is_lower ? kUnbounded : *limit}, wanted);
    }
  }
  Values parts;
  for (Value* part : node.inputs()) parts.push_back(Find(b, part, wanted));
  if (std::ranges::count(parts, nullptr) == std::ssize(parts)) return nullptr;
  for (int64_t i = 0; i < std::ssize(parts); ++i) {
    Value* real = node.input(i);
    if (parts[i] != nullptr) {
      parts[i] = InSign(b, parts[i], dtype_);
    } else if (const auto reals = RealsOf(real)) {
      parts[i] = ConstantOnGrid(b, *reals, *StaticSizes(real->type.shape), call.grid, dtype_);
    } else {
      parts[i] = OnGrid(b, Emit(b, "Quantize", {real}, {dtype_, real->type.shape}), call.grid);
    }
  }
  return call.Same(parts);
}

// A constant for each channel goes into the bias of the layer above.
Value* LevelSearch::Shifted(const IntegerCall& call, Wanted wanted) {
  for (const int side : {0, 1}) {
    Value* x = call.node.input(1 - side);
    const Value* addend = call.node.input(side);
    if (x->rank() == 0 || !SameDims(x->dims(), call.node.output()->dims())) continue;
    const Dim count = ElementCount(addend->dims());
    if (!count.Is(1) && !count.SameAs(addend->dim(-1))) continue;
    wanted.shift = RealsOf(addend).value_or(std::vector<double>());
    if (!wanted.shift.empty()) return Find(call.b, x, wanted);
  }
  return nullptr;
}

// Rounding a multiple is rounding the number itself to a grid that is as many times finer.
Value* LevelSearch::Scaled(const IntegerCall& call, Wanted wanted) {
  const std::optional<Scaling> scaling = MatchScaling(call.node);
  if (!scaling || !IsUsableScale(call.grid.scale / scaling->factor)) return nullptr;
  wanted.grid.scale = static_cast<float>(call.grid.scale / scaling->factor);
  Value* levels = Find(call.b, scaling->x, wanted);
  return levels != nullptr ? Relabelled(call, levels, scaling->factor) : nullptr;
}

Values MovedOnLevels(Builder& b, const Node& node) {
  const IntegerKernel kind = IntegerKernelOf(node);
  if (kind != IntegerKernel::kMoves && kind != IntegerKernel::kJoins) return {};
  Value* levels = LevelsBelow(node.input(0));
  if (levels == nullptr) return {};
  const Grid grid = *GridOf(levels);
  if (kind == IntegerKernel::kJoins) {
    const auto shares_grid = [&](const Value* x) { return GridOf(LevelsBelow(x)) == grid; };
    if (!std::ranges::all_of(node.inputs(), shares_grid)) return {};
    Values parts;
    for (const Value* x : node.inputs())
      parts.push_back(InSign(b, LevelsBelow(x), levels->dtype()));
    return {IntegerCall{b, node, grid, levels->dtype()}.Same(parts)};
  }
  // Of the activations, only Relu has its bounds on every grid.
  const auto activation = node.attributes.GetOr<std::string>("activation", "");
  if (!IsOneOf(activation, {"", "Relu"}) ||
      (EmittedOp(node) == "PadV2" && !PadsExactly(node, grid)))
    return {};
  Values results = WithData(b, node, levels);
  if (!activation.empty()) results[0] = Clamped(b, results[0], {0, kUnbounded}, true);
  return results;
}

}  // namespace tf2onnx
