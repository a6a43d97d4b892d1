// Ops whose results have sizes that depend on the data.
#include "handlers/onnx/arguments.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/formulas/opaque_ops.h"
#include "onnx_ops/formulas/rankings.h"

namespace tf2onnx {
namespace {

Value* NonZero(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  if (x->dtype() == DType::kString) FailUnsupported("strings are not supported");
  if (x->rank() == 0) x = AsVector(b, x);
  return b.Transpose(TruePlaces(b, b.Cast(x, DType::kBool)), {1, 0});
}

Value* Compress(NodeContext& node) {
  Builder& b = node.builder();
  Value* places = SetFlags(b, AsVector(b, node.input(1)));
  return node.has_attr("axis") ? b.Gather(node.input(0), places, node.axis())
                               : b.Gather(AsVector(b, node.input(0)), places);
}

Value* CornersOf(Builder& b, Value* centered) {
  Value* centers = b.Slice(centered, 2, 0, 2);
  // A box with a negative side overlaps nothing.
  Value* halves = b.Max(b.Mul(b.Slice(centered, 2, 2, 4), 0.5), 0);
  return b.Concat({b.Sub(centers, halves), b.Add(centers, halves)}, 2);
}

Value* NonMaxSuppression(NodeContext& node) {
  Builder& b = node.builder();
  Value* boxes = b.Refine(node.input(0), Dims{Dim(), Dim(), 4});
  Value* scores = b.Refine(node.input(1), Dims{boxes->dim(0), Dim(), boxes->dim(1)});
  if (node.flag("center_point_box")) boxes = CornersOf(b, boxes);
  const auto setting = [&](int64_t index, DType dtype, const Operand& fallback) {
    return node.optional_input(index) != nullptr ? node.scalar_input(index)
                                                 : b.Scalar(dtype, fallback);
  };
  Value* most = b.Min(b.Max(setting(2, DType::kInt64, 0), 0), SizeAlong(b, boxes, 1));
  Value* lowest = setting(4, DType::kFloat32, -kInfinity);
  // Without a threshold, a score of -infinity takes part too.
  const bool has_threshold = node.optional_input(4) != nullptr;
  if (!has_threshold) scores = b.Max(scores, -LargestFinite(DType::kFloat32));
  const Values settings = {b.Cast(most, DType::kInt32), setting(3, DType::kFloat32, 0), lowest};
  Value* none = b.Constant(Tensor::FromInts(DType::kInt64, {0, 3}, {}));
  if (ConstantScalar(most) == 0) return none;

  // A row for each class of each image. Most classes of a detector have no candidate at all.
  Value* table = b.Reshape(scores, b.Concat({SizeBetween(b, scores, 0, 2), b.Sizes(scores, {2})}));
  Value* turns = b.Iota(SizeAlong(b, table, 0));
  if (has_threshold && !table->dim(0).Is(1)) {
    Value* candidates = b.Cast(b.Less(lowest, table), DType::kFloat32);
    turns = SetFlags(b, b.Less(0, b.Reduce("ReduceSum", candidates, {1}, /*keep_dims=*/false)));
  }
  Value* classes = b.Cast(SizeAlong(b, scores, 1), DType::kInt32);
  const auto step = [&](Builder& in, Value* turn, const Values& carried) {
    Value* row = in.Cast(in.Gather(turns, turn), DType::kInt32);
    Value* image = in.Div(row, classes);
    Value* label = in.Sub(row, in.Mul(image, classes));
    Values inputs = {in.Gather(boxes, image), in.Gather(table, row)};
    inputs.insert(inputs.end(), settings.begin(), settings.end());
    Value* column =
        in.Unsqueeze(Opaque(in, "SuppressBoxes", inputs, {DType::kInt32, Dims(1)}), {1});
    Value* shape = in.ShapeOf(column);
    Value* rows = in.Concat({in.Expand(image, shape), in.Expand(label, shape), column}, 1);
    return LoopStep{{in.Concat({carried[0], in.Int64(rows)})}};
  };
  return RepeatSteps(b, SizeAlong(b, turns, 0), {none}, step, /*most_unrolled=*/1)[0];
}

}  // namespace

void RegisterOnnxSelections(Registry& registry) {
  registry.Add("NonZero", NonZero);
  registry.Add("Compress", Compress);
  registry.Add("NonMaxSuppression", NonMaxSuppression);
}

}  // namespace tf2onnx
