#pragma once

#include <array>
#include <optional>
#include <vector>

#include "onnx_ops/builder.h"

// Reads float arithmetic whatever the order and grouping of its operands, so that one pattern
// covers many spellings.
namespace tf2onnx {

// The types that the fused ops run in. Their attributes would round a float64.
bool IsFusedType(const Value* value);

// Whether two numbers are the same but for the rounding of constants of this type.
bool IsAbout(double number, double wanted, DType dtype);

struct ScalarOperand {
  Value* variable;
  double number;
  bool number_is_first;
};
// Matches a binary node with one constant number, which adds no axes to the result.
std::optional<ScalarOperand> MatchScalarOperand(const Node* node);

// The x of x * x or x ** 2, or null.
Value* SquaredValue(const Value* value);

// The Erf that makes `value`, also through the Where that restores its NaN; or null.
const Node* ErfBehind(const Value* value);

// Whether the node is a Div whose result is soon cut to a whole number or compared. Multiplying by
// the inverse would not do there, as 41 * (1 / 41) is below 1.
bool NeedsExactQuotient(const Node& node);

struct Product {
  double coefficient = 1;
  Values factors;
  Values divisors;

  // Removes one factor, and returns whether it was there.
  bool Take(const Value* factor);
  // Multiplies `x` by all of it.
  Value* ApplyTo(Builder& builder, Value* x) const;
};
// Below `root`, it opens only values that nothing else uses.
Product AsProduct(Value* root);
// The same, but a `value` that has other users is a factor as it is.
Product AsOwnProduct(Value* value);

struct Term {
  Value* value;
  double sign;
};
// Below `root`, it opens only values that nothing else uses.
std::vector<Term> AsSum(Value* root);

// The coefficients of 1, x, x^2 and x^3.
using Cubic = std::array<double, 4>;
// Nothing where terms could cancel, as that would lose digits or turn infinity into NaN.
std::optional<Cubic> AsCubicIn(const Value* value, const Value* x);
bool IsAbout(const std::optional<Cubic>& cubic, const Cubic& wanted, DType dtype);

// What `value` is computed from by adding and multiplying numbers. It stops at a shared value.
Value* BelowScalarArithmetic(Value* value);

}  // namespace tf2onnx
