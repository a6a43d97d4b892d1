// Puts Quantize and Dequantize where the plan says.
#include <algorithm>
#include <tuple>

#include "absl/strings/str_format.h"
#include "ir/axes.h"
#include "ir/element.h"
#include "ir/match.h"
#include "ir/regions.h"
#include "legalize/quantize/int8_ops.h"
#include "legalize/quantize/plan.h"
#include "onnx_ops/quantization.h"
#include "tf_ops/target_ops.h"

namespace tf2onnx {
namespace {

Tensor LevelsOfConstant(const Tensor& tensor, const Grid& levels) {
  const Tensor rounded = Tensor::Computed(DType::kInt8, tensor.shape(), {tensor}, [=](char* out) {
    tensor.ReadInPieces([&](std::string_view piece) {
      const char* floats = piece.data();
      for (int64_t i = 0; i < std::ssize(piece) / 4; ++i)
        *out++ = static_cast<char>(levels.Level(Load<float>(floats, i)));
    });
  });
  return Tensor::Derived(absl::StrFormat("int8 %a %d", levels.scale, levels.zero), {tensor},
                         rounded);
}

// The bias is stored in int32, in steps of the data's scale times the weights'. Tiny weights would
// make it overflow, and would make the factor that rescales the sums vanish.
std::vector<double> LeastWeightScales(const Node& layer, int64_t channels, const Grid& data,
                                      const Grid& result) {
  constexpr double kMostSteps = 0x1p28;
  const Value* bias = BiasOfLayer(layer);
  std::vector<double> scales =
      bias != nullptr ? bias->constant()->ToDoubles() : std::vector<double>();
  scales.resize(channels);
  for (double& each : scales)
    each = std::max<double>(std::abs(each), result.scale) / data.scale / kMostSteps;
  return scales;
}

class LevelInserter {
 public:
  LevelInserter(Graph& graph, QuantizingPlan& plan) : b_(graph), plan_(plan) {}

  void MakeInteger(Node& node) {
    const Grid result = plan_.levels.at(node.output());
    if (Value* same = WithoutIdleBound(node, result)) return node.output()->ReplaceUsesWith(same);
    const Ints data = DataInputsOf(node);
    const std::optional<WeightsInput> weights = WeightsOf(node);
    if (weights && !Contains(data, weights->index)) {
      const int64_t channels = node.input(weights->index)->dim(weights->axis).value();
      plan_.weights.Round(
          b_, node, *weights, /*meets_rounded_data=*/false,
          LeastWeightScales(node, channels, plan_.levels.at(node.input(data[0])), result));
    }
    b_.InsertBefore(&node);
    const bool keeps_levels = Int8RoleOf(node) == Int8Role::kKeepsLevels;
    for (const int64_t index : data) {
      Value* input = node.input(index);
      if (EmittedOp(node) == "RealDiv" && index == 1) continue;  // It only changes the scale.
      node.SetInput(index, Rounded(input, keeps_levels ? result : OwnLevelsOf(input, node), node));
    }
    b_.InsertBefore(b_.graph().After(&node));
    for (Value* output : node.outputs()) RoundResult(output, node);
  }

 private:
  Grid OwnLevelsOf(const Value* value, const Node& user) const {
    if (value->constant() == nullptr) return plan_.levels.at(value);
    SeenRange range = RangeOfConstant(*value->constant());
    // The kernels that add take no step that is far finer than their result's.
    if (IsOneOf(*EmittedOp(user), {"AddV2", "Sub"}))
      range = range.With({.high = plan_.levels.at(user.output()).scale / 2});
    return GridFor(range);
  }

  // A bound beyond the levels does nothing, as those that guard a float Sigmoid.
  Value* WithoutIdleBound(const Node& node, const Grid& levels) const {
    const std::string_view op = EmittedOp(node).value_or("");
    if (!IsOneOf(op, {"Maximum", "Minimum"})) return nullptr;
    Value* x = node.input(0);
    const std::optional<double> bound = ConstantScalar(node.input(1));
    const bool is_idle = bound && node.input(1)->rank() <= x->rank() && rounded_.contains(x) &&
                         plan_.levels.at(x) == levels &&
                         levels.Level(*bound) == (op == "Maximum" ? INT8_MIN : INT8_MAX);
    return is_idle ? x : nullptr;
  }

  Value* Rounded(Value* x, const Grid& levels, const Node& user) {
    if (rounded_.contains(x) && plan_.levels.at(x) == levels) return x;
    Value*& copy = copies_[{x, levels.scale, levels.zero}];
    if (copy == nullptr) copy = RoundTrip(x, levels, user);
    return copy;
  }

  Value* RoundTrip(Value* x, const Grid& levels, const Node& origin) {
    b_.SetOrigin(origin.name);
    Value* scale = b_.Scalar(DType::kFloat32, static_cast<double>(levels.scale));
    Value* zero = b_.Scalar(DType::kInt8, levels.zero);
    Value* stored = x->constant() != nullptr ? b_.Constant(LevelsOfConstant(*x->constant(), levels))
                                             : Quantize(b_, x, scale, zero);
    return Dequantize(b_, stored, scale, zero);
  }

  void RoundResult(Value* result, const Node& node) {
    const std::vector<Use> uses = result->uses();
    const Grid levels = plan_.levels.at(result);
    Value* rounded = RoundTrip(result, levels, node);
    rounded->name = result->name;
    for (const auto& [user, index] : uses) user->SetInput(index, rounded);
    plan_.levels[rounded] = levels;
    rounded_.insert(rounded);
  }

  Builder b_;
  QuantizingPlan& plan_;
  // The results of integer nodes, after their Dequantize.
  ValueSet rounded_;
  absl::flat_hash_map<std::tuple<const Value*, float, int64_t>, Value*> copies_;
};

}  // namespace

void ApplyQuantizing(Graph& graph, QuantizingPlan& plan) {
  LevelInserter inserter(graph, plan);
  ForEachGraph(graph, [&](Graph& each) {
    Builder b(each);
    for (Node& node : each.nodes()) {
      if (plan.integer_nodes.contains(&node)) inserter.MakeInteger(node);
      if (const auto narrowed = plan.narrowed_nodes.find(&node);
          narrowed != plan.narrowed_nodes.end())
        plan.weights.Round(b, node, *WeightsOf(node), narrowed->second);
    }
  });
  // Only now, as the plan knows nodes by their addresses.
  ForEachGraph(graph, EraseUnusedNodes);
}

}  // namespace tf2onnx
