// The operators that are a TensorFlow op under another name.

#include "handlers/tflite/tensorflow_twins.h"

#include <algorithm>
#include <cmath>

#include "handlers/registry.h"
#include "handlers/tflite/operands.h"
#include "ir/axes.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

// With the attributes that TensorFlow calls otherwise, as {TFLite's name, TensorFlow's}.
auto Twin(const char* op, std::vector<std::pair<const char*, const char*>> renamed = {}) {
  return [op, renamed = std::move(renamed)](NodeContext& node) {
    Attributes attributes = node.source().attributes;
    // The tensors say these too, and kernels go by them.
    for (const char* name : {"num", "out_type", "output_type"}) attributes.Erase(name);
    for (const auto& [from, to] : renamed) {
      if (const Attribute* value = node.source().attributes.Find(from)) attributes.Set(to, *value);
    }
    Values results = AsTensorFlow(node, op, node.inputs(), attributes);
    if (!results.empty()) results[0] = Activated(node, results[0]);
    return results;
  };
}

// TFLite ignores the axes of a scalar.
auto Reduction(const char* op) {
  return [op](NodeContext& node) {
    Value* x = node.input(0);
    return x->has_rank() && x->rank() == 0 ? Values{x} : Twin(op)(node);
  };
}

// TFLite divides floats as doubles, so a quotient just below a whole number is not rounded up to
// it.
Value* FlooredQuotient(NodeContext& node) {
  Builder& b = node.builder();
  Value* floored = AsTensorFlow(node, "FloorDiv", node.inputs())[0];
  if (floored->dtype() != DType::kFloat32) return floored;
  Value* rest = AsTensorFlow(node, "FloorMod", node.inputs())[0];
  Value* was_rounded_up = b.And(b.Not(b.Less(floored, b.Div(node.input(0), node.input(1)))),
                                b.Less(0.5, b.Div(rest, node.input(1))));
  return b.Sub(floored, b.Cast(was_rounded_up, DType::kFloat32));
}

// TFLite pads an input that is shorter than the transform.
Values RealFourier(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = FloatInput(node, 0);
  const int64_t rows = NormalizeAxis(-2, x->rank());
  Value* lengths = b.Refine(IndexInput(node, 1), Dims{2});
  Value* missing = b.Max(b.Sub(lengths, b.Sizes(x, {rows, rows + 1})), 0);
  return AsTensorFlow(node, "RFFT2D",
                      {PaddedFrom(b, x, rows, b.Vector({0, 0}), missing), node.input(1)});
}

// Only TFLite allows both options at once.
Values NearestNeighbours(NodeContext& node) {
  if (!node.attr_or("align_corners", false) || !node.attr_or("half_pixel_centers", false))
    return Twin("ResizeNearestNeighbor")(node);
  Builder& b = node.builder();
  Value* x = node.input_of_rank(0, 4);
  Value* sizes = b.Refine(IndexInput(node, 1), Dims{2});
  for (const int64_t axis : {1, 2}) {
    const auto real = [&](Value* count) { return b.Cast(count, DType::kFloat32); };
    Value* from = real(b.Sizes(x, {axis}));
    Value* to = b.Slice(sizes, 0, axis - 1, axis);
    Value* step = b.Where(b.Less(1, to), b.Div(b.Sub(from, 1), b.Max(b.Sub(real(to), 1), 1)), from);
    Value* places = RoundHalfUpExactly(b, b.Mul(b.Add(real(b.Iota(to)), 0.5), step));
    x = b.Gather(x, b.Int64(b.Min(places, b.Sub(from, 1))), axis);
  }
  return {x};
}

// As custom operators, these two have their options in whatever type a number was written in.
Values Spectrogram(NodeContext& node) {
  Attributes attributes = node.source().attributes;
  attributes.Set("magnitude_squared", NumberOption(node, "magnitude_squared", 0) != 0);
  return AsTensorFlow(node, "AudioSpectrogram", node.inputs(), attributes);
}

Values MelCoefficients(NodeContext& node) {
  Attributes attributes = node.source().attributes;
  for (const char* name : {"lower_frequency_limit", "upper_frequency_limit"})
    attributes.Set(name, static_cast<float>(std::trunc(NumberOption(node, name))));
  return AsTensorFlow(node, "Mfcc", {node.input(0), node.scalar_input(1)}, attributes);
}

}  // namespace

Values AsTensorFlow(const NodeContext& node, const std::string& op, const Values& inputs,
                    Attributes attributes) {
  const bool has_reals = std::ranges::any_of(
      inputs, [](const Value* x) { return x != nullptr && x->dtype() == DType::kFloat32; });
  std::vector<DType> results;
  for (const Value* output : node.source().outputs()) {
    const Quantization* quantization = output->quantization.get();
    const bool has_levels = quantization != nullptr && !quantization->is_for_sums();
    results.push_back(!has_levels ? output->dtype()
                      : has_reals ? DType::kFloat32
                                  : quantization->zero.dtype());
  }
  return TensorFlowStep(node, op, inputs, std::move(attributes), results);
}

void RegisterTfliteTensorFlowTwins(Registry& registry) {
  // clang-format off
  for (const auto& [op, twin] : std::initializer_list<std::pair<const char*, const char*>>{
      {"ABS", "Abs"}, {"ADD", "AddV2"}, {"ADD_N", "AddN"}, {"ATAN2", "Atan2"},
      {"BATCH_MATMUL", "BatchMatMulV3"}, {"BATCH_TO_SPACE_ND", "BatchToSpaceND"},
      {"BITCAST", "Bitcast"}, {"BITWISE_XOR", "BitwiseXor"}, {"BROADCAST_ARGS", "BroadcastArgs"},
      {"BROADCAST_TO", "BroadcastTo"}, {"BUCKETIZE", "Bucketize"}, {"CAST", "Cast"},
      {"CEIL", "Ceil"}, {"COMPLEX_ABS", "ComplexAbs"}, {"COS", "Cos"}, {"CUMSUM", "Cumsum"},
      {"DEPTH_TO_SPACE", "DepthToSpace"}, {"DIV", "Div"}, {"ELU", "Elu"}, {"EQUAL", "Equal"},
      {"EXP", "Exp"}, {"EXPAND_DIMS", "ExpandDims"}, {"FAKE_QUANT", "FakeQuantWithMinMaxArgs"},
      {"FILL", "Fill"}, {"FLOOR", "Floor"}, {"FLOOR_MOD", "FloorMod"},
      {"GATHER_ND", "GatherNd"}, {"GREATER", "Greater"}, {"GREATER_EQUAL", "GreaterEqual"},
      {"IMAG", "Imag"}, {"LEAKY_RELU", "LeakyRelu"}, {"LESS", "Less"},
      {"LESS_EQUAL", "LessEqual"}, {"LOG", "Log"}, {"LOGICAL_AND", "LogicalAnd"},
      {"LOGICAL_NOT", "LogicalNot"}, {"LOGICAL_OR", "LogicalOr"}, {"LOGISTIC", "Sigmoid"},
      {"LOG_SOFTMAX", "LogSoftmax"}, {"MATRIX_DIAG", "MatrixDiag"},
      {"MATRIX_SET_DIAG", "MatrixSetDiag"}, {"MAXIMUM", "Maximum"}, {"MINIMUM", "Minimum"},
      {"MIRROR_PAD", "MirrorPad"}, {"MUL", "Mul"}, {"MULTINOMIAL", "Multinomial"},
      {"NEG", "Neg"}, {"NOT_EQUAL", "NotEqual"}, {"PACK", "Pack"}, {"POW", "Pow"},
      {"RANDOM_STANDARD_NORMAL", "RandomStandardNormal"}, {"RANDOM_UNIFORM", "RandomUniform"},
      {"RANGE", "Range"}, {"RANK", "Rank"}, {"REAL", "Real"}, {"RELU", "Relu"},
      {"RELU6", "Relu6"}, {"RESIZE_BILINEAR", "ResizeBilinear"},
      {"REVERSE_SEQUENCE", "ReverseSequence"}, {"REVERSE_V2", "ReverseV2"},
      {"RIGHT_SHIFT", "RightShift"}, {"ROUND", "Round"}, {"RSQRT", "Rsqrt"},
      {"SCATTER_ND", "ScatterNd"}, {"SEGMENT_SUM", "SegmentSum"}, {"SELECT", "Select"},
      {"SELECT_V2", "SelectV2"}, {"SHAPE", "Shape"}, {"SIGN", "Sign"}, {"SIN", "Sin"},
      {"SLICE", "Slice"}, {"SPACE_TO_BATCH_ND", "SpaceToBatchND"},
      {"SPACE_TO_DEPTH", "SpaceToDepth"}, {"SPARSE_TO_DENSE", "SparseToDense"}, {"SQRT", "Sqrt"},
      {"SQUARE", "Square"}, {"SQUARED_DIFFERENCE", "SquaredDifference"}, {"SQUEEZE", "Squeeze"},
      {"SUB", "Sub"}, {"TANH", "Tanh"}, {"TILE", "Tile"}, {"TRANSPOSE", "Transpose"},
      {"UNIQUE", "Unique"}, {"UNPACK", "Unpack"}, {"UNSORTED_SEGMENT_MAX", "UnsortedSegmentMax"},
      {"UNSORTED_SEGMENT_MIN", "UnsortedSegmentMin"},
      {"UNSORTED_SEGMENT_PROD", "UnsortedSegmentProd"},
      {"UNSORTED_SEGMENT_SUM", "UnsortedSegmentSum"}, {"WHERE", "Where"},
      {"ZEROS_LIKE", "ZerosLike"}}) {
    registry.Add(op, Twin(twin));
  }
  // clang-format on
  registry.Add("FLOOR_DIV", FlooredQuotient);
  registry.Add("MEAN", Reduction("Mean"));
  registry.Add("REDUCE_ALL", Reduction("All"));
  registry.Add("REDUCE_ANY", Reduction("Any"));
  registry.Add("REDUCE_MAX", Reduction("Max"));
  registry.Add("REDUCE_MIN", Reduction("Min"));
  registry.Add("REDUCE_PROD", Reduction("Prod"));
  registry.Add("SUM", Reduction("Sum"));
  registry.Add("RESIZE_NEAREST_NEIGHBOR", NearestNeighbours);
  registry.Add("RFFT2D", RealFourier);
  registry.Add("LOCAL_RESPONSE_NORMALIZATION", Twin("LRN", {{"radius", "depth_radius"}}));
  registry.Add("AudioSpectrogram", Spectrogram);
  registry.Add("Mfcc", MelCoefficients);
  registry.Limit({"MULTINOMIAL", "RANDOM_STANDARD_NORMAL", "RANDOM_UNIFORM"},
                 "matches only in distribution");
}

}  // namespace tf2onnx
