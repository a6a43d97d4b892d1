#include "legalize/spelling/convolution.h"

#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {

Attributes ImageConvolution::Settings() const {
  return {{"strides", ForImage(window.strides)},
          {"dilations", ForImage(window.size() == 3 ? Ints(3, 1) : window.dilations)},
          {"padding", std::string(is_same ? "SAME" : "VALID")}};
}

// Neither target has groups in three dimensions, and TensorFlow has no dilations there. So each
// group gets a convolution of its own, and the filter gets zeros between its elements.
Value* ImageConvolution::InVolume() const {
  constexpr int64_t kMostGroups = 1024;
  if (groups > kMostGroups)
    FailUnsupported("it has more than ", kMostGroups, " groups in three dimensions");
  Value* weights = b.Transpose(filter, {2, 3, 4, 1, 0});
  for (const int64_t axis : {0, 1, 2}) weights = Spread(b, weights, axis, window.dilations[axis]);
  const int64_t inputs = weights->dim(3).value();
  const int64_t outputs = weights->dim(4).value() / groups;
  Dims part_dims = type.shape.value_or(Dims(5));
  part_dims.back() = outputs;
  const Type part_type = {type.dtype, part_dims};
  Values parts;
  for (int64_t i = 0; i < groups; ++i) {
    const Values operands = {b.Slice(image, 4, i * inputs, (i + 1) * inputs),
                             b.Slice(weights, 4, i * outputs, (i + 1) * outputs)};
    parts.push_back(Emit(b, "Conv3D", operands, part_type, Settings()));
  }
  return b.Concat(parts, 4);
}

Value* SpellConvolution(const Spelling& s, Value* (*spell)(const ImageConvolution&)) {
  Builder& b = s.b;
  Value* x = s.input(0);
  const SlidingWindow window(s.node.attributes, s.attr<Ints>("kernel_shape"), x->rank());
  const bool is_same = window.PadsAsSame(x);
  return InChannelsLast(b, x, s.type(), [&](Value* image, const Type& type) {
    return spell({.b = b,
                  .window = window,
                  .is_same = is_same,
                  .groups = s.node.attributes.GetOr<int64_t>("group", 1),
                  .image = is_same ? image : PaddedImage(b, image, window.PadsFor(b, x)),
                  .filter = window.size() == 1 ? b.Unsqueeze(s.input(1), {2}) : s.input(1),
                  .bias = s.node.optional_input(2),
                  .type = type});
  });
}

}  // namespace tf2onnx
