#include "legalize/tflite/integer_kernels.h"

#include <algorithm>

#include "ir/match.h"
#include "legalize/spelling/spelling.h"
#include "legalize/tflite/level_search.h"
#include "legalize/tflite/stored_weights.h"
#include "onnx_ops/quantization.h"
#include "onnx_ops/rewrite.h"
#include "tflite_ops/builtins.h"

namespace tf2onnx {
namespace {

// The axes along which the scale or the zero point of a Quantize or a Dequantize varies.
Ints VaryingAxes(const Node& node) {
  const int64_t rank = node.output()->rank();
  Ints axes = ChannelAxes(*node.input(1)->constant(), rank);
  for (const int64_t axis : ChannelAxes(*node.input(2)->constant(), rank)) {
    if (std::ranges::count(axes, axis) == 0) axes.push_back(axis);
  }
  return axes;
}

Grid GridOfParameters(const Node& node) {
  return {static_cast<float>(*ConstantScalar(node.input(1))),
          static_cast<int64_t>(*ConstantScalar(node.input(2))) - OffsetOf(node.input(2)->dtype())};
}

// All weights become int8.
Value* ScaledWeights(Builder& b, const Node& dequantize) {
  Value* levels = dequantize.input(0);
  const int64_t offset = OffsetOf(levels->dtype());
  const std::string name = levels->producer()->name;
  if (offset != 0) levels = b.Constant(WithOtherSign(*levels->constant()));
  const Ints axes = VaryingAxes(dequantize);
  const int64_t count = axes.empty() ? 1 : levels->dim(axes[0]).value();
  std::vector<double> scales = dequantize.input(1)->constant()->ToDoubles();
  Ints zeros = dequantize.input(2)->constant()->ToInts();
  for (int64_t& zero : zeros) zero -= offset;
  scales.resize(count, double{scales[0]});
  zeros.resize(count, int64_t{zeros[0]});
  Value* scaled = WithScales(b, levels, scales, zeros, axes.empty() ? 0 : axes[0]);
  scaled->producer()->name = name;
  return scaled;
}

// The levels on `grid` that have the integers of `bytes`, which need not have a scale yet.
Value* LevelsOfBytes(Builder& b, Value* bytes, const Grid& grid, int depth = 0) {
  constexpr int kDeepest = 4;
  const Node* copy = EmittedAs(bytes, "Identity");
  Value* levels = copy != nullptr ? copy->input(0) : bytes;
  if (GridOf(levels) == grid) return levels;
  const Node* node = bytes->producer();
  const std::string_view op = node != nullptr ? EmittedOp(*node).value_or("") : "";
  if (IsOneOf(op, {"Reshape", "Transpose"}) && bytes->uses().size() == 1 && depth < kDeepest &&
      node->input(0)->constant() == nullptr) {
    Value* above = LevelsOfBytes(b, node->input(0), grid, depth + 1);
    return OnGrid(b, Emit(b, op, {above, node->input(1)}, bytes->type), grid);
  }
  // A tensor has one scale, which the ops that read or write it must agree on.
  bool is_free = node == nullptr || op == "GatherV2";
  for (const Use& use : bytes->uses()) {
    if (EmittedOp(*use.node) == kWithScale) {
      if (GridOf(use.node->output()) == grid) return use.node->output();
      is_free = false;
    }
    const bool is_being_replaced = depth > 0 && bytes->uses().size() == 1;
    if (!is_being_replaced && use.node->op != "Dequantize" &&
        !IsOneOf(EmittedOp(*use.node).value_or(""), {"Cast", "Shape"}))
      is_free = false;
  }
  if (!is_free) return OnGrid(b, Emit(b, "Identity", {levels}, bytes->type), grid);
  Builder behind = BuilderBehind(b.graph(), bytes);
  return OnGrid(behind, bytes, grid);
}

// The tensor of levels stands for the real value, so it takes that name.
Value* Dequantized(Builder& b, Value* levels, const Value& real, Attributes attributes = {}) {
  if (!real.name.empty()) levels->name = real.name;
  return Emit(b, "Dequantize", {levels}, real.type, std::move(attributes));
}

class KernelMaker {
 public:
  KernelMaker(Graph& graph, bool is_for_integer_io)
      : dtype_(TypeForLevels(graph)), search_(graph, layers_, dtype_, is_for_integer_io) {}

  Values OnLevels(Builder& b, const Node& node) {
    if (node.op == "Quantize") return {Quantize(b, node)};
    if (node.op == "Dequantize") return {Dequantize(b, node)};
    if (EmittedOp(node) == "Shape") {
      Value* levels = ScaledBelow(node.input(0));
      return OneOrNone(levels != nullptr ? Emit(b, "Shape", {levels}, node.output()->type)
                                         : nullptr);
    }
    if (Value* rows = GatheredRows(b, node)) return {rows};
    Values results = MovedOnLevels(b, node);
    for (int64_t i = 0; i < std::ssize(results); ++i)
      results[i] = Dequantized(b, results[i], *node.output(i));
    return results;
  }

  Value* Hybrid(Builder& b, const Node& node) { return layers_.Hybrid(b, node); }

 private:
  Value* Quantize(Builder& b, const Node& node) {
    Value* real = node.input(0);
    const Grid grid = GridOfParameters(node);
    const std::vector<Use>& uses = node.output()->uses();
    const auto dequantizes = [](const Use& use) { return use.node->op == "Dequantize"; };
    const DType own = node.output()->dtype();
    Value* levels = search_.Find(b, real, grid);
    if (levels == nullptr) {
      const DType dtype = std::ranges::any_of(uses, dequantizes) ? dtype_ : own;
      levels = OnGrid(b, Emit(b, "Quantize", {real}, {dtype, real->type.shape}), grid);
    } else if (levels->name.empty()) {
      levels->name = real->name;
    }
    levels = InSign(b, levels, own);
    // Other readers take plain integers, in a tensor without a scale.
    const Value* tensor = levels->producer()->input(0);
    const bool is_output =
        tensor->producer() != nullptr && tensor->constant() == nullptr &&
        std::ranges::all_of(
            uses,
            [&](const Use& use) { return dequantizes(use) || use.node == &b.graph().results(); }) &&
        !std::ranges::all_of(uses, dequantizes);
    return is_output ? levels : Emit(b, "Identity", {levels}, levels->type);
  }

  Value* Dequantize(Builder& b, const Node& node) const {
    if (node.input(0)->constant() != nullptr)
      return Emit(b, "Dequantize", {ScaledWeights(b, node)}, node.output()->type, node.attributes);
    Value* levels = LevelsOfBytes(b, node.input(0), GridOfParameters(node));
    const Node* change = KernelBelow(levels, "Quantize");
    if (change != nullptr && GridOf(change->input(0)) == GridOf(levels)) {
      levels = change->input(0);
      change = KernelBelow(levels, "Quantize");
    }
    if (change != nullptr && change->attributes.Has(kOnlyCoarsens)) levels = change->input(0);
    return Dequantized(b, levels, *node.output());
  }

  DType dtype_;
  IntegerLayers layers_;
  LevelSearch search_;
};

}  // namespace

bool HasTfliteParameters(const Node& node) {
  if (!IsOneOf(node.op, {"Dequantize", "Quantize"})) return false;
  const Value* x = node.input(0);
  const Tensor* scale = node.input(1)->constant();
  const Tensor* zero = node.input(2)->constant();
  if (scale == nullptr || zero == nullptr || scale->dtype() != DType::kFloat32 ||
      !IsInteger(zero->dtype()) || SizeOf(zero->dtype()) != 1 || !x->has_rank() ||
      !SameDims(x->dims(), node.output()->dims()) || scale->size() == 0 || zero->size() == 0) {
    return false;
  }
  const bool is_constant = x->constant() != nullptr;
  if (is_constant && (node.op == "Quantize" || x->constant()->size() == 0)) return false;
  return std::ssize(VaryingAxes(node)) <= (is_constant ? 1 : 0) &&
         std::ranges::all_of(scale->ToDoubles(), IsUsableScale);
}

bool MakeIntegerKernels(Graph& graph, bool is_for_integer_io) {
  const auto is_level_op = [](const Node& node) {
    return IsOneOf(node.op, {"Dequantize", "Quantize"});
  };
  const bool has_levels = std::ranges::any_of(graph.nodes(), is_level_op);
  if (has_levels) {
    KernelMaker maker(graph, is_for_integer_io);
    RewriteNodes(graph, [&](Builder& b, Node& node) { return maker.OnLevels(b, node); });
    RewriteNodes(graph, [&](Builder& b, Node& node) { return OneOrNone(maker.Hybrid(b, node)); });
  }
  const auto store = [](Builder& b, Node& node) { return OneOrNone(InLeastSpace(b, node)); };
  return RewriteNodes(graph, store) || has_levels;
}

}  // namespace tf2onnx
