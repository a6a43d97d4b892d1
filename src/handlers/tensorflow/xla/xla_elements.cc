// XLA's ops that leave each element where it is.
#include <algorithm>
#include <cmath>

#include "handlers/registry.h"
#include "ir/axes.h"
#include "onnx_ops/einsum_labels.h"
#include "onnx_ops/formulas/axis_lists.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

// Gives the operand of lower rank the other one's rank.
Values XlaBroadcastHelper(NodeContext& node) {
  const Ints axes = node.ConstantInts(2, "axes");
  Values operands = {node.input(0), node.input(1)};
  if (axes.empty()) return operands;
  const int64_t rank = std::max(operands[0]->rank(), operands[1]->rank());
  Value*& lower = operands[operands[0]->rank() < rank ? 0 : 1];
  RequireDistinctAxes(axes, rank, "broadcast axes");
  if (std::ssize(axes) != lower->rank() || !std::ranges::is_sorted(axes))
    FailInvalid("its axes ", ToString(axes), " can't place ", ToString(lower->type));
  lower = node.builder().Unsqueeze(lower, Without(Iota(0, rank), axes));
  return operands;
}

struct FloatFormat {
  int exponent_bits;
  int mantissa_bits;

  double SmallestNormal() const { return std::ldexp(1, 2 - (1 << (exponent_bits - 1))); }
  double Overflow() const { return std::ldexp(1, 1 << (exponent_bits - 1)); }
};

// Rounds finite float64 values of `source` to fewer bits, with ties to even.
Value* WithMantissaBits(Builder& b, Value* x, const FloatFormat& source, int bits) {
  // Veltkamp's splitting.
  Value* scaled = b.Mul(x, std::ldexp(1, 52 - bits) + 1);
  Value* normal = b.Sub(scaled, b.Sub(scaled, x));
  // Subnormal values have one fixed step, to which adding a large number rounds them.
  const double large = std::ldexp(1.5 * source.SmallestNormal(), 52 - bits);
  Value* size = b.Op("Abs", {x});
  Value* subnormal = b.Mul(b.Sub(b.Add(size, large), large), b.Op("Sign", {x}));
  return b.Where(b.Less(size, source.SmallestNormal()), subnormal, normal);
}

Value* XlaReducePrecision(NodeContext& node) {
  Builder& b = node.builder();
  const DType dtype = node.input(0)->dtype();
  const int64_t exponent_bits = node.attr<int64_t>("exponent_bits");
  const int64_t mantissa_bits = node.attr<int64_t>("mantissa_bits");
  if (!IsFloat(dtype) || exponent_bits < 1 || mantissa_bits < 0)
    FailInvalid("it needs floats, and at least one exponent bit");
  if (dtype == DType::kFloat64) FailUnsupported("float64 is not supported");
  if (mantissa_bits == 0) FailUnsupported("a mantissa of no bits is not supported");
  const FloatFormat source = dtype == DType::kFloat16
                                 ? FloatFormat{5, 10}
                                 : FloatFormat{8, dtype == DType::kFloat32 ? 23 : 7};
  Value* y = b.Cast(node.input(0), DType::kFloat64);
  if (mantissa_bits < source.mantissa_bits) {
    Value* is_finite = b.Less(b.Op("Abs", {y}), kInfinity);
    y = b.Where(is_finite, WithMantissaBits(b, y, source, static_cast<int>(mantissa_bits)), y);
  }
  if (exponent_bits < source.exponent_bits) {
    const FloatFormat narrow = {static_cast<int>(exponent_bits), 0};
    Value* size = b.Op("Abs", {y});
    Value* factor = b.Where(b.Less(size, narrow.Overflow()), b.Scalar(y->dtype(), 1), kInfinity);
    y = b.Mul(y, b.Where(b.Less(size, narrow.SmallestNormal()), 0, factor));
  }
  return b.Cast(y, dtype);
}

}  // namespace

void RegisterXlaElements(Registry& registry) {
  // These only advise the compiler.
  registry.Add({"XlaSharding", "XlaSetBound"}, [](NodeContext& node) { return node.input(0); });
  registry.Add("XlaOptimizationBarrier", [](NodeContext& node) -> Values {
    if (node.input_count() != node.output_count()) FailInvalid("it needs a result for each input");
    return node.inputs();
  });
  registry.Add("XlaBroadcastHelper", XlaBroadcastHelper);
  registry.Add("XlaReducePrecision", XlaReducePrecision);
  registry.Limit("XlaReducePrecision", "not float64; at least one bit of mantissa");
}

}  // namespace tf2onnx
