#include "tflite_ops/versions.h"

#include <algorithm>

#include "tflite_generated.h"

namespace tf2onnx {
namespace {

// Empty for a tensor that has none.
std::vector<double> ScalesOf(const Value* value) {
  const Node* marker = EmittedAs(value, kWithScale);
  return marker != nullptr ? marker->attributes.Get<Tensor>("scale").ToDoubles()
                           : std::vector<double>();
}

int LayerVersion(tflite::BuiltinOperator code, const Node& node) {
  using enum tflite::BuiltinOperator;
  const bool has_bytes = node.input(1)->dtype() == DType::kInt8;
  if (code == TRANSPOSE_CONV) {
    if (node.attributes.Has("activation")) return 4;
    return node.optional_input(3) != nullptr ? 3 : has_bytes ? 2 : 1;
  }
  const bool is_hybrid = has_bytes && IsFloat(node.input(0)->dtype());
  const bool has_channels = ScalesOf(node.input(1)).size() > 1;
  if (node.input(1)->dtype() == DType::kInt4) return 10;
  if (code == FULLY_CONNECTED) return !is_hybrid ? 1 : has_channels ? 12 : 9;
  const Dim& channels = node.input(0)->dim(3);
  if (code == CONV_2D && channels.is_static() && !channels.SameAs(node.input(1)->dim(3))) return 6;
  if (is_hybrid) return has_channels ? 5 : 2;
  return has_bytes ? 3 : 1;
}

// Whether a product of levels is scaled up.
bool Enlarges(const Node& product) {
  const std::vector<double> first = ScalesOf(product.input(0));
  const std::vector<double> second = ScalesOf(product.input(1));
  if (first.empty() || second.empty() || product.output()->uses().empty()) return false;
  const Node& marker = *product.output()->uses()[0].node;
  return EmittedOp(marker) == kWithScale && first[0] * second[0] >= ScalesOf(marker.output())[0];
}

int VersionForInt8(tflite::BuiltinOperator code) {
  using enum tflite::BuiltinOperator;
  // clang-format off
  switch (code) {
    case ADD: case AVERAGE_POOL_2D: case BATCH_MATMUL: case CONCATENATION: case DEPTH_TO_SPACE:
    case DEQUANTIZE: case GATHER: case GELU: case LOGISTIC: case MAXIMUM: case MAX_POOL_2D:
    case MEAN: case MINIMUM: case MIRROR_PAD: case MUL: case PAD: case PADV2: case REDUCE_MAX:
    case REDUCE_MIN: case RELU: case RELU6: case SOFTMAX: case SPACE_TO_DEPTH: case SPLIT_V:
    case STRIDED_SLICE: case SUB: case TANH:
      return 2;
    case BROADCAST_TO: case TILE:
      return 3;
    default:
      return 1;
  }
  // clang-format on
}

int VersionForOperands(tflite::BuiltinOperator code, const Node& node) {
  using enum tflite::BuiltinOperator;
  const Value* x = node.optional_input(0);
  if (x == nullptr) return 1;
  const DType dtype = x->dtype();
  const int64_t rank =
      node.output_count() > 0 && node.output(0)->has_rank() ? node.output(0)->rank() : 0;
  const int by_type = dtype == DType::kInt8 ? VersionForInt8(code) : 1;
  // clang-format off
  switch (code) {
    case CONV_2D: case DEPTHWISE_CONV_2D: case FULLY_CONNECTED: case TRANSPOSE_CONV:
      return LayerVersion(code, node);
    case DEQUANTIZE:
      if (dtype == DType::kInt4) return 6;
      return dtype == DType::kFloat16 ? 3 : ScalesOf(x).size() > 1 ? 5 : by_type;
    case ADD:           return dtype == DType::kInt64 ? 4 : by_type;
    case MUL:           return dtype == DType::kInt64 ? 5 : Enlarges(node) ? 3 : by_type;
    case SUB:           return dtype == DType::kInt64 ? 4 : rank > 4 ? 3 : by_type;
    case DIV:           return rank > 4 ? 2 : 1;
    case RANGE:         return dtype == DType::kInt64 ? 2 : 1;
    case GATHER:        return dtype == DType::kBool ? 3 : by_type;
    case STRIDED_SLICE: return x->rank() > 4 ? 4 : dtype == DType::kBool ? 3 : by_type;
    case MAXIMUM: case MINIMUM: return rank > 4 ? 3 : by_type;
    case PAD: case PADV2:       return rank > 4 ? 4 : by_type;
    case GELU: case RELU:       return SizeOf(dtype) == 1 ? 2 : 1;
    case TRANSPOSE:
      if (rank > 4) return rank > 5 ? 6 : 4;
      return dtype == DType::kBool ? 3 : dtype == DType::kInt8 ? 2 : 1;
    default:
      return by_type;
  }
  // clang-format on
}

}  // namespace

int VersionOf(const Builtin& builtin, const Node& node) {
  return std::max(builtin.version, VersionForOperands(builtin.code, node));
}

}  // namespace tf2onnx
