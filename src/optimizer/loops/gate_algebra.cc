#include "optimizer/loops/gate_algebra.h"

#include <algorithm>

#include "ir/match.h"
#include "onnx_ops/slice_bounds.h"
#include "optimizer/algebra/algebra.h"
#include "optimizer/algebra/bounds.h"

namespace tf2onnx {
namespace {

// Finds the same columns in the input of the Split, Slice or Concat that makes them.
std::optional<Columns> OneStepUp(const Columns& columns) {
  const Node* node = columns.value->producer();
  if (node == nullptr || !IsOneOf(node->op, {"Split", "Slice", "Concat"}) ||
      !WidthOf(columns.value) || !WidthOf(node->input(0))) {
    return std::nullopt;
  }
  Columns above = {node->input(0), columns.begin, columns.count};
  if (node->op == "Slice") {
    const auto slices = ConstantSlices(*node);
    if (!slices || slices->size() != 1 || slices->at(0).axis != 1 || slices->at(0).step != 1)
      return std::nullopt;
    above.begin += Resolve(slices->at(0), *WidthOf(above.value)).first;
    return above;
  }
  if (node->attributes.GetOr<int64_t>("axis", 0) != 1) return std::nullopt;
  if (node->op == "Split") {
    for (int64_t i = 0; i < columns.value->index(); ++i) {
      if (!WidthOf(node->output(i))) return std::nullopt;
      above.begin += *WidthOf(node->output(i));
    }
    return above;
  }
  for (Value* part : node->inputs()) {
    above.value = part;
    if (!WidthOf(part) || above.begin < 0) break;
    if (above.begin + above.count <= *WidthOf(part)) return above;
    above.begin -= *WidthOf(part);
  }
  return std::nullopt;
}

// ramp, ramp * number or ramp / number. The scale and shift of the ramp's input are not matched
// here, because AsAffine() folds them into the weights.
std::optional<Gate> AsHardSigmoid(const Columns& columns) {
  constexpr double kTolerance = 1e-7;
  const Value* gate = columns.value;
  double factor = 1;
  const Node* node = gate->producer();
  const bool scales = node != nullptr && IsOneOf(node->op, {"Mul", "Div"});
  if (const auto scaled = scales ? MatchScalarOperand(node) : std::nullopt) {
    if (node->op == "Div" && scaled->number_is_first) return std::nullopt;
    gate = scaled->variable;
    factor = node->op == "Div" ? 1 / scaled->number : scaled->number;
  }
  const std::optional<Bounded> ramp = MatchHardSigmoid(gate, factor, kTolerance);
  if (!ramp) return std::nullopt;
  return Gate{{"HardSigmoid", {static_cast<float>(factor)}, {0}},
              {ramp->x, columns.begin, columns.count}};
}

// Whether the operand is a matrix that is not broadcast over the result's columns.
bool IsFullWidth(const Value* operand, const Value* result) {
  return operand->has_rank() && operand->rank() == 2 &&
         !operand->dim(1).Is(1) == !result->dim(1).Is(1);
}

}  // namespace

std::optional<int64_t> WidthOf(const Value* value) {
  if (!value->has_rank() || value->rank() != 2 || !value->dim(1).is_static()) return std::nullopt;
  return value->dim(1).value();
}

Columns Traced(Columns columns) {
  while (const std::optional<Columns> above = OneStepUp(columns)) columns = *above;
  return columns;
}

bool Columns::IsAllOf(const Value* whole) const {
  return value == whole && begin == 0 && WidthOf(whole).value_or(count) == count;
}

Gate GateAlgebra::AsGate(Columns columns) const {
  columns = Traced(columns);
  if (const std::optional<Gate> hard = AsHardSigmoid(columns)) return *hard;
  const Node* node = columns.value->producer();
  if (node == nullptr ||
      !IsOneOf(node->op, {"Sigmoid", "Tanh", "Relu", "Softsign", "Elu", "LeakyRelu"})) {
    return {{"Affine", {1}, {0}}, columns};
  }
  Activation activation = {node->op};
  if (node->op == "Elu" || node->op == "LeakyRelu") {
    activation.alpha = {node->attributes.GetOr("alpha", node->op == "Elu" ? 1.0F : 0.01F)};
  }
  return {activation, {node->input(0), columns.begin, columns.count}};
}

// Returns the columns as a vector outside the loop, or null unless they are constant and one row.
Value* GateAlgebra::ConstantColumns(const Columns& columns) {
  const Tensor* tensor = columns.value->constant();
  if (tensor == nullptr || tensor->rank() > 2 || (tensor->rank() == 2 && tensor->shape()[0] != 1))
    return nullptr;
  Value* row = b_.Reshape(loop_.Outside(b_, columns.value), Ints{-1});
  if (tensor->size() == 1) return b_.Expand(row, b_.Vector({columns.count}));
  return b_.Slice(row, 0, columns.begin, columns.begin + columns.count);
}

Affine GateAlgebra::Scaled(Affine affine, Value* factors) {
  for (auto& [source, matrix] : affine.products) matrix = b_.Mul(matrix, factors);
  for (auto& [columns, own] : affine.rests) own = own != nullptr ? b_.Mul(own, factors) : factors;
  if (affine.bias != nullptr) affine.bias = b_.Mul(affine.bias, factors);
  return affine;
}

std::optional<Affine> GateAlgebra::OfProduct(const Node& product, const Columns& columns) {
  const Tensor* weights = product.input(1)->constant();
  if (weights == nullptr || weights->rank() != 2) return std::nullopt;
  Value* matrix = b_.Slice(loop_.Outside(b_, product.input(1)), 1, columns.begin,
                           columns.begin + columns.count);
  const Node* joined = MadeBy(product.input(0), "Concat");
  if (joined == nullptr || joined->attributes.Get<int64_t>("axis") != 1) {
    return Affine{{{product.input(0), matrix}}};
  }
  // A state of unknown width has the hidden size. One other part may have an unknown width: it
  // gets the rows of the weights that remain.
  const auto width_of = [&](const Value* part) {
    const std::optional<int64_t> slot = loop_.SlotOf(part);
    return slot && !WidthOf(part) ? hidden_size_ : WidthOf(part);
  };
  int64_t open_width = weights->shape()[0];
  for (const Value* part : joined->inputs()) open_width -= width_of(part).value_or(0);
  if (std::ranges::count_if(joined->inputs(), std::not_fn(width_of)) > 1 || open_width < 0)
    return std::nullopt;
  Affine affine;
  int64_t row = 0;
  for (Value* part : joined->inputs()) {
    const int64_t width = width_of(part).value_or(open_width);
    affine.products.push_back({part, b_.Slice(matrix, 0, row, row + width)});
    row += width;
  }
  return affine;
}

std::optional<Affine> GateAlgebra::OfScaling(const Node& scaling, const Columns& columns) {
  const std::optional<ConstantOperand> operands = MatchConstantOperand(scaling);
  if (!operands || (scaling.op == "Div" && operands->constant_is_first) ||
      !IsFullWidth(operands->variable, columns.value)) {
    return std::nullopt;
  }
  Value* factors = ConstantColumns({operands->constant, columns.begin, columns.count});
  if (factors == nullptr) return std::nullopt;
  return Scaled(AsAffine({operands->variable, columns.begin, columns.count}),
                scaling.op == "Div" ? b_.Div(1, factors) : factors);
}

Affine GateAlgebra::AsAffine(Columns columns) {
  columns = Traced(columns);
  if (Value* bias = ConstantColumns(columns)) return {.bias = bias};
  Affine as_it_is = {.rests = {{columns, nullptr}}};
  const Node* node = columns.value->producer();
  if (node == nullptr || !WidthOf(columns.value) || columns.value == kept_whole_ ||
      --steps_left_ < 0)
    return as_it_is;
  if (node->op == "MatMul") return OfProduct(*node, columns).value_or(as_it_is);
  if (node->op == "Mul" || node->op == "Div") return OfScaling(*node, columns).value_or(as_it_is);
  const auto fits = [&](const Value* operand) {
    return operand->constant() != nullptr || IsFullWidth(operand, columns.value);
  };
  if (!IsOneOf(node->op, {"Add", "Sub"}) || !std::ranges::all_of(node->inputs(), fits))
    return as_it_is;

  Affine sum = AsAffine({node->input(0), columns.begin, columns.count});
  Affine other = AsAffine({node->input(1), columns.begin, columns.count});
  if (node->op == "Sub") other = Scaled(other, b_.Scalar(columns.value->dtype(), -1));
  sum.products.insert(sum.products.end(), other.products.begin(), other.products.end());
  sum.rests.insert(sum.rests.end(), other.rests.begin(), other.rests.end());
  if (other.bias != nullptr)
    sum.bias = sum.bias != nullptr ? b_.Add(sum.bias, other.bias) : other.bias;
  return sum;
}

}  // namespace tf2onnx
