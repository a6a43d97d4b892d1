#include "onnx_ops/infer.h"

#include "absl/container/flat_hash_map.h"
#include "base/limits.h"
#include "ir/match.h"
#include "onnx_ops/libonnx.h"
#include "onnx_ops/op_traits.h"

namespace tf2onnx {
namespace {

void CheckSameElementType(const Node& node, int64_t first) {
  for (int64_t i = first + 1; i < std::ssize(node.inputs()); ++i) {
    const Value* input = node.optional_input(i);
    if (input != nullptr && input->dtype() != node.input(first)->dtype()) {
      FailInvalid(node.op, " is given both ", NameOf(node.input(first)->dtype()), " and ",
                  NameOf(input->dtype()));
    }
  }
}

Type ElementwiseType(const Node& node) {
  const int64_t first_operand = node.op == "Where" ? 1 : 0;
  CheckSameElementType(node, first_operand);
  Type type = {node.input(first_operand)->dtype(), Dims{}};
  for (const Value* input : node.inputs()) {
    if (input != nullptr) type.shape = Broadcast(type.shape, input->type.shape);
  }
  if (IsPredicate(node.op)) type.dtype = DType::kBool;
  if (node.op == "Cast") type.dtype = node.attributes.Get<DType>("to");
  return type;
}

// The levels have the zero point's type, and real numbers the scale's.
Type QuantizationType(const Node& node) {
  Type type = {node.input(node.op == "Quantize" ? 2 : 1)->dtype(), Dims{}};
  for (const Value* input : node.inputs()) type.shape = Broadcast(type.shape, input->type.shape);
  return type;
}

Type ShapeType(const Node& node) {
  const Value* x = node.input(0);
  return {DType::kInt64, Dims{x->has_rank() ? Dim(x->rank()) : Dim()}};
}

using ShapeRule = Shape (*)(const Node&);

// Ops that keep their first input's element type, and whose symbols libonnx would lose.
ShapeRule FindShapeRule(const std::string& op) {
  static const absl::flat_hash_map<std::string_view, ShapeRule> rules = {
      {"AveragePool", WindowShape}, {"Concat", ConcatShape},   {"Conv", WindowShape},
      {"Expand", ExpandShape},      {"MaxPool", WindowShape},  {"Pad", PadShape},
      {"Range", RangeShape},        {"Reshape", ReshapeShape}, {"Resize", ResizeShape},
      {"Slice", SliceShape},        {"Tile", TileShape},       {"Transpose", TransposeShape},
  };
  if (IsReduction(op)) return ReduceShape;
  const auto found = rules.find(op);
  return found != rules.end() ? found->second : nullptr;
}

void CheckSizes(const Type& type) {
  if (!type.shape) return;
  if (std::ssize(*type.shape) > kMaxRank) FailInvalid("the result has too many dimensions");
  for (const Dim& dim : *type.shape) {
    if (dim.is_static() && dim.value() < 0) {
      FailInvalid("the result would have the shape ", ToString(type.shape));
    }
    if (dim.is_static() && dim.value() > kLargestSize) {
      FailUnsupported("the result would have a size of ", dim.value(), ", and the limit is ",
                      kLargestSize);
    }
  }
  if (const std::optional<Ints> sizes = StaticSizes(type.shape)) ElementCount(*sizes);
}

}  // namespace

void InferTypes(Node& node) {
  if (IsElementwise(node.op)) {
    node.output()->type = ElementwiseType(node);
  } else if (IsOneOf(node.op, {"Dequantize", "Quantize"})) {
    node.output()->type = QuantizationType(node);
  } else if (node.op == "LabelEncoder") {
    node.output()->type = {DType::kInt64, node.input(0)->type.shape};
  } else if (node.op == "Shape") {
    node.output()->type = ShapeType(node);
  } else if (const ShapeRule rule = FindShapeRule(node.op)) {
    if (IsOneOf(node.op, {"Concat", "Conv", "Range"})) CheckSameElementType(node, 0);
    node.output()->type = {node.input(0)->dtype(), rule(node)};
  } else {
    InferWithLibonnx(node);
  }
  for (int64_t i = 0; i < node.output_count(); ++i) CheckSizes(node.output(i)->type);
}

}  // namespace tf2onnx
