#include "optimizer/algebra/algebra.h"

#include <algorithm>
#include <cmath>

#include "ir/match.h"
#include "onnx_ops/op_traits.h"

namespace tf2onnx {
namespace {

// How far a match looks up. This covers the known spellings, and bounds the time for each node.
constexpr int kDeepest = 6;

bool HasOneUse(const Value* value) { return value->uses().size() == 1; }

void Collect(Value* value, bool divides, int depth, Product& product) {
  const Node* node = value->producer();
  const bool opens = node != nullptr && depth < kDeepest && (depth == 0 || HasOneUse(value));
  if (!opens || !IsOneOf(node->op, {"Mul", "Div", "Neg", "Reciprocal"})) {
    (divides ? product.divisors : product.factors).push_back(value);
    return;
  }
  if (node->op == "Neg") product.coefficient *= -1;
  const std::optional<ScalarOperand> scalar = MatchScalarOperand(node);
  for (int64_t i = 0; i < std::ssize(node->inputs()); ++i) {
    const bool below = divides != (node->op == "Reciprocal" || (node->op == "Div" && i == 1));
    if (scalar && node->input(i) != scalar->variable) {
      product.coefficient *= below ? 1 / scalar->number : scalar->number;
    } else {
      Collect(node->input(i), below, depth + 1, product);
    }
  }
}

void Collect(Value* value, double sign, int depth, std::vector<Term>& terms) {
  const Node* node = value->producer();
  const bool opens = node != nullptr && depth < 2 && (depth == 0 || HasOneUse(value));
  if (!opens || !IsOneOf(node->op, {"Add", "Sub"})) {
    terms.push_back({value, sign});
    return;
  }
  Collect(node->input(0), sign, depth + 1, terms);
  Collect(node->input(1), node->op == "Sub" ? -sign : sign, depth + 1, terms);
}

std::optional<Cubic> Plus(Cubic a, const Cubic& b, double sign) {
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] != 0 && b[i] != 0) return std::nullopt;
    a[i] += sign * b[i];
  }
  return a;
}

std::optional<Cubic> Times(const std::optional<Cubic>& a, const Cubic& b) {
  if (!a || *a == Cubic{} || b == Cubic{}) return std::nullopt;
  Cubic product{};
  for (size_t i = 0; i < b.size(); ++i) {
    for (size_t j = 0; j < b.size(); ++j) {
      const double term = (*a)[i] * b[j];
      if (term == 0) continue;
      if (i + j >= product.size() || product[i + j] != 0) return std::nullopt;
      product[i + j] = term;
    }
  }
  return product;
}

std::optional<Cubic> CubicIn(const Value* value, const Value* x, int depth) {
  if (value == x) return Cubic{0, 1};
  const Node* node = value->producer();
  if (node == nullptr || depth > kDeepest) return std::nullopt;
  if (node->op == "Neg") return Times(CubicIn(node->input(0), x, depth + 1), {-1});
  if (!IsOneOf(node->op, {"Add", "Sub", "Mul", "Div", "Pow"})) return std::nullopt;
  const std::optional<ScalarOperand> scalar = MatchScalarOperand(node);
  const auto operand = [&](int64_t i) -> std::optional<Cubic> {
    if (scalar && node->input(i) != scalar->variable) return Cubic{scalar->number};
    return CubicIn(node->input(i), x, depth + 1);
  };
  const std::optional<Cubic> a = operand(0);
  const std::optional<Cubic> b = a ? operand(1) : std::nullopt;
  if (!a || !b) return std::nullopt;
  if (node->op == "Mul") return Times(a, *b);
  if (node->op == "Add" || node->op == "Sub") return Plus(*a, *b, node->op == "Add" ? 1 : -1);
  if (!scalar || scalar->number_is_first) return std::nullopt;
  if (node->op == "Div") return Times(a, {1 / scalar->number});
  if (scalar->number == 2) return Times(a, *a);
  return scalar->number == 3 ? Times(Times(a, *a), *a) : std::nullopt;
}

}  // namespace

bool IsFusedType(const Value* value) {
  return value->dtype() == DType::kFloat32 || value->dtype() == DType::kFloat16;
}

double Tolerance(DType dtype) { return dtype == DType::kFloat16 ? 1e-3 : 5e-7; }

bool IsAbout(double number, double wanted, DType dtype) {
  return std::abs(number - wanted) <= std::abs(wanted) * Tolerance(dtype);
}

bool IsAbout(const std::optional<Cubic>& cubic, const Cubic& wanted, DType dtype) {
  return cubic && std::ranges::equal(*cubic, wanted,
                                     [&](double a, double b) { return IsAbout(a, b, dtype); });
}

std::optional<ScalarOperand> MatchScalarOperand(const Node* node) {
  const auto operands = node != nullptr ? MatchConstantOperand(*node) : std::nullopt;
  const std::optional<double> number = operands ? ConstantScalar(operands->constant) : std::nullopt;
  if (!operands || !number) return std::nullopt;
  Value* x = operands->variable;
  if (operands->constant->rank() > (x->has_rank() ? x->rank() : 0)) return std::nullopt;
  return ScalarOperand{x, *number, operands->constant_is_first};
}

Value* SquaredValue(const Value* value) {
  const Node* mul = MadeBy(value, "Mul");
  if (mul != nullptr && mul->input(0) == mul->input(1)) return mul->input(0);
  const std::optional<ScalarOperand> power = MatchScalarOperand(MadeBy(value, "Pow"));
  return power && !power->number_is_first && power->number == 2 ? power->variable : nullptr;
}

const Node* ErfBehind(const Value* value) {
  const Node* where = MadeBy(value, "Where");
  if (where == nullptr) return MadeBy(value, "Erf");
  const Node* erf = MadeBy(where->input(2), "Erf");
  const Node* is_nan = MadeBy(where->input(0), "IsNaN");
  const bool restores_nan = erf != nullptr && is_nan != nullptr &&
                            erf->input(0) == where->input(1) && is_nan->input(0) == where->input(1);
  return restores_nan ? erf : nullptr;
}

bool Product::Take(const Value* factor) {
  const auto found = std::ranges::find(factors, factor);
  if (found == factors.end()) return false;
  factors.erase(found);
  return true;
}

Value* Product::ApplyTo(Builder& builder, Value* x) const {
  for (Value* factor : factors) x = builder.Mul(x, factor);
  for (Value* divisor : divisors) x = builder.Div(x, divisor);
  return coefficient == 1 ? x : builder.Mul(x, coefficient);
}

Product AsProduct(Value* root) {
  Product product;
  Collect(root, false, 0, product);
  return product;
}

Product AsOwnProduct(Value* value) {
  return HasOneUse(value) ? AsProduct(value) : Product{1, {value}, {}};
}

std::vector<Term> AsSum(Value* root) {
  std::vector<Term> terms;
  Collect(root, 1, 0, terms);
  return terms;
}

std::optional<Cubic> AsCubicIn(const Value* value, const Value* x) { return CubicIn(value, x, 0); }

bool RoundsOrCompares(const Node& node) {
  if (node.op == "Cast") return !IsFloat(node.output()->dtype());
  if (IsPredicate(node.op)) return !IsOneOf(node.op, {"IsInf", "IsNaN"});
  return IsOneOf(node.op, {"Ceil", "Floor", "Mod", "Round"});
}

bool NeedsExactQuotient(const Node& node) {
  constexpr size_t kMostReaders = 16;
  if (node.op != "Div") return false;
  std::vector<const Node*> reached = {&node};
  for (size_t i = 0; i < std::min(reached.size(), kMostReaders); ++i) {
    for (const Use& use : reached[i]->output()->uses()) {
      const std::string& op = use.node->op;
      if (RoundsOrCompares(*use.node)) return true;
      if (IsReshaping(op) ||
          IsOneOf(op, {"Add", "Cast", "Clip", "Max", "Min", "Mul", "Neg", "Sub", "Transpose"})) {
        reached.push_back(use.node);
      }
    }
  }
  return false;
}

Value* BelowScalarArithmetic(Value* value) {
  for (int depth = 0; depth < kDeepest && HasOneUse(value); ++depth) {
    const Node* node = value->producer();
    if (node == nullptr || !IsOneOf(node->op, {"Add", "Sub", "Mul", "Div"})) break;
    const std::optional<ScalarOperand> scalar = MatchScalarOperand(node);
    if (!scalar) break;
    value = scalar->variable;
  }
  return value;
}

}  // namespace tf2onnx
