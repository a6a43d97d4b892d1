#include "tflite_ops/builtins.h"

#include "absl/container/flat_hash_map.h"
#include "tflite_generated.h"

namespace tf2onnx {

const Builtin* FindBuiltin(std::string_view op) {
  using namespace type_sets;
  using enum tflite::BuiltinOperator;
  constexpr TypeSet kNumbers = kF32 | kInts;
  constexpr TypeSet kMoved = kNumbers | kBool;
  constexpr TypeSet kStored = kMoved | kIntsUpTo32Bits | Only(DType::kFloat16);
  static const absl::flat_hash_map<std::string_view, Builtin> builtins = {
      {"Abs", {.code = ABS, .types = kF32}},
      {"AddV2", {.code = ADD, .types = kNumbers, .highest_rank = 6, .broadcasts = true}},
      {"ArgMax", {.code = ARG_MAX, .types = kF32 | kI32}},
      {"ArgMin", {.code = ARG_MIN, .types = kF32 | kI32}},
      {"Atan2", {.code = ATAN2, .types = kF32}},
      {"AvgPool", {.code = AVERAGE_POOL_2D, .types = kF32}},
      {"BatchMatMulV2", {.code = BATCH_MATMUL, .types = kF32, .highest_rank = 5}},
      {"Bitcast", {.code = BITCAST, .types = kNumbers | kIntsUpTo32Bits}},
      {"BitwiseXor", {.code = BITWISE_XOR, .types = kI32, .highest_rank = 4, .broadcasts = true}},
      {"BroadcastTo", {.code = BROADCAST_TO, .types = kMoved, .highest_rank = 8, .version = 2}},
      {"Cast", {.code = CAST, .types = kStored}},
      {"Ceil", {.code = CEIL, .types = kF32}},
      {"ConcatV2", {.code = CONCATENATION, .types = kMoved, .highest_rank = 6}},
      {"Conv2D", {.code = CONV_2D, .types = kF32}},
      {"Conv2DBackpropInput", {.code = TRANSPOSE_CONV, .types = kF32}},
      {"Conv3D", {.code = CONV_3D, .types = kF32}},
      {"Cos", {.code = COS, .types = kF32}},
      {"Cumsum", {.code = CUMSUM, .types = kNumbers}},
      {"DepthToSpace", {.code = DEPTH_TO_SPACE, .types = kNumbers}},
      {"DepthwiseConv2dNative", {.code = DEPTHWISE_CONV_2D, .types = kF32, .version = 2}},
      {"Dequantize", {.code = DEQUANTIZE, .types = kAny}},
      {"Div", {.code = DIV, .types = kI32, .highest_rank = 5, .broadcasts = true}},
      {"DynamicUpdateSlice", {.code = DYNAMIC_UPDATE_SLICE, .types = kMoved}},
      {"Elu", {.code = ELU, .types = kF32}},
      {"Equal", {.code = EQUAL, .types = kMoved, .highest_rank = 4, .broadcasts = true}},
      {"Exp", {.code = EXP, .types = kF32}},
      {"Floor", {.code = FLOOR, .types = kF32}},
      {"FloorMod", {.code = FLOOR_MOD, .types = kNumbers, .highest_rank = 4, .broadcasts = true}},
      {"FullyConnected", {.code = FULLY_CONNECTED, .types = kF32, .highest_rank = 6, .version = 5}},
      {"GatherV2", {.code = GATHER, .types = kMoved | kBytes}},
      {"Gelu", {.code = GELU, .types = kF32}},
      {"Greater", {.code = GREATER, .types = kNumbers, .highest_rank = 4, .broadcasts = true}},
      {"GreaterEqual",
       {.code = GREATER_EQUAL, .types = kNumbers, .highest_rank = 4, .broadcasts = true}},
      {"HardSwish", {.code = HARD_SWISH, .types = kF32}},
      {"Identity", {.code = CAST, .types = kStored}},
      {"If", {.code = IF, .types = kBool}},
      {"LeakyRelu", {.code = LEAKY_RELU, .types = kF32}},
      {"Less", {.code = LESS, .types = kNumbers, .highest_rank = 4, .broadcasts = true}},
      {"LessEqual", {.code = LESS_EQUAL, .types = kNumbers, .highest_rank = 4, .broadcasts = true}},
      {"Log", {.code = LOG, .types = kF32}},
      {"LogicalAnd", {.code = LOGICAL_AND, .types = kBool, .highest_rank = 4, .broadcasts = true}},
      {"LogicalNot", {.code = LOGICAL_NOT, .types = kBool}},
      {"LogicalOr", {.code = LOGICAL_OR, .types = kBool, .highest_rank = 4, .broadcasts = true}},
      {"Max", {.code = REDUCE_MAX, .types = kNumbers, .highest_rank = 6}},
      {"MaxPool", {.code = MAX_POOL_2D, .types = kF32}},
      {"Maximum", {.code = MAXIMUM, .types = kNumbers, .highest_rank = 5, .broadcasts = true}},
      {"Mean", {.code = MEAN, .types = kNumbers, .highest_rank = 6}},
      {"Min", {.code = REDUCE_MIN, .types = kNumbers, .highest_rank = 6}},
      {"Minimum", {.code = MINIMUM, .types = kNumbers, .highest_rank = 5, .broadcasts = true}},
      {"MirrorPad", {.code = MIRROR_PAD, .types = kNumbers}},
      {"Mul", {.code = MUL, .types = kNumbers, .highest_rank = 6, .broadcasts = true}},
      {"Multinomial", {.code = MULTINOMIAL, .types = kF32}},
      {"Neg", {.code = NEG, .types = kNumbers}},
      {"NonMaxSuppressionV4", {.code = NON_MAX_SUPPRESSION_V4, .types = kF32}},
      {"NotEqual", {.code = NOT_EQUAL, .types = kMoved, .highest_rank = 4, .broadcasts = true}},
      {"PRelu", {.code = PRELU, .types = kF32, .highest_rank = 4}},
      {"Pad", {.code = PAD, .types = kNumbers, .highest_rank = 5}},
      {"PadV2", {.code = PADV2, .types = kNumbers, .highest_rank = 5}},
      {"Pow", {.code = POW, .types = kF32 | kI32, .highest_rank = 4, .broadcasts = true}},
      {"Prod", {.code = REDUCE_PROD, .types = kNumbers, .highest_rank = 6}},
      {"Quantize", {.code = QUANTIZE, .types = kF32 | kBytes}},
      {"RandomStandardNormal", {.code = RANDOM_STANDARD_NORMAL, .types = kI32}},
      {"RandomUniform", {.code = RANDOM_UNIFORM, .types = kI32}},
      {"Range", {.code = RANGE, .types = kNumbers}},
      {"RealDiv", {.code = DIV, .types = kF32, .highest_rank = 5, .broadcasts = true}},
      {"Relu", {.code = RELU, .types = kF32}},
      {"Relu6", {.code = RELU6, .types = kF32}},
      {"ReluN1To1", {.code = RELU_N1_TO_1, .types = kF32}},
      {"Reshape", {.code = RESHAPE, .types = kStored}},
      // Its name keeps it from being merged with the Reshapes around it.
      {"ReshapeAtRun", {.code = RESHAPE, .types = kStored}},
      {"ResizeBilinear", {.code = RESIZE_BILINEAR, .types = kF32, .version = 3}},
      {"ResizeNearestNeighbor", {.code = RESIZE_NEAREST_NEIGHBOR, .types = kF32, .version = 3}},
      {"ReverseSequence", {.code = REVERSE_SEQUENCE, .types = kNumbers}},
      {"RightShift",
       {.code = RIGHT_SHIFT,
        .types = kI32 | Only(DType::kUInt32),
        .highest_rank = 4,
        .broadcasts = true}},
      {"Round", {.code = ROUND, .types = kF32}},
      {"Rsqrt", {.code = RSQRT, .types = kF32}},
      {"SelectV2", {.code = SELECT_V2, .types = kMoved, .highest_rank = 5, .broadcasts = true}},
      {"Shape", {.code = SHAPE, .types = kStored}},
      {"Sigmoid", {.code = LOGISTIC, .types = kF32}},
      {"Sin", {.code = SIN, .types = kF32}},
      {"Softmax", {.code = SOFTMAX, .types = kF32, .highest_rank = 6}},
      {"SpaceToDepth", {.code = SPACE_TO_DEPTH, .types = kNumbers}},
      {"SplitV", {.code = SPLIT_V, .types = kNumbers}},
      {"Sqrt", {.code = SQRT, .types = kF32}},
      {"Squeeze", {.code = SQUEEZE, .types = kStored, .highest_rank = 8}},
      {"StridedSlice", {.code = STRIDED_SLICE, .types = kMoved, .highest_rank = 5}},
      {"Sub", {.code = SUB, .types = kNumbers, .highest_rank = 6, .broadcasts = true}},
      {"Sum", {.code = SUM, .types = kNumbers, .highest_rank = 6}},
      {"Tanh", {.code = TANH, .types = kF32}},
      {"Tile", {.code = TILE, .types = kMoved}},
      {"TopKV2", {.code = TOPK_V2, .types = kNumbers}},
      {"Transpose", {.code = TRANSPOSE, .types = kMoved | kBytes, .highest_rank = 6}},
      {"UnsortedSegmentMax", {.code = UNSORTED_SEGMENT_MAX, .types = kF32 | kI32}},
      {"UnsortedSegmentMin", {.code = UNSORTED_SEGMENT_MIN, .types = kF32 | kI32}},
      {"UnsortedSegmentProd", {.code = UNSORTED_SEGMENT_PROD, .types = kF32 | kI32}},
      {"UnsortedSegmentSum", {.code = UNSORTED_SEGMENT_SUM, .types = kF32 | kI32}},
      {"Where", {.code = WHERE, .types = kBool}},
      {"While", {.code = WHILE, .types = kInts}},
  };
  const auto found = builtins.find(op);
  return found != builtins.end() ? &found->second : nullptr;
}

std::string_view BuiltinName(std::string_view op) {
  const Builtin* builtin = FindBuiltin(op);
  if (builtin == nullptr) FailInternal(op, " was not legalized for TFLite");
  return tflite::EnumNameBuiltinOperator(builtin->code);
}

TargetKernel TfliteKernel(std::string_view op) {
  const Builtin* builtin = FindBuiltin(op);
  if (builtin == nullptr) return {};
  return {builtin->types, builtin->highest_rank, builtin->broadcasts};
}

}  // namespace tf2onnx
