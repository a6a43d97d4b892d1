#include "legalize/quantize/int8_ops.h"

#include <algorithm>
#include <limits>
#include <ranges>

#include "ir/element.h"
#include "ir/match.h"
#include "legalize/quantize/weight_store.h"
#include "legalize/tflite/integer_ops.h"
#include "tf_ops/target_ops.h"

namespace tf2onnx {

Int8Role Int8RoleOf(const Node& node) {
  const IntegerKernel kernel = IntegerKernelOf(node);
  const std::string_view op = EmittedOp(node).value_or("");
  if (kernel == IntegerKernel::kNone)
    return op == "RealDiv" && MatchScaling(node) ? Int8Role::kRescales : Int8Role::kNone;
  if (kernel == IntegerKernel::kLayer) return WeightsOf(node) ? Int8Role::kLayer : Int8Role::kNone;
  if (op == "BatchMatMulV2") return Int8Role::kLayer;
  const bool averages = IsOneOf(op, {"AvgPool", "ResizeBilinear"});
  return kernel == IntegerKernel::kComputes && !averages ? Int8Role::kRescales
                                                         : Int8Role::kKeepsLevels;
}

Ints DataInputsOf(const Node& node) {
  const std::string_view op = EmittedOp(node).value_or("");
  if (IntegerKernelOf(node) == IntegerKernel::kLayer) return {op == "Conv2DBackpropInput" ? 2 : 0};
  Ints positions;
  for (int64_t i = 0; i < std::ssize(node.inputs()); ++i) {
    const Value* input = node.inputs()[i];
    if (input != nullptr && input->dtype() == DType::kFloat32) positions.push_back(i);
  }
  return positions;
}

const Value* BiasOfLayer(const Node& layer) {
  return layer.optional_input(EmittedOp(layer) == "Conv2DBackpropInput" ? 3 : 2);
}

ValueSet FloatsLeadingTo(ValueSet values, const Graph& graph) {
  for (const Node& node : graph.nodes() | std::views::reverse) {
    if (Int8RoleOf(node) == Int8Role::kLayer ||
        std::ranges::none_of(node.outputs(),
                             [&](const Value* each) { return values.contains(each); }))
      continue;
    for (const int64_t index : DataInputsOf(node)) values.insert(node.input(index));
  }
  return values;
}

SeenRange RangeOfConstant(const Tensor& tensor) {
  if (const Tensor* element = tensor.splat_element()) return RangeOfConstant(*element);
  if (tensor.size() == 0) return {};
  SeenRange range = {std::numeric_limits<double>::infinity(),
                     -std::numeric_limits<double>::infinity()};
  tensor.ReadInPieces([&](std::string_view piece) {
    const char* floats = piece.data();
    for (int64_t i = 0; i < std::ssize(piece) / 4; ++i) {
      const double element = Load<float>(floats, i);
      range.low = std::min(range.low, element);
      range.high = std::max(range.high, element);
      range.is_wide = range.is_wide || !(std::abs(element) < kMaskMagnitude);
    }
  });
  return range;
}

}  // namespace tf2onnx
