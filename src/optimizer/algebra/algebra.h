#pragma once

#include <array>
#include <optional>
#include <vector>

#include "onnx_ops/builder.h"

// Reads float arithmetic whatever the order and grouping of its operands, so that one pattern
// covers many spellings.
namespace tf2onnx {

// Whether the value is float32 or float16. Float64 is not fused, as attributes are only float32.
bool IsFusedType(const Value* value);

// The relative error that rounding may cause in a few constants of this type.
double Tolerance(DType dtype);
// Whether two numbers are equal within that tolerance.
bool IsAbout(double number, double wanted, DType dtype);

struct ScalarOperand {
  Value* variable;
  double number;
  bool number_is_first;
};
// Matches a binary node with one constant number, which adds no axes to the result.
std::optional<ScalarOperand> MatchScalarOperand(const Node* node);

// Returns the x of x * x or x ** 2, or null.
Value* SquaredValue(const Value* value);

// Returns the Erf of erf(x) or where(isnan(x), x, erf(x)), or null.
const Node* ErfBehind(const Value* value);

// Whether the node rounds to whole numbers or compares, so that an error in the last bit of its
// input can change its result by a whole step.
bool RoundsOrCompares(const Node& node);

// Whether the node is a Div whose result soon reaches such a node. It must not become a
// multiplication by the inverse, as 41 * (1 / 41) is below 1.
bool NeedsExactQuotient(const Node& node);

// coefficient * factors / divisors
struct Product {
  double coefficient = 1;
  Values factors;
  Values divisors;

  // Removes one factor, and returns whether it was there.
  bool Take(const Value* factor);
  // Multiplies `x` by the whole product.
  Value* ApplyTo(Builder& builder, Value* x) const;
};
// Flattens nested Mul, Div, Neg and Reciprocal. An operand that has other users stays one factor.
Product AsProduct(Value* root);
// The same, but `value` itself also stays one factor if it has other users.
Product AsOwnProduct(Value* value);

struct Term {
  Value* value;
  double sign;
};
// Flattens nested Add and Sub. An operand that has other users stays one term.
std::vector<Term> AsSum(Value* root);

// The coefficients of 1, x, x^2 and x^3.
using Cubic = std::array<double, 4>;
// Reads `value` as a polynomial in x. Fails if two terms have the same degree: they could cancel,
// which loses digits or turns infinity into NaN.
std::optional<Cubic> AsCubicIn(const Value* value, const Value* x);
bool IsAbout(const std::optional<Cubic>& cubic, const Cubic& wanted, DType dtype);

// Walks up through Add, Sub, Mul and Div with a constant number, and returns the value above them.
// Stops at a value that has other users.
Value* BelowScalarArithmetic(Value* value);

}  // namespace tf2onnx
