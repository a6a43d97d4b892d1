#include "onnx_ops/formulas/general_products.h"

#include <algorithm>

#include "ir/axes.h"
#include "onnx_ops/einsum_labels.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/axis_lists.h"
#include "onnx_ops/formulas/contractions.h"
#include "onnx_ops/formulas/windows.h"
#include "onnx_ops/quantization.h"

namespace tf2onnx {
namespace {

// Integers wrap, so the result's type is enough for them. Floats are not rounded before they are
// multiplied.
DType TypeOfProducts(const Value* left, const Value* right, DType result) {
  for (const DType operand : {left->dtype(), right->dtype(), result}) {
    if (!IsFloat(operand) && !IsInteger(operand))
      FailUnsupported(NameOf(operand), " tensors are not supported");
    if (IsFloat(operand) && !HoldsExactly(result, operand))
      result = operand == DType::kFloat64 ? operand : DType::kFloat32;
  }
  return IsInteger(result) && SizeOf(result) <= 4 ? DType::kInt32 : result;
}

// [groups * batch, features, ...] becomes [batch, groups * features, ...].
Value* BatchGroupsAsFeatures(Builder& b, Value* x, int64_t groups) {
  Value* batch = DividedSizes(b, b.Sizes(x, {0}), {groups});
  Value* parts =
      b.Reshape(x, b.Concat({b.Vector({groups}), batch, b.Sizes(x, Iota(1, x->rank()))}));
  Value* features = b.Mul(b.Sizes(x, {1}), groups);
  return b.Reshape(b.Transpose(parts, Chained({{1, 0}, Iota(2, parts->rank())})),
                   b.Concat({batch, features, b.Sizes(x, Iota(2, x->rank()))}));
}

// A convolution of a dilated input, without multiplying the zeros. Null if ConvTranspose can't.
Value* AsConvTranspose(Builder& b, Value* x, Value* kernel, const SlidingWindow& window,
                       const GeneralPadding& padding, int64_t groups) {
  const int64_t count = window.size();
  const std::optional<Ints> edges = padding.ConstantEdges();
  if (!edges || !IsFloat(x->dtype()) || window.strides != Ints(count, 1)) return nullptr;
  SlidingWindow turned = window;
  Ints extra(count);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t at_end = window.extent(i) - 1 - (*edges)[count + i];
    turned.strides[i] = padding.interior[i] + 1;
    turned.pads[i] = window.extent(i) - 1 - (*edges)[i];
    turned.pads[count + i] = std::max<int64_t>(at_end, 0);
    extra[i] = turned.pads[count + i] - at_end;
    const bool crops = (*edges)[i] < 0 || (*edges)[count + i] < 0;
    if (crops || turned.pads[i] < 0 || extra[i] >= turned.strides[i]) return nullptr;
  }
  const int64_t outputs = kernel->dim(0).value() / groups;
  const int64_t inputs = kernel->dim(1).value();
  kernel = b.Reshape(Reversed(b, kernel, window.SpatialAxes()),
                     Chained({{groups, outputs, inputs}, window.kernel}));
  kernel = b.Reshape(b.Transpose(kernel, Chained({{0, 2, 1}, Iota(3, 3 + count)})),
                     Chained({{groups * inputs, outputs}, window.kernel}));
  Attributes attributes = turned.ToAttributes();
  if (extra != Ints(count, 0)) attributes.Set("output_padding", extra);
  if (groups > 1) attributes.Set("group", groups);
  return b.Op("ConvTranspose", {x, kernel}, attributes);
}

// Both operands have ONNX's layout.
Value* ConvInOnnxLayout(Builder& b, Value* x, Value* kernel, const GeneralConvolution& conv) {
  const std::optional<Ints> shape = StaticSizes(kernel->type.shape);
  if (!shape) Fail(ErrorKind::kNotStatic, "the shape of its kernel must be known");
  if (ElementCount(*shape) == 0) FailUnsupported("its kernel is empty");
  RequireNumbers({conv.feature_groups, conv.batch_groups}, 2, 1, "group counts");
  const int64_t groups = conv.feature_groups * conv.batch_groups;
  if ((*shape)[0] % groups != 0 || std::min(conv.feature_groups, conv.batch_groups) > 1)
    FailInvalid("its ", (*shape)[0], " output features don't fit its group counts");
  x = b.RefineAxis(x, 1, conv.feature_groups * (*shape)[1]);
  if (conv.batch_groups > 1) x = BatchGroupsAsFeatures(b, x, groups);
  Attributes attributes;
  const int64_t count = x->rank() - 2;
  if (count == 0) {
    attributes = {{"kernel_shape", Ints{1}}, {"group", groups}};
    return b.Squeeze(b.Op("Conv", {b.Unsqueeze(x, {2}), b.Unsqueeze(kernel, {2})}, attributes),
                     {2});
  }

  SlidingWindow window({{"strides", conv.strides}, {"dilations", conv.kernel_dilations}},
                       Ints(shape->begin() + 2, shape->end()), x->rank());
  RequireNumbers(conv.padding.interior, count, 0, "interior pads");
  if (conv.padding.HasInterior()) {
    if (Value* y = AsConvTranspose(b, x, kernel, window, conv.padding, groups)) return y;
  }
  GeneralPadding padding = conv.padding;
  const std::optional<Ints> edges = padding.ConstantEdges();
  if (edges && std::ranges::min(*edges) >= 0) {
    window.pads = *edges;
    padding.low = padding.high = b.Vector(Ints(count));
  }
  attributes = window.ToAttributes();
  if (groups > 1) attributes.Set("group", groups);
  return b.Op("Conv", {GeneralPad(b, x, b.Scalar(x->dtype(), 0), padding, 2), kernel}, attributes);
}

}  // namespace

Value* GeneralDot(Builder& b, Value* left, Value* right, const DotDimensions& dimensions,
                  DType result) {
  const Ints left_shared = Chained({dimensions.left_batch, dimensions.left_contracted});
  const Ints right_shared = Chained({dimensions.right_batch, dimensions.right_contracted});
  RequireDistinctAxes(left_shared, left->rank(), "left axes");
  RequireDistinctAxes(right_shared, right->rank(), "right axes");
  if (dimensions.left_batch.size() != dimensions.right_batch.size() ||
      !Compatible(Pick(left->dims(), left_shared), Pick(right->dims(), right_shared))) {
    FailInvalid("its axes don't pair ", ToString(left->type), " with ", ToString(right->type));
  }
  const DType working = TypeOfProducts(left, right, result);
  const Labelled x = {CastKeepingWeightsNarrow(b, left, working), Iota(0, left->rank())};
  Labelled y = {CastKeepingWeightsNarrow(b, right, working),
                Iota(left->rank(), left->rank() + right->rank())};
  for (size_t i = 0; i < left_shared.size(); ++i) y.labels[right_shared[i]] = left_shared[i];
  const Ints order = Chained(
      {dimensions.left_batch, Without(x.labels, left_shared), Without(y.labels, left_shared)});
  return b.Cast(Contracted(b, x, y, order).InOrder(b, order), result);
}

Value* GeneralConv(Builder& b, Value* x, Value* kernel, const GeneralConvolution& conv,
                   DType result) {
  const ConvDimensions& axes = conv.dimensions;
  for (const Ints* order : {&axes.input, &axes.kernel, &axes.output}) {
    if (order->size() < 2 || order->size() != axes.input.size())
      FailInvalid("its operands and its result differ in their spatial axes");
    RequireDistinctAxes(*order, std::ssize(*order), "dimension numbers");
  }
  const DType working = TypeOfProducts(x, kernel, result);
  if (IsInteger(working) && SizeOf(working) == 8)
    FailUnsupported("ONNX has no convolution of 64-bit integers");
  Value* y = ConvInOnnxLayout(b, b.Transpose(b.Cast(x, working), axes.input),
                              b.Transpose(b.Cast(kernel, working), axes.kernel), conv);
  return b.Cast(b.Transpose(y, Inverse(axes.output)), result);
}

}  // namespace tf2onnx
