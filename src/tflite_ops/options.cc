#include "tflite_ops/options.h"

#include <algorithm>
#include <array>

#include "absl/container/flat_hash_map.h"

namespace tf2onnx {
namespace {

using TypePair = std::pair<DType, tflite::TensorType>;

constexpr auto kTypes = [] {
  using enum DType;
  using enum tflite::TensorType;
  return std::to_array<TypePair>({{kBool, BOOL},
                                  {kInt8, INT8},
                                  {kInt16, INT16},
                                  {kInt32, INT32},
                                  {kInt64, INT64},
                                  {kUInt8, UINT8},
                                  {kUInt16, UINT16},
                                  {kUInt32, UINT32},
                                  {kUInt64, UINT64},
                                  {kFloat16, FLOAT16},
                                  {kBFloat16, BFLOAT16},
                                  {kFloat32, FLOAT32},
                                  {kFloat64, FLOAT64},
                                  {kString, STRING},
                                  {kComplex64, COMPLEX64},
                                  {kComplex128, COMPLEX128},
                                  {kResource, RESOURCE},
                                  {kVariant, VARIANT}});
}();

tflite::Activation ActivationOf(const Node& node) {
  using enum tflite::Activation;
  const std::string op = node.attributes.GetOr<std::string>("activation", "");
  return op == "Relu" ? RELU : op == "ReluN1To1" ? RELU_N1_TO_1 : op == "Relu6" ? RELU6 : NONE;
}

// For convolutions and pools. Their lists have a number for each axis of a channels-last tensor.
TfliteOptions WindowOptions(tflite::BuiltinOperator code, const Node& node,
                            flatbuffers::FlatBufferBuilder& out) {
  using enum tflite::BuiltinOperator;
  const auto from_end = [&](const char* name, int64_t place) {
    return static_cast<int32_t>(node.attributes.Get<Ints>(name).rbegin()[place]);
  };
  const auto width = [&](const char* name) { return from_end(name, 1); };
  const auto height = [&](const char* name) { return from_end(name, 2); };
  const auto depth = [&](const char* name) { return from_end(name, 3); };
  const bool is_same = node.attributes.Get<std::string>("padding") == "SAME";
  const tflite::Padding padding = is_same ? tflite::Padding::SAME : tflite::Padding::VALID;
  const tflite::Activation activation = ActivationOf(node);
  switch (code) {
    case CONV_2D:
      return CreateConv2DOptions(out, padding, width("strides"), height("strides"), activation,
                                 width("dilations"), height("dilations"));
    case CONV_3D:
      return CreateConv3DOptions(out, padding, depth("strides"), width("strides"),
                                 height("strides"), activation);
    case DEPTHWISE_CONV_2D:
      return CreateDepthwiseConv2DOptions(out, padding, width("strides"), height("strides"),
                                          node.attributes.Get<int64_t>("multiplier"), activation,
                                          width("dilations"), height("dilations"));
    case TRANSPOSE_CONV:
      return CreateTransposeConvOptions(out, padding, width("strides"), height("strides"));
    default:
      return CreatePool2DOptions(out, padding, width("strides"), height("strides"), width("ksize"),
                                 height("ksize"), activation);
  }
}

}  // namespace

tflite::TensorType TfliteType(DType dtype) {
  if (dtype == DType::kInt4) return tflite::TensorType::INT4;
  const auto* found = std::ranges::find(kTypes, dtype, &TypePair::first);
  if (found == kTypes.end()) FailUnsupported("TFLite has no ", NameOf(dtype));
  return found->second;
}

std::optional<DType> FromTflite(tflite::TensorType type) {
  const auto* found = std::ranges::find(kTypes, type, &TypePair::second);
  return found != kTypes.end() ? std::optional(found->first) : std::nullopt;
}

TfliteOptions WriteTfliteOptions(tflite::BuiltinOperator code, const Node& node,
                                 const SubgraphIndices& subgraphs,
                                 flatbuffers::FlatBufferBuilder& out) {
  using namespace tflite;
  using enum BuiltinOperator;
  const Attributes& attributes = node.attributes;
  const auto flag = [&](const char* name) { return attributes.GetOr(name, false); };
  const auto number = [&](const char* name) { return attributes.Get<int64_t>(name); };
  const auto result_type = [&] { return TfliteType(node.output()->dtype()); };
  // clang-format off
  switch (code) {
    case AVERAGE_POOL_2D: case CONV_2D: case CONV_3D: case DEPTHWISE_CONV_2D: case MAX_POOL_2D:
    case TRANSPOSE_CONV:
      return WindowOptions(code, node, out);
    case MEAN: case REDUCE_MAX: case REDUCE_MIN: case REDUCE_PROD: case SUM:
      return CreateReducerOptions(out, flag("keep_dims"));
    case MULTINOMIAL: case RANDOM_STANDARD_NORMAL: case RANDOM_UNIFORM:
      return CreateRandomOptions(out);
    case ADD:            return CreateAddOptions(out, ActivationOf(node));
    case ARG_MAX:        return CreateArgMaxOptions(out, result_type());
    case ARG_MIN:        return CreateArgMinOptions(out, result_type());
    case BATCH_MATMUL:   return CreateBatchMatMulOptions(out);
    case CONCATENATION:  return CreateConcatenationOptions(out, number("axis"));
    case CUMSUM:         return CreateCumsumOptions(out, flag("exclusive"), flag("reverse"));
    case DEPTH_TO_SPACE: return CreateDepthToSpaceOptions(out, number("block_size"));
    case DIV:            return CreateDivOptions(out, ActivationOf(node));
    case GATHER:         return CreateGatherOptions(out, number("axis"));
    case GELU:           return CreateGeluOptions(out, flag("approximate"));
    case LEAKY_RELU:     return CreateLeakyReluOptions(out, attributes.Get<float>("alpha"));
    case MIRROR_PAD:     return CreateMirrorPadOptions(out, MirrorPadMode::REFLECT);
    case MUL:            return CreateMulOptions(out, ActivationOf(node));
    case SHAPE:          return CreateShapeOptions(out, result_type());
    case SOFTMAX:        return CreateSoftmaxOptions(out, /*beta=*/1);
    case SPACE_TO_DEPTH: return CreateSpaceToDepthOptions(out, number("block_size"));
    case SPLIT_V:        return CreateSplitVOptions(out, node.output_count());
    case SUB:            return CreateSubOptions(out, ActivationOf(node));
    case FULLY_CONNECTED:
      return CreateFullyConnectedOptions(out, ActivationOf(node), WeightsFormat::DEFAULT, /*keep_num_dims=*/true,
                                         /*asymmetric_quantize_inputs=*/IsFloat(node.input(0)->dtype()) != IsFloat(node.input(1)->dtype()));
    case IF:
      return CreateIfOptions(out, subgraphs.at("then_branch"), subgraphs.at("else_branch"));
    case WHILE:
      return CreateWhileOptions(out, subgraphs.at("cond"), subgraphs.at("body"));
    case RESIZE_BILINEAR:
      return CreateResizeBilinearOptions(out, flag("align_corners"), flag("half_pixel_centers"));
    case RESIZE_NEAREST_NEIGHBOR:
      return CreateResizeNearestNeighborOptions(out, flag("align_corners"),
                                                flag("half_pixel_centers"));
    case REVERSE_SEQUENCE:
      return CreateReverseSequenceOptions(out, number("seq_dim"), number("batch_dim"));
    case STRIDED_SLICE:
      return CreateStridedSliceOptions(out, /*begin_mask=*/0, attributes.GetOr<int64_t>("end_mask", 0));
    case SQUEEZE: {
      const Ints& axes = attributes.Get<Ints>("squeeze_dims");
      return CreateSqueezeOptions(out, out.CreateVector(std::vector<int>(axes.begin(), axes.end())));
    }
    default:
      return {};
  }
  // clang-format on
}

}  // namespace tf2onnx
