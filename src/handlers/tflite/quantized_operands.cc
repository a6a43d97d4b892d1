#include "handlers/tflite/quantized_operands.h"

#include "base/limits.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/quantization.h"

namespace tf2onnx {
namespace {

// Their kernels pay no heed to scales, and 0 means the level 0.
bool ComputesOnLevels(std::string_view op) {
  return IsOneOf(
      op, {"BITCAST", "BITWISE_XOR", "CAST", "DILATE", "FLOOR_DIV", "FLOOR_MOD", "HASHTABLE_LOOKUP",
           "MATRIX_DIAG", "MATRIX_SET_DIAG", "NEG", "ONE_HOT", "REDUCE_WINDOW", "RIGHT_SHIFT",
           "SCATTER_ND", "SPARSE_TO_DENSE", "UNIQUE", "WHERE", "ZEROS_LIKE"});
}

// Their kernels pick or average levels, which then have the scale of the output.
bool KeepsLevels(std::string_view op) {
  return IsOneOf(op, {"AVERAGE_POOL_2D",
                      "BATCH_TO_SPACE_ND",
                      "BROADCAST_TO",
                      "DEPTH_TO_SPACE",
                      "DYNAMIC_UPDATE_SLICE",
                      "EMBEDDING_LOOKUP",
                      "EXPAND_DIMS",
                      "FILL",
                      "GATHER",
                      "GATHER_ND",
                      "MAXIMUM",
                      "MAX_POOL_2D",
                      "MINIMUM",
                      "MIRROR_PAD",
                      "PACK",
                      "PAD",
                      "PADV2",
                      "REDUCE_MAX",
                      "REDUCE_MIN",
                      "RESHAPE",
                      "RESIZE_BILINEAR",
                      "RESIZE_NEAREST_NEIGHBOR",
                      "REVERSE_SEQUENCE",
                      "REVERSE_V2",
                      "SELECT",
                      "SELECT_V2",
                      "SLICE",
                      "SPACE_TO_BATCH_ND",
                      "SPACE_TO_DEPTH",
                      "SPLIT",
                      "SPLIT_V",
                      "SQUEEZE",
                      "STRIDED_SLICE",
                      "TILE",
                      "TOPK_V2",
                      "TRANSPOSE",
                      "UNPACK"});
}

Value* ScaleOf(Builder& b, const Value* x, const Quantization& quantization) {
  return ForEachLevel(b, b.Constant(quantization.scale), x, quantization);
}

Value* ZeroOf(Builder& b, const Value* x, const Quantization& quantization) {
  return ForEachLevel(b, b.Constant(quantization.zero), x, quantization);
}

Value* LevelsFor(Builder& b, Value* real, const Quantization& quantization) {
  Value* scale = ScaleOf(b, real, quantization);
  Value* zero = ZeroOf(b, real, quantization);
  if (!quantization.is_for_sums()) return Quantize(b, real, scale, zero);
  constexpr double kLargestFloatInInt32 = 0x1p31 - 128;
  Value* levels = b.Add(b.Op("Round", {b.Div(real, scale)}), b.Cast(zero, DType::kFloat32));
  return b.Cast(b.Clip(levels, INT32_MIN, kLargestFloatInInt32), zero->dtype());
}

// Old files name no activation, and leave a ReLU6 to the range of the levels.
Value* WithinRange(Builder& b, Value* real, const Quantization& quantization) {
  if (quantization.is_for_sums()) return real;
  const auto [lowest, highest] = LevelsOf(quantization.zero.dtype());
  const auto real_of = [&](int64_t level) {
    return ComputedReals(b, b.Scalar(quantization.zero.dtype(), level), quantization);
  };
  if (quantization.is_for_whole_tensor()) return b.Clip(real, real_of(lowest), real_of(highest));
  return b.Min(b.Max(real, real_of(lowest)), real_of(highest));
}

bool AreAlike(const Quantization& a, const Quantization& b) {
  return a.scale.KnownEqual(b.scale) && a.zero.KnownEqual(b.zero);
}

Value* OperandFor(const NodeContext& node, int64_t index) {
  Builder& b = node.builder();
  Value* x = node.optional_input(index);
  const Quantization* own = QuantizationOfInput(node, index);
  if (own == nullptr || own->is_for_sums()) return x;
  const bool is_real = IsFloat(x->dtype());
  const Quantization* result = node.source().output()->quantization.get();
  const bool keeps_levels = KeepsLevels(node.op());
  if (ComputesOnLevels(node.op()) ||
      (keeps_levels && result == nullptr && IsInteger(node.output_dtype())))
    return is_real ? LevelsFor(b, x, *own) : x;

  const bool changes_meaning = keeps_levels && result != nullptr && own->is_for_whole_tensor() &&
                               result->is_for_whole_tensor() &&
                               own->zero.dtype() == result->zero.dtype() &&
                               !AreAlike(*own, *result);
  if (!is_real) return RealsOf(b, x, changes_meaning ? *result : *own);
  const Node* producer = node.source().input(index)->producer();
  if (producer != nullptr && producer->op == "Placeholder") x = WithinRange(b, x, *own);
  return changes_meaning ? WithScaleOf(b, x, *own, *result) : x;
}

Value* StoredResult(const NodeContext& node, Value* result, const Value& output) {
  Builder& b = node.builder();
  if (!output.quantization) return result;
  const Quantization& quantization = *output.quantization;
  const bool is_real = result->dtype() == DType::kFloat32;
  if (!IsFloat(output.dtype())) return is_real ? LevelsFor(b, result, quantization) : result;
  if (!is_real) return ComputedReals(b, result, quantization);
  return KeepsLevels(node.op()) ? result : WithinRange(b, result, quantization);
}

}  // namespace

const Quantization* QuantizationOfInput(const NodeContext& node, int64_t index) {
  const Value* input = node.source().optional_input(index);
  return input != nullptr ? input->quantization.get() : nullptr;
}

Value* ForEachLevel(Builder& b, Value* parameter, const Value* levels,
                    const Quantization& quantization) {
  if (quantization.block_size == 0 || parameter->rank() == 0) return parameter;
  const int64_t axis = quantization.block_axis;
  Dims dims = parameter->dims();
  dims[axis] = dims[axis] * quantization.block_size;
  if (dims[axis].value() > kLongestIndexList || !Compatible(dims, levels->type.shape))
    FailInvalid("its blocks don't fit its shape");
  Ints blocks = Iota(0, dims[axis].value());
  for (int64_t& block : blocks) block /= quantization.block_size;
  Value* indices = b.Constant(Tensor::FromInts(DType::kInt32, {std::ssize(blocks)}, blocks));
  // Folded, it would be as large as the weights.
  return b.Raw("Gather", {parameter, indices}, {{"axis", axis}}, {{parameter->dtype(), dims}})
      ->output();
}

Value* ComputedReals(Builder& b, Value* levels, const Quantization& quantization) {
  Value* scale = b.Constant(quantization.scale);
  Value* zero = b.Cast(b.Constant(quantization.zero), DType::kFloat32);
  Value* x = b.Cast(levels, DType::kFloat32);
  if (quantization.block_size == 0)
    return b.Mul(ConstantScalar(zero) == 0 ? x : b.Sub(x, zero), scale);
  // Each block gets an axis of its own.
  const int64_t inner = quantization.block_axis + 1;
  Ints blocked = quantization.scale.shape();
  blocked.insert(blocked.begin() + inner, quantization.block_size);
  if (zero->rank() > 0) zero = b.Unsqueeze(zero, {inner});
  return b.Reshape(b.Mul(b.Sub(b.Reshape(x, blocked), zero), b.Unsqueeze(scale, {inner})),
                   b.ShapeOf(x));
}

Value* RealsOf(Builder& b, Value* levels, const Quantization& quantization) {
  if (levels->dtype() != quantization.zero.dtype())
    FailInvalid("it reads ", NameOf(levels->dtype()), " for ", NameOf(quantization.zero.dtype()));
  if (quantization.is_for_sums() || (levels->constant() != nullptr && levels->rank() < 2))
    return ComputedReals(b, levels, quantization);
  return Dequantize(b, levels, ScaleOf(b, levels, quantization), ZeroOf(b, levels, quantization));
}

Value* RealInput(const NodeContext& node, int64_t index) {
  Value* x = node.optional_input(index);
  const Quantization* quantization = QuantizationOfInput(node, index);
  return quantization != nullptr && IsInteger(x->dtype())
             ? RealsOf(node.builder(), x, *quantization)
             : x;
}

Value* WithScaleOf(Builder& b, Value* real, const Quantization& from, const Quantization& to) {
  if (AreAlike(from, to) || !from.is_for_whole_tensor() || !to.is_for_whole_tensor()) return real;
  const double shift = from.zero.ToDoubles()[0] - to.zero.ToDoubles()[0];
  return b.Mul(b.Add(b.Div(real, b.Constant(from.scale)), shift), b.Constant(to.scale));
}

Value* AsIfStoredIn(Builder& b, Value* real, const Value& stored) {
  if (!stored.quantization) return real;
  const Quantization& quantization = *stored.quantization;
  if (IsFloat(stored.dtype())) return WithinRange(b, real, quantization);
  return RealsOf(b, LevelsFor(b, real, quantization), quantization);
}

Values WithQuantizedOperands(NodeContext& node, const Handler& handler) {
  Values operands(node.input_count());
  for (int64_t i = 0; i < node.input_count(); ++i) operands[i] = OperandFor(node, i);
  NodeContext on_reals = node.With(operands, node.builder());
  Values results = handler(on_reals);
  for (int64_t i = 0; i < std::min(std::ssize(results), node.output_count()); ++i)
    results[i] = StoredResult(node, results[i], *node.source().output(i));
  return results;
}

}  // namespace tf2onnx
