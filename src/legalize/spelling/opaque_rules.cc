// Rules for those ops of onnx_ops/formulas/opaque_ops.h that need more than a new name.
#include "absl/strings/strip.h"
#include "legalize/spelling/rules.h"
#include "onnx_ops/formulas/windows.h"

namespace tf2onnx {
namespace {

Value* BitShift(const Spelling& s) {
  const bool is_left = s.attr<std::string>("direction") == "LEFT";
  return s.As(is_left ? "LeftShift" : "RightShift", s.node.inputs());
}

Value* ReverseSequence(const Spelling& s) {
  return s.As(
      "ReverseSequence", s.node.inputs(),
      {{"seq_dim", s.attr<int64_t>("time_axis")}, {"batch_dim", s.attr<int64_t>("batch_axis")}});
}

Values LargestOfRows(const Spelling& s) {
  return EmitMany(s.b, "TopKV2", s.node.inputs(), TypesOf(s.node.outputs()));
}

Value* ImagePool(const Spelling& s) {
  const bool is_same = s.attr<std::string>("auto_pad") == "SAME_UPPER";
  return s.As(s.node.op == "ImageMaxPool" ? "MaxPool" : "AvgPool", s.node.inputs(),
              {{"ksize", ForImage(s.attr<Ints>("kernel_shape"))},
               {"strides", ForImage(s.attr<Ints>("strides"))},
               {"padding", std::string(is_same ? "SAME" : "VALID")}});
}

Value* ImageBlocks(const Spelling& s) {
  return s.As(absl::StripPrefix(s.node.op, "Image"), s.node.inputs(),
              {{"block_size", s.attr<int64_t>("blocksize")}});
}

Value* ImageResize(const Spelling& s) {
  const bool is_linear = s.attr<std::string>("mode") == "linear";
  const auto& mapping = s.attr<std::string>("coordinate_transformation_mode");
  return s.As(is_linear ? "ResizeBilinear" : "ResizeNearestNeighbor", s.node.inputs(),
              {{"align_corners", mapping == "align_corners"},
               {"half_pixel_centers", mapping == "half_pixel"}});
}

}  // namespace

Value* SpellConvTranspose(const Spelling& s, Value* filter) {
  return s.As("Conv2DBackpropInput", {s.input(0), filter, s.input(2)},
              {{"strides", ForImage(s.attr<Ints>("strides"))}, {"padding", std::string("VALID")}});
}

void AddOpaqueRules(SpellingRules& rules) {
  // clang-format off
  rules.insert({
      {"BitShift", BitShift}, {"ImageAveragePool", ImagePool},
      {"ImageDepthToSpace", ImageBlocks}, {"ImageMaxPool", ImagePool},
      {"ImageResize", ImageResize}, {"ImageSpaceToDepth", ImageBlocks},
      {"LargestOfRows", LargestOfRows}, {"ReverseSequence", ReverseSequence}});
  // clang-format on
}

}  // namespace tf2onnx
