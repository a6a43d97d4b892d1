// The ops of a dynamically quantized model; see onnx_ops/formulas/own_range.h.
#include "handlers/onnx/fused/integer_products.h"

#include <algorithm>
#include <functional>

#include "handlers/onnx/fused/operands.h"
#include "handlers/onnx/recurrent.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/own_range.h"

namespace tf2onnx {
namespace {

// float32 holds every whole number up to this.
constexpr int64_t kLargestExactSum = int64_t{1} << 24;
constexpr int kBitsOfLevel = 8;

// A vector of zero points lies along `axis`.
Value* StepsAlong(Builder& b, Value* levels, Value* zero, int64_t axis) {
  if (zero == nullptr) return StepsFromZero(b, levels, nullptr);
  if (ElementCount(zero->dims()).Is(1)) return StepsFromZero(b, levels, b.Reshape(zero, Ints{}));
  if (zero->rank() > levels->rank()) FailInvalid("a zero point has too many axes");
  if (zero->rank() == 1) zero = Along(b, zero, NormalizeAxis(axis, levels->rank()), levels->rank());
  return b.Refine(StepsFromZero(b, levels, zero), levels->dims());
}

// Older quantizers add the bias before the Cast.
bool IsOnlyCastToFloats(const Value& sums, bool may_add_bias = true) {
  return std::ranges::all_of(sums.uses(), [&](const Use& use) {
    constexpr int64_t kFloat32Code = 1;
    if (use.node->op == "Add" && may_add_bias && use.node->output_count() == 1)
      return IsOnlyCastToFloats(*use.node->output(), /*may_add_bias=*/false);
    return use.node->op == "Cast" && use.node->attributes.GetOr<int64_t>("to", 0) == kFloat32Code;
  });
}

// The int32 result of `multiply`, which adds up `terms` products of two steps. Where float32 could
// round such a sum, the data is multiplied a few bits at a time.
Value* IntegerSums(const NodeContext& node, Value* data, const Dim& terms,
                   const std::function<Value*(Value*)>& multiply) {
  Builder& b = node.builder();
  if (IsOnlyCastToFloats(*node.source().output())) return b.Cast(multiply(data), DType::kInt32);
  int bits = terms.is_static() ? kBitsOfLevel : 1;
  while (terms.is_static() && terms.value() > (kLargestExactSum >> bits) / UINT8_MAX) {
    if (--bits == 0) FailUnsupported("an int32 sum of ", terms.value(), " products is too long");
  }
  Value* total = nullptr;
  for (int done = 0; done < kBitsOfLevel; done += bits) {
    Value* digit = data;
    if (done + bits < kBitsOfLevel) {
      data = b.Op("Floor", {b.Div(data, 1 << bits)});
      digit = b.Sub(digit, b.Mul(data, 1 << bits));
    }
    Value* part = b.Mul(b.Cast(b.Op("Round", {multiply(digit)}), DType::kInt32), 1 << done);
    total = total != nullptr ? b.Add(total, part) : part;
  }
  return total;
}

Value* MatMulInteger(NodeContext& node) {
  Builder& b = node.builder();
  if (node.input(0)->rank() == 0) FailInvalid("it can't multiply scalars");
  Value* left = StepsAlong(b, node.input(0), node.optional_input(2), -2);
  Value* right = StepsAlong(b, node.input(1), node.optional_input(3), -1);
  return IntegerSums(node, left, left->dim(-1),
                     [&](Value* x) { return PlainOp(node, "MatMul", {x, right}); });
}

Value* ConvInteger(NodeContext& node) {
  Builder& b = node.builder();
  if (node.input(1)->rank() == 0) FailInvalid("its weights are a scalar");
  Value* zero = node.optional_input(2) != nullptr ? node.scalar_input(2) : nullptr;
  Value* weights = StepsAlong(b, node.input(1), node.optional_input(3), 0);
  const Dim terms = ElementCount(Dims(weights->dims().begin() + 1, weights->dims().end()));
  return IntegerSums(node, StepsFromZero(b, node.input(0), zero), terms, [&](Value* x) {
    return PlainOp(node, "Conv", {x, weights}, node.source().attributes);
  });
}

Values DynamicQuantizeLinear(NodeContext& node) {
  const RoundedTensor rounded = RoundToOwnRange(node.builder(), node.input(0));
  return {rounded.levels, rounded.scale, rounded.zero};
}

Value* DynamicQuantizeMatMul(NodeContext& node) {
  const RoundedTensor data = RoundToOwnRange(node.builder(), node.input(0));
  Value* sums =
      ProductOfLevels(node, data.levels, data.zero, node.input(1), node.optional_input(3));
  return ScaledSums(node.builder(), sums, data.scale, node.input(2), node.optional_input(4));
}

Value* MatMulIntegerToFloat(NodeContext& node) {
  Builder& b = node.builder();
  Value* sums = ProductOfLevels(node, node.input(0), node.optional_input(4), node.input(1),
                                node.optional_input(5));
  return b.Cast(ScaledSums(b, sums, node.input(2), node.input(3), node.optional_input(6)),
                node.input(2)->dtype());
}

// Its weights are those of LSTM transposed, with a scale for each direction or for each gate's
// unit.
Values DynamicQuantizeLstm(NodeContext& node) {
  Builder& b = node.builder();
  Values inputs = node.inputs();
  for (const int64_t i : {1, 2}) inputs[i] = b.Transpose(node.input_of_rank(i, 3), {0, 2, 1});
  const auto product_of = [&](int64_t input, int64_t direction) -> CellProduct {
    const auto own = [&](Value* x) {
      if (!x->dim(0).is_static() || x->dim(0).value() <= direction)
        FailInvalid("an input lacks a direction");
      return b.Squeeze(b.Slice(x, 0, direction, direction + 1), {0});
    };
    const auto parameter = [&](int64_t index) {
      Value* x = node.input(index);
      if (x->rank() != 1 && x->rank() != 2) FailInvalid("its scales need 1 axis or 2");
      return own(x);
    };
    const int64_t first = input == 1 ? 8 : 10;
    Value* weights = StepsAlong(b, own(node.input(input)), parameter(first + 1), -1);
    return [weights, scale = parameter(first)](Builder& at, Value* x) {
      const RoundedTensor data = RoundToOwnRange(at, x);
      Value* sums = at.Op("MatMul", {StepsFromZero(at, data.levels, data.zero), weights});
      return ScaledSums(at, sums, data.scale, scale, nullptr);
    };
  };
  NodeContext lstm = node.With(inputs, b);
  return RoundingLstm(lstm, product_of);
}

}  // namespace

Value* ProductOfLevels(const NodeContext& node, Value* left, Value* left_zero, Value* right,
                       Value* right_zero) {
  Builder& b = node.builder();
  return PlainOp(node, "MatMul",
                 {StepsAlong(b, left, left_zero, -2), StepsAlong(b, right, right_zero, -1)});
}

Value* ScaledSums(Builder& b, Value* sums, Value* first_scale, Value* second_scale, Value* bias) {
  Value* scale = b.Mul(b.Cast(first_scale, sums->dtype()), b.Cast(second_scale, sums->dtype()));
  return WithLastAxisBias(b, b.Refine(b.Mul(sums, scale), sums->dims()), bias);
}

void RegisterOnnxIntegerProducts(Registry& registry) {
  registry.Add("DynamicQuantizeLinear", DynamicQuantizeLinear);
  registry.Add("MatMulInteger", MatMulInteger);
  registry.Add("ConvInteger", ConvInteger);
  registry.Limit({"ConvInteger", "MatMulInteger"},
                 "at most 32,896 products in a sum, unless it is cast to float32");
  registry.Add("com.microsoft.DynamicQuantizeMatMul", DynamicQuantizeMatMul);
  registry.Add("com.microsoft.MatMulIntegerToFloat", MatMulIntegerToFloat);
  registry.Add("com.microsoft.DynamicQuantizeLSTM", DynamicQuantizeLstm);
  registry.Limit("com.microsoft.DynamicQuantizeLSTM",
                 "rounds the states of a batch together, as ONNX Runtime does on one thread");
}

}  // namespace tf2onnx
