#include "tf_ops/target_ops.h"

#include "absl/container/flat_hash_map.h"
#include "ir/match.h"

namespace tf2onnx {
namespace {

constexpr std::string_view kPrefix = "tf.";

// Other types are widened to these. The sets leave out kernels that some versions lack.
constexpr TypeSet kBool = Only(DType::kBool);
constexpr TypeSet kF32 = Only(DType::kFloat32);
constexpr TypeSet kI32 = Only(DType::kInt32);
constexpr TypeSet kFloats = kF32 | Only(DType::kFloat64);
constexpr TypeSet kInts = kI32 | Only(DType::kInt64);
constexpr TypeSet kNumbers = kFloats | kInts;
constexpr TypeSet kSums = kNumbers | Only(DType::kUInt64);
constexpr TypeSet kBytes = Only(DType::kInt8) | Only(DType::kUInt8);
constexpr TypeSet kAllInts = kInts | kBytes | Only(DType::kInt16) | Only(DType::kUInt16) |
                             Only(DType::kUInt32) | Only(DType::kUInt64);
constexpr TypeSet kMoved = kSums | kBool | kBytes | Only(DType::kString);
constexpr TypeSet kAny = ~TypeSet{0};
constexpr TypeSet kLite = kF32 | kInts;
constexpr TypeSet kLiteMoved = kLite | kBool;
constexpr TypeSet kLiteAll =
    (kAllInts & ~Only(DType::kUInt64)) | kF32 | kBool | Only(DType::kFloat16);

constexpr TargetOp Broadcasting(TypeSet types, TargetOp::Kernel tflite = {}, int builtin = -1,
                                int version = 1, int64_t first_data = 0) {
  return {{types, 5}, tflite, builtin, version, true, first_data};
}

}  // namespace

const TargetOp& FindTargetOp(std::string_view op) {
  static const absl::flat_hash_map<std::string_view, TargetOp> ops = {
      {"Abs", {{kNumbers}, {kF32}, 101}},
      {"Acos", {{kFloats}}},
      {"Acosh", {{kFloats}}},
      {"AddV2", Broadcasting(kSums, {kLite, 6}, 0)},
      {"ArgMax", {{kNumbers, 7}, {kF32 | kI32}, 56}},
      {"ArgMin", {{kNumbers, 7}, {kF32 | kI32}, 79}},
      {"Asin", {{kFloats}}},
      {"Asinh", {{kFloats}}},
      {"Atan", {{kFloats}}},
      {"Atan2", {{}, {kF32}, 156}},
      {"Atanh", {{kFloats}}},
      {"AvgPool", {{kFloats}, {kF32}, 1}},
      {"BatchMatMulV2", {{kNumbers}, {kF32, 5}, 126}},
      {"BiasAdd", {{kNumbers}}},
      {"BitwiseAnd", Broadcasting(kAllInts)},
      {"BitwiseOr", Broadcasting(kAllInts)},
      {"BitwiseXor", Broadcasting(kAllInts)},
      {"BroadcastTo", {{kMoved, 5}, {kLiteMoved, 8}, 130, 2}},
      {"Cast", {{kAny}, {kLiteAll}, 53}},
      {"Ceil", {{kFloats}, {kF32}, 104}},
      {"ConcatV2", {{kMoved}, {kLiteMoved, 6}, 2}},
      {"Conv2D", {{kFloats}, {kF32}, 3}},
      {"Conv2DBackpropInput", {{kFloats}, {kF32}, 67, 1, false, 1}},
      {"Conv3D", {{kFloats}, {kF32}, 132}},
      {"Cos", {{kFloats}, {kF32}, 108}},
      {"Cosh", {{kFloats}}},
      {"Cumsum", {{kNumbers}, {kLite}, 128}},
      {"DepthToSpace", {{kNumbers | kBool}, {kLite}, 5}},
      {"DepthwiseConv2dNative", {{kFloats}, {kF32}, 4, 2}},
      {"Dequantize", {{}, {kAny}, 6, 3}},
      {"Div", Broadcasting(kInts | Only(DType::kUInt64), {kI32, 5}, 42)},
      {"Elu", {{kFloats}, {kF32}, 111}},
      {"EmptyTensorList", {{kAny}}},
      {"Equal", Broadcasting(kMoved, {kLiteMoved, 4}, 71)},
      {"Erf", {{kFloats}}},
      {"Exp", {{kFloats}, {kF32}, 47}},
      {"Expm1", {{kFloats}}},
      {"Floor", {{kFloats}, {kF32}, 8}},
      {"FloorMod", Broadcasting(kSums, {kLite, 4}, 95)},
      {"FullyConnected", {{}, {kF32, 6}, 9, 5}},
      {"GatherV2", {{kMoved}, {kLiteMoved | kBytes}, 36}},
      {"Gelu", {{}, {kF32}, 150}},
      {"Greater", Broadcasting(kSums, {kLite, 4}, 61)},
      {"GreaterEqual", Broadcasting(kSums, {kLite, 4}, 62)},
      {"HardSwish", {{}, {kF32}, 117}},
      {"Identity", {{kAny}, {kLiteAll}, 53}},
      {"Invert", {{kAllInts}}},
      {"LeakyRelu", {{kFloats}, {kF32}, 98}},
      {"LeftShift", Broadcasting(kAllInts)},
      {"Less", Broadcasting(kSums, {kLite, 4}, 58)},
      {"LessEqual", Broadcasting(kSums, {kLite, 4}, 63)},
      {"Log", {{kFloats}, {kF32}, 73}},
      {"Log1p", {{kFloats}}},
      {"LogicalAnd", Broadcasting(kBool, {kBool, 4}, 86)},
      {"LogicalNot", {{kBool}, {kBool}, 87}},
      {"LogicalOr", Broadcasting(kBool, {kBool, 4}, 84)},
      {"MatMul", {{kNumbers}}},
      {"MatrixDeterminant", {{kFloats}}},
      {"Max", {{kSums}, {kLite, 6}, 82}},
      {"MaxPool", {{kFloats}, {kF32}, 17}},
      {"Maximum", Broadcasting(kSums, {kLite, 5}, 55)},
      {"Mean", {{kNumbers}, {kLite, 6}, 40}},
      {"Min", {{kSums}, {kLite, 6}, 89}},
      {"Minimum", Broadcasting(kSums, {kLite, 5}, 57)},
      {"MirrorPad", {{kNumbers | kBool | Only(DType::kString), 5}, {kLite}, 100}},
      {"Mul", Broadcasting(kSums, {kLite, 6}, 18)},
      {"Neg", {{kNumbers}, {kLite}, 59}},
      {"NonMaxSuppressionV3", {{kF32}}},
      {"NotEqual", Broadcasting(kMoved, {kLiteMoved, 4}, 72)},
      {"PRelu", {{}, {kF32, 4}, 54}},
      {"Pad", {{kNumbers, 6}, {kLite, 5}, 34}},
      {"PadV2", {{kMoved, 6}, {kLite, 5}, 60}},
      {"Pow", Broadcasting(kNumbers, {kF32 | kI32, 4}, 78)},
      {"Prod", {{kSums}, {kLite, 6}, 81}},
      {"Range", {{kNumbers}, {kLite}, 96}},
      {"RealDiv", Broadcasting(kFloats, {kF32, 5}, 42)},
      {"Relu", {{kFloats}, {kF32}, 19}},
      {"Relu6", {{kFloats}, {kF32}, 21}},
      {"ReluN1To1", {{}, {kF32}, 20}},
      {"Reshape", {{kAny}, {kLiteAll}, 22}},
      {"ResizeBilinear", {{kF32}, {kF32}, 23, 3}},
      {"ResizeNearestNeighbor", {{kF32}, {kF32}, 97, 3}},
      {"ReverseSequence", {{kNumbers | kBool, 5}, {kLite}, 112}},
      {"RightShift", Broadcasting(kAllInts)},
      {"Round", {{kFloats}, {kF32}, 116}},
      {"Rsqrt", {{kFloats}, {kF32}, 76}},
      {"SelectV2", Broadcasting(kMoved, {kLiteMoved, 5}, 123, 1, 1)},
      {"Shape", {{kAny}, {kLiteAll}, 77}},
      {"Sigmoid", {{kFloats}, {kF32}, 14}},
      {"Sign", {{kNumbers}}},
      {"Sin", {{kFloats}, {kF32}, 66}},
      {"Sinh", {{kFloats}}},
      {"Softmax", {{kFloats, 5}, {kF32, 6}, 25}},
      {"Softplus", {{kFloats}}},
      {"SpaceToDepth", {{kNumbers | kBool}, {kLite}, 26}},
      {"SplitV", {{kMoved}, {kLite}, 102}},
      {"Sqrt", {{kFloats}, {kF32}, 75}},
      {"Squeeze", {{kAny}, {kLiteAll, 8}, 43}},
      {"StatelessIf", {{kAny}}},
      {"StatelessWhile", {{kAny}}},
      {"StridedSlice", {{kMoved, 8}, {kLiteMoved, 5}, 45}},
      {"Sub", Broadcasting(kSums, {kLite, 6}, 41)},
      {"Sum", {{kSums}, {kLite, 6}, 74}},
      {"Tan", {{kFloats}}},
      {"Tanh", {{kFloats}, {kF32}, 28}},
      {"TensorListPushBack", {{kAny}}},
      {"TensorListReserve", {{kAny}}},
      {"TensorListSetItem", {{kAny}}},
      {"TensorListStack", {{kAny}}},
      {"Tile", {{kMoved, 8}, {kLiteMoved}, 69}},
      {"TopKV2", {{kSums}, {kLite}, 48}},
      {"Transpose", {{kMoved}, {kLiteMoved | kBytes, 6}, 39}},
      {"UnsortedSegmentMax", {{kNumbers}, {kF32 | kI32}, 154}},
      {"UnsortedSegmentMin", {{kNumbers}, {kF32 | kI32}, 157}},
      {"UnsortedSegmentProd", {{kNumbers}, {kF32 | kI32}, 153}},
      {"UnsortedSegmentSum", {{kNumbers}, {kF32 | kI32}, 155}},
      {"Where", {{kBool, 8}, {kBool}, 109}},
  };
  const auto found = ops.find(op);
  if (found == ops.end()) FailInternal("no target has an op called ", op);
  return found->second;
}

std::optional<std::string_view> EmittedOp(const Node& node) {
  if (!node.op.starts_with(kPrefix)) return std::nullopt;
  return std::string_view(node.op).substr(kPrefix.size());
}

const Node* EmittedAs(const Value* value, std::string_view op) {
  return MadeBy(value, absl::StrCat(kPrefix, op));
}

Values EmitMany(Builder& b, std::string_view op, const Values& inputs,
                const std::vector<Type>& types, Attributes attributes) {
  return b.Raw(absl::StrCat(kPrefix, op), inputs, std::move(attributes), types)->outputs();
}

Value* Emit(Builder& b, std::string_view op, const Values& inputs, const Type& type,
            Attributes attributes) {
  return EmitMany(b, op, inputs, {type}, std::move(attributes))[0];
}

Value* EmitElementwise(Builder& b, std::string_view op, const Values& inputs,
                       Attributes attributes) {
  Type type = inputs.at(0)->type;
  for (const Value* input : inputs) type.shape = Broadcast(type.shape, input->type.shape);
  return Emit(b, op, inputs, type, std::move(attributes));
}

}  // namespace tf2onnx
