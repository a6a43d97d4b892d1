#include <algorithm>
#include <map>

#include "handlers/registry.h"
#include "handlers/tensorflow/xla/xla_operands.h"
#include "ir/axes.h"
#include "onnx_ops/einsum_labels.h"
#include "onnx_ops/formulas/axis_lists.h"
#include "onnx_ops/formulas/general_reductions.h"
#include "onnx_ops/formulas/windowed_reductions.h"

namespace tf2onnx {
namespace {

// TensorFlow's own reductions are exact for integers and for empty axes, where ONNX's are not.
Value* ReducedByPlainOp(NodeContext& node, std::string_view op, Value* x, const Ints& axes) {
  static const std::map<std::string_view, std::string_view> reductions = {
      {"Add", "Sum"}, {"And", "All"},  {"Max", "Max"},
      {"Min", "Min"}, {"Mul", "Prod"}, {"Or", "Any"}};
  return node.LowerAs(Dialect::kTensorFlow, reductions.at(op), {x, node.builder().Vector(axes)})[0];
}

Values XlaReduce(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t count = node.input_count() / 2;
  if (count == 0 || node.output_count() != count) FailInvalid("it needs a result for each operand");
  Values operands;
  Values initial;
  std::vector<DType> types;
  for (int64_t i = 0; i < count; ++i) {
    operands.push_back(node.input_of_rank(i, node.input(0)->rank()));
    initial.push_back(node.input_of_rank(count + i, 0));
    types.push_back(operands[i]->dtype());
  }
  const Ints& axes = node.attr<Ints>("dimensions_to_reduce");
  RequireDistinctAxes(axes, operands[0]->rank(), "reduced axes");
  const Computation reducer = ComputationIn(node, "reducer", Chained({types, types}), types);
  if (std::ranges::any_of(Iota(0, count), [&](int64_t i) { return reducer.PlainOp(i).empty(); }))
    return GeneralReduce(b, operands, initial, axes, reducer);
  Values results;
  for (int64_t i = 0; i < count; ++i) {
    const std::string_view op = reducer.PlainOp(i);
    results.push_back(
        WithInitialValue(b, op, ReducedByPlainOp(node, op, operands[i], axes), initial[i]));
  }
  return results;
}

Value* XlaReduceWindow(NodeContext& node) {
  Builder& b = node.builder();
  const GeneralWindow window = {
      .sizes = node.ConstantInts(2, "window"),
      .strides = node.ConstantInts(3, "strides"),
      .dilations = node.ConstantInts(5, "window dilations"),
      .padding = XlaPadding(b, node.input(6), node.ConstantInts(4, "input dilations"))};
  if (std::ssize(window.sizes) > kMaxRank) FailInvalid("its window has too many axes");
  Value* x = node.input_of_rank(0, std::ssize(window.sizes));
  const DType dtype = x->dtype();
  return ReduceWindows(b, node.target(), x, node.input_of_rank(1, 0), window,
                       ComputationIn(node, "computation", {dtype, dtype}, {dtype}));
}

}  // namespace

void RegisterXlaReductions(Registry& registry) {
  registry.Add({"XlaReduce", "XlaVariadicReduce", "XlaVariadicReduceV2"}, XlaReduce);
  registry.Add("XlaReduceWindow", XlaReduceWindow);
  registry.Limit({"XlaReduce", "XlaVariadicReduce", "XlaVariadicReduceV2", "XlaReduceWindow"},
                 "the reducer must be elementwise");
  registry.Limit("XlaReduceWindow", "the window, its strides and dilations must be constant");
}

}  // namespace tf2onnx
