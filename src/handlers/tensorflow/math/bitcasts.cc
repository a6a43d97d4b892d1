// Bitcast. ONNX can't reinterpret bytes, so this uses arithmetic.
#include <numbers>

#include "handlers/registry.h"
#include "handlers/tensorflow/math/digits.h"
#include "ir/match.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/tensor_movement.h"

namespace tf2onnx {
namespace {

// Converts between floats and their IEEE 754 encodings. Every step is exact in float64.
class FloatCodec {
 public:
  FloatCodec(Builder& builder, DType dtype)
      : b_(builder),
        dtype_(dtype),
        width_(BitWidth(dtype)),
        fraction_bits_(FractionBits(dtype)),
        bias_((int64_t{1} << (width_ - fraction_bits_ - 2)) - 1),
        unit_(int64_t{1} << fraction_bits_),
        sign_bit_(int64_t{-1} << (width_ - 1)) {}

  Value* Encode(Value* x) {
    x = b_.Cast(x, DType::kFloat64);
    Value* is_nan = b_.Op("IsNaN", {x});
    Value* size = b_.Where(is_nan, kInfinity, b_.Op("Abs", {x}));
    // Rounding the logarithm gives the exponent, or one more than it.
    Value* logarithm = b_.Div(b_.Op("Log", {size}), std::numbers::ln2);
    Value* nearest = b_.Min(b_.Max(FloorAfterAddingHalf(b_, logarithm), -bias_), bias_);
    Value* too_high = b_.Cast(b_.Less(size, TwoToThe(nearest)), DType::kFloat64);
    Value* exponent = b_.Max(b_.Sub(nearest, too_high), 1 - bias_);
    // The significand's leading 1 carries into the exponent field. Infinity has 2 there, and NaN
    // 2.5.
    Value* significand = b_.Where(is_nan, 2.5, b_.Min(b_.Div(size, TwoToThe(exponent)), 2));
    Value* magnitude = b_.Add(b_.Mul(b_.Int64(b_.Add(exponent, bias_ - 1)), unit_),
                              b_.Int64(b_.Mul(significand, unit_)));
    Value* bits = b_.Add(magnitude, b_.Where(HasSignBit(b_, x), sign_bit_, 0));
    return b_.Cast(bits, IntegerOfWidth(width_, true));
  }

  // Takes signed integers.
  Value* Decode(Value* bits) {
    bits = b_.Int64(bits);
    Value* is_negative = b_.Less(bits, 0);
    Value* magnitude = b_.Sub(bits, b_.Where(is_negative, sign_bit_, 0));
    Value* field = b_.Div(magnitude, unit_);
    Value* fraction = b_.Cast(b_.Sub(magnitude, b_.Mul(field, unit_)), DType::kFloat64);
    Value* biased = b_.Cast(field, DType::kFloat64);
    Value* significand = b_.Add(b_.Div(fraction, unit_), b_.Min(biased, 1));
    Value* finite = b_.Mul(significand, TwoToThe(b_.Sub(b_.Max(biased, 1), bias_)));
    Value* special = b_.Where(b_.Less(0, fraction), b_.Scalar(DType::kFloat64, kNaN), kInfinity);
    Value* size = b_.Where(b_.Less(2 * bias_, field), special, finite);
    return b_.Cast(NegatedWhere(b_, is_negative, size), dtype_);
  }

 private:
  static int64_t FractionBits(DType dtype) {
    if (dtype == DType::kBFloat16) return 7;
    if (dtype == DType::kFloat16) return 10;
    return dtype == DType::kFloat32 ? 23 : 52;
  }

  Value* TwoToThe(Value* exponent) { return b_.Binary("Pow", 2, exponent); }

  Builder& b_;
  DType dtype_;
  int64_t width_;
  int64_t fraction_bits_;
  int64_t bias_;
  int64_t unit_;
  int64_t sign_bit_;
};

Tensor BitcastConstant(const Tensor& x, DType dtype) {
  Ints shape = x.shape();
  if (SizeOf(dtype) > SizeOf(x.dtype())) shape.pop_back();
  if (SizeOf(dtype) < SizeOf(x.dtype())) shape.push_back(SizeOf(x.dtype()) / SizeOf(dtype));
  return Reinterpreted(x, dtype, shape);
}

// Whether these floats were bitcast from integers. Their bits may then be those of a NaN.
bool CarriesIntegers(const Value* floats) {
  constexpr int kMostSteps = 64;
  const Node* node = floats->producer();
  for (int step = 0; step < kMostSteps && node != nullptr && !node->inputs().empty(); ++step) {
    if (node->op == "Bitcast") return IsInteger(node->input(0)->dtype());
    if (!IsOneOf(node->op, {"ConcatV2", "ExpandDims", "GatherV2", "Identity", "Pack", "Reshape",
                            "Slice", "Squeeze", "StridedSlice", "Transpose"})) {
      break;
    }
    node = node->input(0)->producer();
  }
  return false;
}

Value* Bitcast(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const DType from = x->dtype();
  const DType to = StorageType(node.output_dtype());
  for (const DType dtype : {from, to}) {
    if (!IsInteger(dtype) && !IsFloat(dtype)) FailInvalid("it takes only numbers");
  }
  if (from == to) return x;
  const int64_t from_width = BitWidth(from);
  const int64_t to_width = BitWidth(to);
  if (to_width > from_width && x->has_rank()) x = b.RefineAxis(x, -1, to_width / from_width);
  if (x->constant() != nullptr) return b.Constant(BitcastConstant(*x->constant(), to));

  if (IsFloat(from)) {
    if (CarriesIntegers(node.source().input(0))) {
      FailUnsupported("integers can't be carried through floats, as ONNX loses the bits of a NaN");
    }
    node.Warn("a NaN loses its sign and payload, as ONNX can't read the bits of a float");
    x = FloatCodec(b, from).Encode(x);
  }
  const DType integer = IsFloat(to) ? IntegerOfWidth(to_width, true) : to;
  if (to_width < from_width) x = SplitIntoDigits(b, x, to_width);
  if (to_width > from_width) {
    x = JoinDigits(node, b.Cast(x, IntegerOfWidth(from_width, false)), from_width, integer);
  }
  x = b.Cast(x, integer);
  return IsFloat(to) ? FloatCodec(b, to).Decode(x) : x;
}

// A complex tensor already is stored as pairs of floats.
Value* ComplexBitcast(NodeContext& node) {
  Value* x = node.input(0);
  if (x->dtype() != StorageType(node.output_dtype())) {
    FailUnsupported("complex numbers can only be read as pairs of their own floats");
  }
  return x->has_rank() ? node.builder().RefineAxis(x, -1, 2) : x;
}

}  // namespace

void RegisterBitcasts(Registry& registry) {
  registry.Add("Bitcast", Bitcast);
  registry.Add("Bitcast", ComplexBitcast, Operands::kComplex);
  registry.Limit("Bitcast", "a NaN loses its sign and payload, so floats can't carry integers");
  registry.Limit("Bitcast", "complex numbers only to and from their own floats");
}

}  // namespace tf2onnx
