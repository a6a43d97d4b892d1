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

Value* LastAxes(const Spelling& s) {
  Builder& b = s.b;
  Value* x = s.input(0);
  Value* rank =
      s.type().shape ? b.Vector({std::ssize(*s.type().shape)}) : b.Reshape(s.input(1), Ints{1});
  Value* sizes = b.Slice(b.ShapeOf(x), b.Sub(x->rank(), rank), b.Vector({x->rank()}), {0});
  return s.As("Reshape", {x, s.Int32(sizes)});
}

// TFLite has no assertion. An index out of range fails there, and keeps all shapes static, which
// delegates need. TensorFlow overlooks that on a GPU, so it gets a Reshape of too many zeros, which
// adds an axis so that no optimizer can drop it.
Value* ZeroOrFailure(const Spelling& s) {
  Builder& b = s.b;
  Value* excess = b.Int64(b.Not(s.input(0)));
  if (s.target.is_for_phones) return b.Gather(b.Vector({0}), excess);
  Value* zeros = b.Slice(b.Vector({0, 0}), b.Vector({0}), b.Add(excess, b.Vector({1})), {0});
  zeros = Emit(b, "Reshape", {zeros, s.Int32(b.Vector({1, 1}))}, {DType::kInt64, Dims{1, 1}});
  return b.Reduce("ReduceSum", zeros, {0, 1}, /*keep_dims=*/false);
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

Value* RandomDraw(const Spelling& s) {
  const std::string& op = s.node.op;
  if (op == "RandomClasses") return s.As("Multinomial", s.node.inputs());
  return s.As(op == "RandomNormals" ? "RandomStandardNormal" : "RandomUniform", s.node.inputs());
}

}  // namespace

Value* SpellConvTranspose(const Spelling& s, Value* filter) {
  return s.As("Conv2DBackpropInput", {s.input(0), filter, s.input(2)},
              {{"strides", ForImage(s.attr<Ints>("strides"))}, {"padding", std::string("VALID")}});
}

void AddOpaqueRules(SpellingRules& rules) {
  for (const char* op : {"RandomClasses", "RandomFractions", "RandomNormals"})
    rules[op] = RandomDraw;
  // clang-format off
  rules.insert({
      {"BitShift", BitShift}, {"ImageAveragePool", ImagePool},
      {"ImageDepthToSpace", ImageBlocks}, {"ImageMaxPool", ImagePool},
      {"ImageResize", ImageResize}, {"ImageSpaceToDepth", ImageBlocks},
      {"LargestOfRows", LargestOfRows}, {"LastAxes", LastAxes},
      {"ReverseSequence", ReverseSequence}, {"ZeroOrFailure", ZeroOrFailure}});
  // clang-format on
}

}  // namespace tf2onnx
