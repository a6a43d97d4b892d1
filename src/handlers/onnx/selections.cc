// Ops whose results have sizes that depend on the data.
#include "handlers/onnx/arguments.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/formulas/opaque_ops.h"

namespace tf2onnx {
namespace {

Value* TruePlaces(Builder& b, Value* flags) {
  return Opaque(b, "TruePlaces", {flags}, {DType::kInt64, Dims{Dim(), flags->rank()}});
}

Value* NonZero(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  if (x->dtype() == DType::kString) FailUnsupported("strings are not supported");
  if (x->rank() == 0) x = AsVector(b, x);
  return b.Transpose(TruePlaces(b, b.Cast(x, DType::kBool)), {1, 0});
}

Value* Compress(NodeContext& node) {
  Builder& b = node.builder();
  Value* places = b.Squeeze(TruePlaces(b, AsVector(b, node.input(1))), {1});
  return node.has_attr("axis") ? b.Gather(node.input(0), places, node.axis())
                               : b.Gather(AsVector(b, node.input(0)), places);
}

Value* NonMaxSuppression(NodeContext& node) {
  Builder& b = node.builder();
  Value* boxes = b.Refine(node.input(0), Dims{Dim(), Dim(), 4});
  Value* scores = b.Refine(node.input(1), Dims(3));
  if (node.flag("center_point_box")) {
    Value* centers = b.Slice(boxes, 2, 0, 2);
    Value* halves = b.Div(b.Slice(boxes, 2, 2, 4), 2);
    boxes = b.Concat({b.Sub(centers, halves), b.Add(centers, halves)}, 2);
  }
  const auto setting = [&](int64_t index, DType dtype, const Operand& fallback) {
    return node.optional_input(index) != nullptr ? node.scalar_input(index)
                                                 : b.Scalar(dtype, fallback);
  };
  Value* most = b.Min(b.Max(setting(2, DType::kInt64, 0), 0), SizeAlong(b, boxes, 1));
  const Values settings = {b.Cast(most, DType::kInt32), setting(3, DType::kFloat32, 0),
                           setting(4, DType::kFloat32, -kInfinity)};
  Value* classes = SizeAlong(b, scores, 1);
  Value* none = b.Constant(Tensor::FromInts(DType::kInt64, {0, 3}, {}));
  const auto step = [&](Builder& in, Value* turn, const Values& carried) {
    Value* image = in.Div(turn, classes);
    Value* label = in.Sub(turn, in.Mul(image, classes));
    Values inputs = {in.Gather(boxes, image), in.Gather(in.Gather(scores, image), label)};
    inputs.insert(inputs.end(), settings.begin(), settings.end());
    Value* kept = in.Int64(Opaque(in, "SuppressBoxes", inputs, {DType::kInt32, Dims(1)}));
    Value* column = in.Unsqueeze(kept, {1});
    Value* shape = in.ShapeOf(column);
    Value* rows = in.Concat({in.Expand(image, shape), in.Expand(label, shape), column}, 1);
    return LoopStep{{in.Concat({carried[0], rows})}};
  };
  return BuildLoop(b, {b.Mul(SizeAlong(b, scores, 0), classes), {none}}, step)[0];
}

}  // namespace

void RegisterOnnxSelections(Registry& registry) {
  registry.Add("NonZero", NonZero);
  registry.Add("Compress", Compress);
  registry.Add("NonMaxSuppression", NonMaxSuppression);
  registry.NotIn(Runtime::kLiteRt, "NonMaxSuppression");
}

}  // namespace tf2onnx
