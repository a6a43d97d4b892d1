// TFLite's pools, and MediaPipe's pair that remembers where each maximum was.

#include "base/limits.h"
#include "handlers/registry.h"
#include "handlers/tflite/operands.h"
#include "handlers/tflite/tensorflow_twins.h"
#include "ir/axes.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/windows.h"

namespace tf2onnx {
namespace {

Value* Pooled(const NodeContext& node, const char* op, Value* x) {
  Attributes attributes = WindowAttributes(node, "hw");
  attributes.Set(
      "ksize", Ints{1, node.attr<int64_t>("filter_height"), node.attr<int64_t>("filter_width"), 1});
  return TensorFlowStep(node, op, {x}, attributes, {x->dtype()})[0];
}

Value* L2Pool(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = FloatInput(node, 0);
  return Activated(node, b.Op("Sqrt", {Pooled(node, "AvgPool", b.Mul(x, x))}));
}

// MediaPipe's options are the fields of TfLitePoolParams.
struct PoolStruct : WindowGeometry {
  explicit PoolStruct(const NodeContext& node) {
    const Ints fields = StructOptions(node, 6);
    is_same = fields[0] == 1;
    strides = {fields[2], fields[1]};
    kernel = {fields[4], fields[3]};
    dilations = {1, 1};
    // The kernel applies no other.
    const std::map<int64_t, const char*> clamps = {{1, "RELU"}, {2, "RELU_N1_TO_1"}, {3, "RELU6"}};
    if (clamps.contains(fields[5])) activation = clamps.at(fields[5]);
    for (const int64_t size : {fields[1], fields[2], fields[3], fields[4]}) {
      if (size < 1 || size > kMostUnrolledSteps)
        FailInvalid("its window or stride can't be ", size);
    }
  }

  bool is_same;
  const char* activation = "NONE";
};

// A position counts within its window, row by row. It is a float, with 0.1 added.
Values PoolWithPositions(NodeContext& node) {
  Builder& b = node.builder();
  const PoolStruct window(node);
  Value* x = FloatInput(node, 0, Dims(4));
  if (window.is_same) {
    Value* total = window.SamePaddings(b, b.Transpose(x, ToChannelsFirst(4)));
    Value* before = b.Div(total, 2);
    x = PaddedImage(b, x, {before, b.Sub(total, before)}, NeutralOf(b, "ReduceMax", x->dtype()));
  }
  Values places;
  for (int64_t row = 0; row < window.kernel[0]; ++row) {
    for (int64_t column = 0; column < window.kernel[1]; ++column) {
      if (std::ssize(places) == kMostUnrolledSteps) FailUnsupported("its window is too large");
      Value* begins = b.Vector({row, column});
      Value* ends = b.Add(b.Sub(b.Sizes(x, {1, 2}), b.Vector(window.kernel)), b.Add(begins, 1));
      places.push_back(
          b.Unsqueeze(b.Slice(x, begins, ends, {1, 2}, b.Vector(window.strides)), {0}));
    }
  }
  Value* stacked = b.Concat(places);
  Value* positions = b.Op("ArgMax", {stacked}, {{"axis", 0}, {"keepdims", 0}});
  return {WithActivation(b, b.Reduce("ReduceMax", stacked, {0}, false), window.activation),
          b.Add(b.Cast(positions, DType::kFloat32), 0.1)};
}

// Each element becomes a window of zeros, with the element at its position.
Value* Unpooled(NodeContext& node) {
  Builder& b = node.builder();
  const PoolStruct window(node);
  if (window.kernel != window.strides) FailUnsupported("its window must equal its strides");
  Value* x = FloatInput(node, 0, Dims(4));
  Value* positions = b.Cast(FloatInput(node, 1, x->dims()), DType::kInt32);
  const Ints& kernel = window.kernel;
  Value* places = b.Constant(Tensor::FromInts(DType::kInt32, {kernel[0], 1, kernel[1], 1},
                                              Iota(0, kernel[0] * kernel[1])));
  Value* windows =
      b.Where(b.Equal(b.Unsqueeze(positions, {2, 4}), places), b.Unsqueeze(x, {2, 4}), 0);
  return b.Reshape(windows, b.Mul(b.ShapeOf(x), b.Vector({1, kernel[0], kernel[1], 1})));
}

}  // namespace

void RegisterTflitePools(Registry& registry) {
  registry.Add("AVERAGE_POOL_2D", [](NodeContext& node) {
    return Activated(node, Pooled(node, "AvgPool", FloatInput(node, 0)));
  });
  registry.Add("MAX_POOL_2D", [](NodeContext& node) {
    return Activated(node, Pooled(node, "MaxPool", node.input(0)));
  });
  registry.Add("L2_POOL_2D", L2Pool);
  registry.Add("MaxPoolingWithArgmax2D", PoolWithPositions);
  registry.Add("MaxUnpooling2D", Unpooled);
  registry.Limit("MaxUnpooling2D", "the window must equal the strides");
}

}  // namespace tf2onnx
