// XLA's ops that read or write windows of a tensor, or pad it.
#include "handlers/registry.h"
#include "handlers/tensorflow/common/scattered_writes.h"
#include "handlers/tensorflow/xla/xla_operands.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/axis_lists.h"
#include "onnx_ops/formulas/dynamic_slices.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/formulas/indexed_windows.h"
#include "onnx_ops/formulas/windowed_reductions.h"
#include "tf_ops/xla_dimensions.h"

namespace tf2onnx {
namespace {

// A vector with a number for each axis. A complex tensor has one more axis, which gets `for_parts`.
Value* PerStoredAxis(NodeContext& node, int64_t input, int64_t for_parts) {
  Builder& b = node.builder();
  Value* numbers = node.input_of_rank(input, 1);
  return IsComplex(node.output_dtype()) ? b.Concat({b.Int64(numbers), b.Vector({for_parts})})
                                        : numbers;
}

// An operand that has an axis for each number of `vector`.
Value* RankedBy(NodeContext& node, int64_t input, const Value* vector) {
  if (node.input(input)->has_rank()) return node.input(input);
  if (LengthOf(vector) > kMaxRank) FailInvalid("it has numbers for ", LengthOf(vector), " axes");
  return node.input_of_rank(input, LengthOf(vector));
}

Value* XlaDynamicSlice(NodeContext& node) {
  Value* sizes = PerStoredAxis(node, 2, 2);
  return DynamicSlice(node.builder(), RankedBy(node, 0, sizes), PerStoredAxis(node, 1, 0), sizes);
}

Value* XlaDynamicUpdateSlice(NodeContext& node) {
  Value* starts = PerStoredAxis(node, 2, 0);
  Value* x = RankedBy(node, 0, starts);
  return DynamicUpdateSlice(node.builder(), x, node.input_of_rank(1, x->rank()), starts);
}

Value* XlaPad(NodeContext& node) {
  const GeneralPadding padding = {node.input(2), node.input(3),
                                  node.ConstantInts(4, "interior padding")};
  return GeneralPad(node.builder(), RankedBy(node, 0, node.input_of_rank(4, 1)),
                    node.input_of_rank(1, 0), padding);
}

IndexingDimensions IndexingOf(const NodeContext& node) {
  return ParseIndexingDimensions(node.attr<std::string>("dimension_numbers"));
}

Value* XlaGather(NodeContext& node) {
  Value* sizes = node.input_of_rank(2, 1);
  return GatherWindows(node.builder(), RankedBy(node, 0, sizes), node.input(1), sizes,
                       IndexingOf(node));
}

Value* ScatterBy(NodeContext& node, std::string_view attribute, Value* x, const Writes& writes) {
  const DType dtype = x->dtype();
  const Computation update = ComputationIn(node, attribute, {dtype, dtype}, {dtype});
  const std::string_view op = update.PlainOp();
  if (update.GivesParameter(0)) return x;
  if (update.GivesParameter(1)) return Scatter(node, x, writes, Combiner::kReplace);
  if (op == "Add") return Scatter(node, x, writes, Combiner::kAdd);
  if (op == "Mul") return Scatter(node, x, writes, Combiner::kMul);
  if (op == "Max" || op == "Or") return Scatter(node, x, writes, Combiner::kMax);
  if (op == "Min" || op == "And") return Scatter(node, x, writes, Combiner::kMin);
  update.Refuse("it must replace, add, multiply, or take the maximum or the minimum");
}

Value* XlaScatter(NodeContext& node) {
  Value* x = node.input(0);
  const auto [coordinates, updates] =
      RowsOfScatter(node.builder(), x, node.input(1), node.input(2), IndexingOf(node));
  return ScatterBy(node, "update_computation", x, {coordinates, updates});
}

Value* XlaSelectAndScatter(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = RankedBy(node, 0, node.input_of_rank(1, 1));
  const Ints ones(x->rank(), 1);
  const GeneralWindow window = {node.ConstantInts(1, "window"), node.ConstantInts(2, "strides"),
                                ones, XlaPadding(b, node.input(3), ones)};
  const Computation keeps = ComputationIn(node, "select", {x->dtype(), x->dtype()}, {DType::kBool});
  Value* selected = SelectInWindows(b, x, window, keeps);
  Value* source = b.Refine(node.input(4), selected->type.shape);
  Value* positions = AsVector(b, selected);
  const Writes writes =
      OnlyWhere(b, b.Less(-1, positions), {AsCoordinates(b, {positions}), AsVector(b, source)});
  Value* blank = b.Expand(node.input_of_rank(5, 0), SizeBetween(b, x, 0, x->rank()));
  return b.Reshape(ScatterBy(node, "scatter", blank, writes), b.ShapeOf(x));
}

Value* XlaSetDynamicDimensionSize(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t axis = node.ConstantInt(1, "axis");
  RequireDistinctAxes({axis}, node.input(0)->rank(), "axes");
  return b.Slice(node.input(0), b.Vector({0}), b.Reshape(node.input(2), Ints{1}), {axis});
}

}  // namespace

void RegisterXlaSlices(Registry& registry) {
  for (const Operands operands : {Operands::kReal, Operands::kComplex}) {
    registry.Add("XlaDynamicSlice", XlaDynamicSlice, operands);
    registry.Add("XlaDynamicUpdateSlice", XlaDynamicUpdateSlice, operands);
  }
  registry.Add("XlaPad", XlaPad);
  registry.Limit("XlaPad", "the interior padding must be constant");
  registry.Add("XlaGather", XlaGather);
  registry.Add("XlaScatter", XlaScatter);
  registry.Add("XlaSelectAndScatter", XlaSelectAndScatter);
  registry.Limit({"XlaScatter", "XlaSelectAndScatter"},
                 "must replace, add, multiply, or take the maximum or the minimum");
  registry.Limit("XlaSelectAndScatter", "the window and the strides must be constant");
  registry.Add("XlaSetDynamicDimensionSize", XlaSetDynamicDimensionSize);
}

}  // namespace tf2onnx
