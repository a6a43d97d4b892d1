// Matrix products and other contractions.

#include "handlers/keras/functions/products.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/limits.h"
#include "handlers/keras/functions/families.h"
#include "handlers/keras/functions/operands.h"
#include "handlers/keras/functions/promotion.h"
#include "handlers/keras/functions/reductions.h"
#include "handlers/keras/functions/shaping.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/contractions.h"

namespace tf2onnx::functions {
namespace {

Value* ContractedAxes(Builder& b, Value* x, Value* y, const Ints& x_axes, const Ints& y_axes) {
  if (x_axes.size() != y_axes.size() || NormalizeAxes(x_axes, x->rank()).size() != x_axes.size() ||
      NormalizeAxes(y_axes, y->rank()).size() != y_axes.size())
    FailInvalid("its axes must be as many on both sides, and distinct");
  const Labelled left = {x, Iota(0, x->rank())};
  Labelled right = {y, Iota(x->rank(), x->rank() + y->rank())};
  for (size_t i = 0; i < x_axes.size(); ++i)
    right.labels[NormalizeAxis(y_axes[i], y->rank())] = NormalizeAxis(x_axes[i], x->rank());
  const Ints result =
      Chained({Without(left.labels, right.labels), Without(right.labels, left.labels)});
  return Contracted(b, left, right, result).InOrder(b, result);
}

// Keras multiplies integers as floats, except that int8 gives int32.
template <typename Multiply>
Value* MultipliedAsFloats(const LayerCall& call, const std::vector<Argument>& arguments,
                          bool widens_int8, Multiply multiply) {
  Builder& b = call.builder();
  Values operands = Promoted(call, arguments);
  const DType dtype = operands[0]->dtype();
  const bool is_wide = widens_int8 && std::ranges::all_of(arguments, [](const Argument& argument) {
                         return argument.tensor()->dtype() == DType::kInt8;
                       });
  for (Value*& operand : operands) {
    if (!IsFloat(dtype)) operand = b.Cast(operand, is_wide ? DType::kInt32 : DType::kFloat32);
  }
  return b.Cast(multiply(operands), is_wide ? DType::kInt32 : dtype);
}

Value* DotOf(const LayerCall& call, Value* x, Value* y) {
  Builder& b = call.builder();
  if (call.op() == "ops.Vdot") return ContractedAxes(b, AsVector(b, x), AsVector(b, y), {0}, {0});
  if (x->rank() == 0 || y->rank() == 0) return b.Mul(x, y);
  const bool takes_last = y->rank() == 1 || call.op() == "ops.Inner";
  if (!takes_last && x->rank() > 1 && (y->rank() == 2 || call.op() == "ops.Matmul"))
    return BatchProduct(call, x, y);
  return ContractedAxes(b, x, y, {-1}, {takes_last ? -1 : -2});
}

Value* DotOp(LayerCall& call) {
  const std::vector<Argument> pair = OperandPair(call);
  const bool has_matrices =
      call.op() == "ops.Matmul" && pair[0].tensor()->rank() > 1 && pair[1].tensor()->rank() > 1;
  return MultipliedAsFloats(call, pair, has_matrices,
                            [&](const Values& x) { return DotOf(call, x[0], x[1]); });
}

Value* TensordotOp(LayerCall& call) {
  const auto multiply = [&](const Values& x) {
    return TensorProduct(call, x[0], x[1], call.setting("axes"));
  };
  const Values operands = Promoted(call, OperandPair(call));
  const DType dtype = operands[0]->dtype();
  if (call.version().IsAtLeast(3, 15) && IsSigned(dtype) && SizeOf(dtype) >= 4)
    return multiply(operands);
  return MultipliedAsFloats(call, OperandPair(call), false, multiply);
}

// The ellipsis of `terms`, then those of its letters that `keeps` accepts, in their order.
template <typename Keeps>
std::string KeptLabels(const std::string& terms, Keeps keeps) {
  std::string kept = terms.find("...") != std::string::npos ? "..." : "";
  for (const char label : terms) {
    if (absl::ascii_isalpha(label) && kept.find(label) == std::string::npos && keeps(label))
      kept += label;
  }
  return kept;
}

// Takes any number of operands, and an equation without "->".
Value* EinsteinSum(const LayerCall& call, const std::string& equation, const Values& operands) {
  std::string compact = equation;
  std::erase(compact, ' ');
  const std::vector<std::string> sides = absl::StrSplit(compact, "->");
  const std::vector<std::string> terms = absl::StrSplit(sides[0], ',');
  if (sides.size() > 2 || terms.size() != operands.size() || std::ssize(terms) > kMostUnrolledSteps)
    FailInvalid("its equation does not fit its inputs");
  std::string result = sides.back();
  if (sides.size() == 1) {
    result =
        KeptLabels(compact, [&](char label) { return std::ranges::count(compact, label) == 1; });
    // From 3.1 on, Keras first renames the labels in their order, so that sorting changes nothing.
    if (!call.version().IsAtLeast(3, 1)) std::ranges::sort(result);
  }
  if (terms.size() == 1)
    return call.Tf("Einsum", operands, {{"equation", terms[0] + "->" + result}});
  Value* product = operands[0];
  std::string labels = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) {
    const std::string pair = absl::StrCat(labels, ",", terms[i]);
    const std::string later =
        absl::StrJoin(terms.begin() + static_cast<int64_t>(i) + 1, terms.end(), "") + result;
    labels = i + 1 == terms.size() ? result : KeptLabels(pair, [&](char label) {
      return later.find(label) != std::string::npos;
    });
    product =
        call.Tf("Einsum", {product, operands[i]}, {{"equation", absl::StrCat(pair, "->", labels)}});
  }
  return product;
}

Value* EinsumOp(LayerCall& call) {
  const std::string equation = call.setting("subscripts").text();
  call.Ignore({"optimize"});
  std::vector<Argument> operands;
  for (int64_t i = 0; i <= std::ranges::count(equation, ','); ++i)
    operands.push_back(call.argument(i, "operands"));
  return MultipliedAsFloats(call, operands, true,
                            [&](const Values& x) { return EinsteinSum(call, equation, x); });
}

Value* Kronecker(LayerCall& call) {
  Builder& b = call.builder();
  const Values operands = Promoted(call, OperandPair(call), Scalars::kWeak);
  Value* x = WithRankAtLeast(b, operands[0], operands[1]->rank());
  Value* y = WithRankAtLeast(b, operands[1], x->rank());
  Ints even;
  Ints odd;
  for (int64_t axis = 0; axis < x->rank(); ++axis) {
    even.push_back(2 * axis);
    odd.push_back(2 * axis + 1);
  }
  return b.Reshape(b.Mul(b.Unsqueeze(x, odd), b.Unsqueeze(y, even)),
                   b.Mul(b.ShapeOf(x), b.ShapeOf(y)));
}

Value* CrossProduct(LayerCall& call) {
  Builder& b = call.builder();
  const Values operands = Promoted(call, OperandPair(call));
  const auto axis_of = [&](const char* name) {
    return call.setting("axis").integer(call.setting(name).integer(-1));
  };
  // A vector of two has no third component.
  const auto components = [&](Value* x, int64_t axis) {
    const int64_t count = FixedSize(x, axis);
    if (count != 2 && count != 3) FailInvalid("its vectors must have 2 or 3 elements");
    Values parts(3, b.Scalar(x->dtype(), 0));
    for (int64_t i = 0; i < count; ++i)
      parts[i] = b.Gather(x, b.Scalar(DType::kInt64, i), NormalizeAxis(axis, x->rank()));
    return std::pair(parts, count);
  };
  const auto [x, x_count] = components(operands[0], axis_of("axisa"));
  const auto [y, y_count] = components(operands[1], axis_of("axisb"));
  const int64_t result_axis = axis_of("axisc");
  Values parts;
  for (const int i : {1, 2, 0})
    parts.push_back(b.Sub(b.Mul(x[i], y[(i + 1) % 3]), b.Mul(x[(i + 1) % 3], y[i])));
  if (x_count == 2 && y_count == 2) return parts[2];
  for (Value*& part : parts) part = b.Expand(part, b.ShapeOf(parts[2]));
  return call.Tf("Pack", parts, {{"axis", result_axis}});
}

Value* Distances(LayerCall& call) {
  Builder& b = call.builder();
  const Values x = Promoted(call, {call.argument(0, "x"), call.argument(1, "y")});
  for (const Value* points : x) RequireRank(points, 2);
  Value* gaps = b.Sub(b.Unsqueeze(x[0], {x[0]->rank() - 1}), b.Unsqueeze(x[1], {x[1]->rank() - 2}));
  return Reducer{call, {gaps->rank() - 1}}.VectorNorm(AsFloat(call, gaps), 2);
}

Value* Covariance(LayerCall& call) {
  Builder& b = call.builder();
  Value* given = AsFloat(call, FirstOperand(call));
  if (given->rank() > 2) FailInvalid("its input must be a vector or a matrix");
  Value* x = WithRankAtLeast(b, given, 2);
  Value* centered = b.Sub(x, Reducer{call, {1}, true}("Mean", x));
  Value* result = b.Div(BatchProduct(call, centered, centered, false, true),
                        b.Cast(b.Sub(SizeAlong(b, x, 1), 1), x->dtype()));
  if (call.op() == "ops.Corrcoef") {
    Value* spread = b.Op("Sqrt", {call.Tf("MatrixDiagPart", {result})});
    result = b.Clip(b.Div(result, b.Mul(b.Unsqueeze(spread, {1}), spread)), -1, 1);
  }
  const bool is_scalar = given->rank() < 2 || (call.op() == "ops.Cov" && x->dim(0).Is(1));
  return is_scalar ? b.Reshape(result, Ints{}) : result;
}

Value* Correlation(LayerCall& call) {
  Builder& b = call.builder();
  const Values x = PromotedToFloat(call, OperandPair(call));
  if (x[0]->rank() != 1 || x[1]->rank() != 1) FailInvalid("it takes two vectors");
  const int64_t taps = FixedSize(x[1], 0);
  const int64_t length = FixedSize(x[0], 0);
  if (taps > length && !call.version().IsAtLeast(3, 16))
    FailUnsupported("before Keras 3.16 it misplaces a second vector that is longer than the first");
  Value* padded = b.Pad(x[0], b.Vector({taps - 1, taps - 1}));
  Value* full = AsVector(b, b.Op("Conv", {b.Unsqueeze(padded, {0, 1}), b.Unsqueeze(x[1], {0, 1})},
                                 {{"kernel_shape", Ints{taps}}}));
  const std::string mode = call.setting("mode").one_of({"valid", "same", "full"});
  const auto [shorter, longer] = std::minmax(taps, length);
  if (mode == "valid") return b.Slice(full, 0, shorter - 1, longer);
  const int64_t start = (length < taps ? shorter : shorter - 1) / 2;
  return mode == "full" ? full : b.Slice(full, 0, start, start + longer);
}

}  // namespace

Value* BatchProduct(const LayerCall& call, Value* x, Value* y, bool transposes_x,
                    bool transposes_y) {
  return call.Tf("BatchMatMulV2", {x, y}, {{"adj_x", transposes_x}, {"adj_y", transposes_y}});
}

Value* TensorProduct(const LayerCall& call, Value* x, Value* y, const Argument& axes) {
  Builder& b = call.builder();
  if (axes.is_sequence()) {
    const std::vector<Argument> sides = axes.items();
    if (sides.size() != 2) axes.Reject("a count or a pair");
    return ContractedAxes(b, x, y, sides[0].integers(), sides[1].integers());
  }
  const int64_t count = axes.integer(2);
  if (count < 0 || count > x->rank()) axes.Reject("a count of axes");
  return ContractedAxes(b, x, y, Iota(-count, 0), Iota(0, count));
}

void RegisterProducts(Registry& registry) {
  AddLayer(registry, "ops.CDist", Distances);
  AddLayer(registry, {"ops.Corrcoef", "ops.Cov"}, Covariance);
  AddLayer(registry, "ops.Correlate", Correlation);
  registry.Limit("ops.Correlate", "fixed lengths");
  AddLayer(registry, "ops.Cross", CrossProduct);
  AddLayer(registry, {"ops.Dot", "ops.Inner", "ops.Matmul", "ops.Vdot"}, DotOp);
  AddLayer(registry, "ops.Einsum", EinsumOp);
  AddLayer(registry, "ops.Kron", Kronecker);
  AddLayer(registry, "ops.Outer", [](LayerCall& call) {
    Builder& b = call.builder();
    const Values x = Promoted(call, OperandPair(call));
    return b.Mul(b.Unsqueeze(AsVector(b, x[0]), {1}), AsVector(b, x[1]));
  });
  AddLayer(registry, "ops.Tensordot", TensordotOp);
}

}  // namespace tf2onnx::functions
