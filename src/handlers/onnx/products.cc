#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "handlers/onnx/arguments.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/contractions.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/formulas/opaque_ops.h"
#include "onnx_ops/quantization.h"

namespace tf2onnx {
namespace {

// The matrix product of operands with a rank of 2 or more.
Value* Product(Builder& b, Value* left, Value* right) {
  if (left->rank() < 2 || right->rank() < 2) FailInvalid("it can't multiply scalars");
  return b.Op("MatMul", {left, right});
}

Value* MatMulOf(Builder& b, Value* left, Value* right) {
  const bool is_row = left->rank() == 1;
  const bool is_column = right->rank() == 1;
  Value* y = Product(b, is_row ? b.Unsqueeze(left, {0}) : left,
                     is_column ? b.Unsqueeze(right, {1}) : right);
  Ints added;
  if (is_row) added.push_back(y->rank() - 2);
  if (is_column) added.push_back(y->rank() - 1);
  return b.Squeeze(y, added);
}

Value* MatMul(NodeContext& node) { return MatMulOf(node.builder(), node.input(0), node.input(1)); }

Value* Gemm(NodeContext& node) {
  Builder& b = node.builder();
  const int64_t rank = node.input(0)->rank();
  if (rank == 1 && SourceOpset(node) < 29 && !node.flag("transA")) {
    // ONNX Runtime takes a vector as one row. PyTorch's squeeze() of a batch of 1 leads here.
    Values inputs = node.inputs();
    inputs[0] = b.Unsqueeze(inputs[0], {0});
    NodeContext as_row = node.With(inputs, b);
    return Gemm(as_row);
  }
  if (node.input(1)->rank() != 2 || (rank != 2 && (SourceOpset(node) < 29 || rank < 1)))
    FailInvalid("it can't multiply ", ToString(node.input(0)->type), " and ",
                ToString(node.input(1)->type));
  const auto widened = [&](int64_t i) {
    Value* x = node.input(i);
    return x->dtype() == DType::kFloat16 ? CastKeepingWeightsNarrow(b, x, DType::kFloat32)
                                         : InWorkingPrecision(b, x);
  };
  const auto operand = [&](int64_t i, const char* flag) {
    Value* x = widened(i);
    if (!node.flag(flag) || x->rank() == 1) return x;
    return b.Transpose(x, MovingLast(x->rank() - 2, x->rank()));
  };
  const auto scaled = [&](Value* x, float factor) {
    if (!IsFloat(x->dtype()) && factor != 1) FailUnsupported("only floats can be scaled");
    return b.Mul(x, factor);
  };
  Value* y =
      scaled(MatMulOf(b, operand(0, "transA"), operand(1, "transB")), node.attr<float>("alpha"));
  if (node.optional_input(2) != nullptr && node.attr<float>("beta") != 0)
    y = b.Refine(b.Add(y, scaled(widened(2), node.attr<float>("beta"))), y->dims());
  return b.Cast(y, node.input(0)->dtype());
}

// Takes the diagonal where the term repeats a label.
Labelled WithoutRepeats(Builder& b, Value* x, const std::string& term) {
  const int64_t letters = std::ranges::count_if(term, absl::ascii_isalpha);
  const bool has_ellipsis = term.find("...") != std::string::npos;
  Ints labels = LabelsOf(term, has_ellipsis ? x->rank() - letters : 0);
  if (std::ssize(labels) != x->rank() || std::ssize(term) != letters + (has_ellipsis ? 3 : 0))
    FailInvalid("'", term, "' can't label ", ToString(x->type));
  for (int64_t axis = x->rank() - 1; axis > 0; --axis) {
    const int64_t first = std::ranges::find(labels, labels[axis]) - labels.begin();
    if (first == axis) continue;
    const auto places = [&](int64_t i) {
      return Along(b, b.Iota(SizeAlong(b, x, i)), i, x->rank());
    };
    x = b.Reduce("ReduceSum", b.Where(b.Equal(places(first), places(axis)), x, 0), {axis}, false);
    labels.erase(labels.begin() + axis);
  }
  return {x, labels};
}

Value* Einsum(NodeContext& node) {
  Builder& b = node.builder();
  std::string equation = node.attr<std::string>("equation");
  std::erase(equation, ' ');
  const std::vector<std::string> sides = absl::StrSplit(equation, "->");
  const std::vector<std::string> terms = absl::StrSplit(sides[0], ',');
  if (sides.size() > 2 || terms.size() != node.inputs().size())
    FailInvalid("it needs a term for each input");
  std::vector<Labelled> operands;
  int64_t ellipsis_rank = 0;
  for (const std::string& term : terms) {
    operands.push_back(WithoutRepeats(b, node.input(std::ssize(operands)), term));
    ellipsis_rank = std::max(ellipsis_rank, operands.back().EllipsisRank());
  }
  std::string named = sides.size() == 2 ? sides[1] : "...";
  for (char letter = 'A'; sides.size() == 1 && letter <= 'z'; ++letter) {
    if (std::ranges::count(sides[0], letter) == 1) named += letter;
  }
  if (RepeatsALabel(named)) FailInvalid("its result repeats a label");
  const Ints result = LabelsOf(named, named.find("...") != std::string::npos ? ellipsis_rank : 0);

  Labelled y = operands[0];
  for (size_t i = 1; i < operands.size(); ++i) {
    Ints needed = result;
    for (size_t later = i + 1; later < operands.size(); ++later)
      needed = Chained({needed, operands[later].labels});
    y = Contracted(b, y, operands[i], needed, Product);
  }
  return SummedTo(b, y, result).InOrder(b, result);
}

Value* Det(NodeContext& node) {
  Value* x = node.input(0);
  Merge(Dims{x->dim(-1)}, Dims{x->dim(-2)});
  const Dims batch(x->dims().begin(), x->dims().end() - 2);
  return Opaque(node.builder(), "Det", {x}, {x->dtype(), batch});
}

}  // namespace

void RegisterOnnxProducts(Registry& registry) {
  registry.Add("MatMul", MatMul);
  registry.Add("Gemm", Gemm);
  registry.Limit("Gemm", "integers only without alpha and beta");
  registry.Add("Einsum", Einsum);
  registry.LimitIn(Runtime::kLiteRt, {"Einsum", "Gemm", "MatMul"}, "products only of floats");
  registry.ComputeHalvesInFloat32("Einsum");
  registry.Add("Det", Det);
  registry.NotIn(Runtime::kLiteRt, "Det");
}

}  // namespace tf2onnx
