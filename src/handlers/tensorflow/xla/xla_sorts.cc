#include <ranges>

#include "handlers/registry.h"
#include "handlers/tensorflow/xla/xla_operands.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/sort_keys.h"

namespace tf2onnx {
namespace {

// One stable sort for each key, starting with the least important.
Values SortedByKeys(NodeContext& node, Values operands, const std::vector<SortKey>& keys,
                    int64_t axis) {
  Builder& b = node.builder();
  const Shape shape = operands[0]->type.shape;
  Value* order = nullptr;
  const auto in_order = [&](Value* x) {
    return order != nullptr ? b.Op("GatherElements", {x, order}, {{"axis", axis}}) : x;
  };
  if (ElementCount(operands[0]->dims()).Is(0)) return operands;
  for (const auto& key : std::views::reverse(keys)) {
    Value* values = in_order(key.values);
    if (values->dtype() == DType::kBool) values = b.Cast(values, DType::kInt32);
    const Values sorted =
        node.LowerAs(Dialect::kTensorFlow, "ApproxTopK", {values, SizeAlong(b, operands[0], axis)},
                     {{"reduction_dimension", axis}, {"is_max_k", key.descends}},
                     {values->dtype(), DType::kInt64});
    Value* moves = b.Refine(sorted[1], shape);
    order = order != nullptr ? b.Op("GatherElements", {order, moves}, {{"axis", axis}}) : moves;
  }
  for (Value*& x : operands) x = b.Refine(in_order(b.Refine(x, shape)), shape);
  return operands;
}

Values XlaSort(NodeContext& node) {
  Value* keys = node.input(0);
  return SortedByKeys(node, node.inputs(), KeysOfTotalOrder(node.builder(), keys),
                      NormalizeAxis(-1, keys->rank()));
}

Values XlaVariadicSort(NodeContext& node) {
  Builder& b = node.builder();
  if (node.input_count() < 2) FailInvalid("it has nothing to sort");
  Values operands(node.inputs().begin(), node.inputs().end() - 1);
  const int64_t axis =
      NormalizeAxis(node.ConstantInt(std::ssize(operands), "axis"), operands[0]->rank());
  std::vector<DType> parameters;
  for (Value*& x : operands) {
    x = b.Refine(x, operands[0]->type.shape);
    parameters.insert(parameters.end(), 2, x->dtype());
  }
  const Computation comparator = ComputationIn(node, "comparator", parameters, {DType::kBool});
  return SortedByKeys(node, operands, KeysOfComparator(b, comparator, operands), axis);
}

}  // namespace

void RegisterXlaSorts(Registry& registry) {
  registry.Add({"XlaSort", "XlaKeyValueSort"}, XlaSort);
  registry.Limit({"XlaSort", "XlaKeyValueSort"}, "always stable; every NaN comes last");
  registry.Add("XlaVariadicSort", XlaVariadicSort);
  registry.Limit("XlaVariadicSort", "always stable; the comparator must be a strict order by keys");
}

}  // namespace tf2onnx
