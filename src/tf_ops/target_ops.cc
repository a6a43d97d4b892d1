#include "tf_ops/target_ops.h"

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "ir/match.h"

namespace tf2onnx {

TargetKernel TensorFlowKernel(std::string_view op) {
  using namespace type_sets;
  // The sets leave out kernels that some versions of TensorFlow lack.
  constexpr TypeSet kFloats = kF32 | Only(DType::kFloat64);
  constexpr TypeSet kNumbers = kFloats | kInts;
  constexpr TypeSet kSums = kNumbers | Only(DType::kUInt64);
  constexpr TypeSet kAllInts = kIntsUpTo32Bits | kInts | Only(DType::kUInt64);
  constexpr TypeSet kMoved = kSums | kBool | kBytes | Only(DType::kString);
  static const auto kernels = [] {
    absl::flat_hash_map<std::string_view, TargetKernel> all;
    const auto add = [&](const TargetKernel& kernel, std::initializer_list<std::string_view> ops) {
      for (const std::string_view each : ops) all[each] = kernel;
    };
    // clang-format off
    add({.types = kAllInts}, {"Invert"});
    add({.types = kAny}, {"Bitcast", "If", "While"});
    add({.types = kI32}, {"RandomStandardNormal", "RandomUniform"});
    add({.types = kFloats}, {"Multinomial"});
    add({.types = kAllInts, .highest_rank = 5, .broadcasts = true},
        {"BitwiseAnd", "BitwiseOr", "BitwiseXor", "LeftShift", "RightShift"});
    add({.types = kAny},
        {"Cast", "EmptyTensorList", "Identity", "Reshape", "Shape", "Squeeze", "StatelessIf",
         "StatelessWhile", "TensorListPushBack", "TensorListReserve", "TensorListSetItem",
         "TensorListStack"});
    add({.types = kBool}, {"LogicalNot"});
    add({.types = kBool, .highest_rank = 5, .broadcasts = true}, {"LogicalAnd", "LogicalOr"});
    add({.types = kBool, .highest_rank = 8}, {"Where"});
    add({.types = kF32}, {"NonMaxSuppressionV3", "ResizeBilinear", "ResizeNearestNeighbor"});
    add({.types = kFloats},
        {"Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "AvgPool", "Ceil", "Conv2D",
         "Conv2DBackpropInput", "Conv3D", "Cos", "Cosh", "DepthwiseConv2dNative", "Elu", "Erf",
         "Exp", "Expm1", "Floor", "LeakyRelu", "Log", "Log1p", "MatrixDeterminant", "MaxPool",
         "Relu", "Relu6", "Round", "Rsqrt", "Sigmoid", "Sin", "Sinh", "Softplus", "Sqrt", "Tan",
         "Tanh"});
    add({.types = kFloats, .highest_rank = 5}, {"Softmax"});
    add({.types = kFloats, .highest_rank = 5, .broadcasts = true}, {"RealDiv"});
    add({.types = kInts | Only(DType::kUInt64), .highest_rank = 5, .broadcasts = true}, {"Div"});
    add({.types = kMoved}, {"ConcatV2", "GatherV2", "SplitV", "Transpose"});
    add({.types = kMoved, .highest_rank = 5}, {"BroadcastTo"});
    add({.types = kMoved, .highest_rank = 5, .broadcasts = true},
        {"Equal", "NotEqual", "SelectV2"});
    add({.types = kMoved, .highest_rank = 6}, {"PadV2"});
    add({.types = kMoved, .highest_rank = 8}, {"StridedSlice", "Tile"});
    add({.types = kNumbers},
        {"Abs", "BatchMatMulV2", "BiasAdd", "Cumsum", "MatMul", "Mean", "Neg", "Range", "Sign",
         "UnsortedSegmentMax", "UnsortedSegmentMin", "UnsortedSegmentProd", "UnsortedSegmentSum"});
    add({.types = kNumbers | kBool}, {"DepthToSpace", "SpaceToDepth"});
    add({.types = kNumbers | kBool | Only(DType::kString), .highest_rank = 5}, {"MirrorPad"});
    add({.types = kNumbers | kBool, .highest_rank = 5}, {"ReverseSequence"});
    add({.types = kNumbers, .highest_rank = 5, .broadcasts = true}, {"Pow"});
    add({.types = kNumbers, .highest_rank = 6}, {"Pad"});
    add({.types = kNumbers, .highest_rank = 7}, {"ArgMax", "ArgMin"});
    add({.types = kSums}, {"Max", "Min", "Prod", "Sum", "TopKV2"});
    add({.types = kSums, .highest_rank = 5, .broadcasts = true},
        {"AddV2", "FloorMod", "Greater", "GreaterEqual", "Less", "LessEqual", "Maximum", "Minimum",
         "Mul", "Sub"});
    // clang-format on
    return all;
  }();
  const auto found = kernels.find(op);
  return found != kernels.end() ? found->second : TargetKernel();
}

std::optional<std::string_view> EmittedOp(const Node& node) {
  if (!node.op.starts_with(kEmittedPrefix)) return std::nullopt;
  return std::string_view(node.op).substr(kEmittedPrefix.size());
}

const Node* EmittedAs(const Value* value, std::string_view op) {
  return MadeBy(value, absl::StrCat(kEmittedPrefix, op));
}

}  // namespace tf2onnx
