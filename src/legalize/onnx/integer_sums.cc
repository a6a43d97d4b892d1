#include <algorithm>
#include <bit>
#include <limits>

#include "absl/strings/ascii.h"
#include "ir/axes.h"
#include "legalize/onnx/passes.h"
#include "onnx_ops/integer_bounds.h"
#include "onnx_ops/rewrite.h"

namespace tf2onnx {
namespace {

constexpr int64_t kLargestInt32 = std::numeric_limits<int32_t>::max();

Value* ExactSum(Builder& b, const Node& sum) {
  Value* x = sum.input(0);
  Value* axes = sum.optional_input(1);
  const int64_t count = ReducedCount(x, axes).value_or(kLargestInt32);
  const int count_bits = std::bit_width(static_cast<uint64_t>(count));
  const int64_t base = int64_t{1} << std::max(std::numeric_limits<double>::digits - count_bits, 1);
  double largest = LargestMagnitude(x);
  const bool is_exact = SizeOf(x->dtype()) == 8
                            ? largest <= static_cast<double>(base)
                            : largest * static_cast<double>(count) <= kLargestInt32;
  if (is_exact || IsMadeOfSizes(x)) return nullptr;

  const auto sum_of = [&](Value* terms) { return b.Op(sum.op, {terms, axes}, sum.attributes); };
  Values digit_sums;
  Value* rest = b.Int64(x);
  while (largest > static_cast<double>(base)) {
    Value* higher = b.Div(rest, base);
    digit_sums.push_back(sum_of(b.Sub(rest, b.Mul(higher, base))));
    rest = higher;
    largest /= static_cast<double>(base);
  }
  Value* total = sum_of(rest);
  for (; !digit_sums.empty(); digit_sums.pop_back()) {
    total = b.Add(b.Mul(total, base), digit_sums.back());
  }
  return b.Cast(total, x->dtype());
}

// An Einsum sums a label that only one operand has as inexactly as ReduceSum does. This moves those
// sums into a ReduceSum, which ExactSum() then fixes. The products are exact already.
Value* WithSumsOutside(Builder& b, const Node& einsum) {
  const auto& equation = einsum.attributes.Get<std::string>("equation");
  const size_t arrow = equation.find("->");
  if (arrow == std::string::npos) return nullptr;
  const std::string terms = equation.substr(0, arrow);
  const std::string result = equation.substr(arrow + 2);
  const size_t comma = terms.find(',');
  std::string summed;
  for (const char label : terms) {
    const bool is_shared = terms.find(label) < comma && terms.rfind(label) > comma;
    const bool is_listed = (summed + result).find(label) != std::string::npos;
    if (absl::ascii_isalpha(label) && !is_shared && !is_listed) summed += label;
  }
  if (summed.empty()) return nullptr;
  Value* products = b.Op("Einsum", einsum.inputs(), {{"equation", terms + "->" + summed + result}});
  return b.Reduce("ReduceSum", products, Iota(0, std::ssize(summed)), false);
}

}  // namespace

bool KeepIntegerSumsExact(Graph& graph) {
  const auto rewrite = [&](std::string_view op, Value* (*rule)(Builder&, const Node&)) {
    return RewriteNodes(graph, [&](Builder& b, Node& node) {
      return OneOrNone(node.op == op && IsInteger(node.output()->dtype()) ? rule(b, node)
                                                                          : nullptr);
    });
  };
  const bool changed = rewrite("Einsum", WithSumsOutside);
  return rewrite("ReduceSum", ExactSum) || changed;
}

}  // namespace tf2onnx
