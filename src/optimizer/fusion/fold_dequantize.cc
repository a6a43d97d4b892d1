#include <algorithm>
#include <cmath>

#include "base/limits.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/quantization.h"
#include "onnx_ops/tensor_math.h"
#include "onnx_ops/tensor_movement.h"
#include "optimizer/algebra/fusion.h"
#include "optimizer/fusion/passes.h"

namespace tf2onnx {
namespace {

// The scales or zero points of weights. Where groups of rows share them, each row along `axis`
// takes its own from `values` by its entry in `groups`.
struct GroupedParameter {
  Tensor values;
  int64_t axis = 0;
  Ints groups;
};

// Folding has spread the scales of small weights over all their rows. This keeps one row of each
// run.
void MergeEqualRows(GroupedParameter& parameter, int64_t axis) {
  const int64_t rows = parameter.values.shape()[axis];
  Ints firsts;
  Ints groups;
  Bytes previous;
  for (int64_t row = 0; row < rows; ++row) {
    const Bytes bytes = Sliced(parameter.values, {{axis, row, row + 1, 1}}).Read();
    if (row == 0 || bytes.view() != previous.view()) firsts.push_back(row);
    groups.push_back(std::ssize(firsts) - 1);
    previous = bytes;
  }
  constexpr int64_t kShortestGroup = 4;
  const bool is_grouped = parameter.groups.empty() && std::ssize(firsts) * kShortestGroup <= rows;
  if (firsts.size() > 1 && !is_grouped) return;
  parameter.values = Gathered(parameter.values, firsts, {std::ssize(firsts)}, axis);
  if (firsts.size() > 1) parameter = {parameter.values, axis, groups};
}

std::optional<GroupedParameter> MatchGroupedParameter(const Value* value) {
  const Node* node = value->producer();
  if (node != nullptr && (node->op == "Cast" || (node->op == "Dequantize" && OnlyWidens(*node))) &&
      HoldsExactly(value->dtype(), node->input(0)->dtype())) {
    value = node->input(0);
  }
  if (const Tensor* tensor = value->constant()) {
    GroupedParameter parameter = {*tensor};
    if (tensor->size() <= kFoldingBudget && ChannelAxes(*tensor, tensor->rank()).size() > 1) {
      for (int64_t axis = 0; axis < tensor->rank(); ++axis) MergeEqualRows(parameter, axis);
    }
    return parameter;
  }
  const Node* gather = MadeBy(value, "Gather");
  if (gather == nullptr || !std::ranges::all_of(gather->inputs(), &Value::constant) ||
      gather->input(1)->rank() != 1) {
    return std::nullopt;
  }
  const Tensor& table = *gather->input(0)->constant();
  const int64_t axis = NormalizeAxis(gather->attributes.GetOr<int64_t>("axis", 0), table.rank());
  return GroupedParameter{
      table, axis, table.shape()[axis] > 1 ? gather->input(1)->constant()->ToInts() : Ints{}};
}

Value* BuildParameter(Builder& b, const GroupedParameter& parameter, const Tensor& values) {
  if (parameter.groups.empty()) return b.Constant(values);
  Ints shape = values.shape();
  shape[parameter.axis] = std::ssize(parameter.groups);
  Value* groups =
      b.Constant(Tensor::FromInts(DType::kInt32, {shape[parameter.axis]}, parameter.groups));
  return b
      .Raw("Gather", {b.Constant(values), groups}, {{"axis", parameter.axis}},
           {{values.dtype(), ToDims(shape)}})
      ->output();
}

Value* WithZeroPoint(Builder& b, const Node& weights, const GroupedParameter& zero,
                     WhyNot& why_not) {
  const DType dtype = weights.input(0)->dtype();
  const auto is_level = [levels = LevelsOf(dtype)](double number) {
    return number >= levels.first && number <= levels.second && number == std::trunc(number);
  };
  if (!OnlyWidens(weights)) return why_not("the weights have a scale or a zero point already");
  if (!std::ranges::all_of(zero.values.ToDoubles(), is_level))
    return why_not("a zero point is no ", NameOf(dtype));
  return Dequantize(b, weights.input(0), weights.input(1),
                    BuildParameter(b, zero, Converted(zero.values, dtype)));
}

Value* WithGroupScales(Builder& b, const Node& weights, const GroupedParameter& factors,
                       bool divides, WhyNot& why_not) {
  const std::optional<double> earlier = ConstantScalar(weights.input(1));
  if (!earlier) return why_not("the weights have several scales already");
  std::vector<double> scales = factors.values.ToDoubles();
  for (double& scale : scales) scale = divides ? *earlier / scale : *earlier * scale;
  const auto is_usable = [](double scale) {
    return scale == 0 || std::isnormal(static_cast<float>(scale));
  };
  if (!std::ranges::all_of(scales, is_usable)) return why_not("a scale is too large or too small");
  const Tensor values = Tensor::FromDoubles(DType::kFloat32, factors.values.shape(), scales);
  return Dequantize(b, weights.input(0), BuildParameter(b, factors, values), weights.input(2));
}

Value* IntoDequantize(Builder& b, const Node& node, WhyNot& why_not) {
  if (MovesElements(node.op)) return MoveLevels(b, node);
  if (!IsOneOf(node.op, {"Div", "Mul", "Sub"}) || node.output()->dtype() != DType::kFloat32)
    return nullptr;
  const int64_t side = node.op == "Mul" && NarrowWeights(node.input(0)) == nullptr ? 1 : 0;
  const Node* weights = NarrowWeights(node.input(side));
  if (weights == nullptr || !IsInteger(weights->input(0)->dtype())) return nullptr;
  const std::optional<GroupedParameter> parameter = MatchGroupedParameter(node.input(1 - side));
  if (!parameter) return nullptr;
  if (!SameDims(node.output()->dims(), weights->output()->dims()) ||
      parameter->values.size() >= weights->input(0)->constant()->size()) {
    return why_not("the constant is as large as the weights");
  }
  return node.op == "Sub" ? WithZeroPoint(b, *weights, *parameter, why_not)
                          : WithGroupScales(b, *weights, *parameter, node.op == "Div", why_not);
}

}  // namespace

bool FoldIntoDequantize(Graph& graph, const Log& log) {
  return FuseNodes(graph, "fold-dequantize", log, IntoDequantize);
}

}  // namespace tf2onnx
