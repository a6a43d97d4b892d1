#include "onnx_ops/formulas/computations.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/limits.h"
#include "ir/match.h"
#include "ir/traversal.h"
#include "onnx_ops/einsum_labels.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/op_traits.h"

namespace tf2onnx {
namespace {

bool WorksOnEachElement(const Node& node) {
  if (node.op == "Constant") return true;
  const bool looks_up = node.op == "Gather" && node.input(0)->constant() != nullptr;
  return (IsElementwise(node.op) || node.op.starts_with("Bitwise") || looks_up) &&
         node.output()->has_rank() && node.output()->rank() == 0;
}

// Whether a reducer only compares and chooses among the values of each operand. Its results then
// depend on nothing but the order of these values.
bool OnlyChooses(const Graph& reducer) {
  const int64_t count = std::ssize(reducer.outputs());
  absl::flat_hash_map<const Value*, int64_t> operand_of;
  for (const Value* input : reducer.inputs()) {
    if (input->dtype() == DType::kBool) return false;
    operand_of[input] = input->index() % count;
  }
  for (const Node& node : reducer.nodes()) {
    const bool compares = IsPredicate(node.op) && node.op != "IsInf";
    if (!compares && !IsOneOf(node.op, {"And", "Max", "Min", "Not", "Or", "Where", "Xor"}))
      return false;
    Ints operands;
    for (const Value* input : node.inputs()) {
      if (input->dtype() != DType::kBool) operands.push_back(operand_of.at(input));
    }
    if (operands.empty()) continue;
    if (operands != Ints(operands.size(), operands[0])) return false;
    operand_of[node.output()] = operands[0];
  }
  for (int64_t i = 0; i < count; ++i) {
    if (operand_of.at(reducer.outputs()[i]) != i) return false;
  }
  return true;
}

bool AreEqualConstants(const Value* a, const Value* b) {
  const auto same = [](double p, double q) { return p == q || (std::isnan(p) && std::isnan(q)); };
  return a->constant() != nullptr && b->constant() != nullptr &&
         std::ranges::equal(a->constant()->ToDoubles(), b->constant()->ToDoubles(), same);
}

}  // namespace

Computation::Computation(std::string name, const std::vector<DType>& parameters,
                         const std::vector<DType>& results, const Body& body)
    : name_(std::move(name)) {
  Builder b(*graph_);
  Values inputs;
  for (const DType dtype : parameters) inputs.push_back(b.Input("", {dtype, Dims{}}));
  const Values outputs = body(b, inputs);
  const auto fits = [](const Value* output, DType dtype) {
    return output->dtype() == dtype && !output->type.list && Compatible(output->type.shape, Dims{});
  };
  if (!std::ranges::equal(outputs, results, fits))
    FailInvalid("the results of its computation '", name_, "' don't fit its operands");
  for (Value* output : outputs) graph_->AddOutput("", output);
  EraseUnusedNodes(*graph_);
  if (std::ssize(graph_->nodes()) > kMostComputationNodes)
    Refuse(absl::StrCat("it has more than ", kMostComputationNodes, " nodes"));
  for (const Node& node : graph_->nodes()) {
    if (!WorksOnEachElement(node)) Refuse(absl::StrCat("its ", node.op, " is not elementwise"));
  }
}

void Computation::Refuse(std::string_view why) const {
  FailUnsupported("its computation '", name_, "' is not supported: ", why);
}

void Computation::Extend(Builder& b, Bindings& bindings) const {
  for (const Node& node : graph_->nodes()) {
    const auto is_bound = [&](const Value* x) { return x == nullptr || bindings.contains(x); };
    if (is_bound(node.output()) || !std::ranges::all_of(node.inputs(), is_bound)) continue;
    Values inputs = node.inputs();
    for (Value*& input : inputs) input = input != nullptr ? bindings.at(input) : nullptr;
    const Tensor* constant = node.output()->constant();
    Value* result = constant ? b.Constant(*constant) : b.Op(node.op, inputs, node.attributes);
    bindings[node.output()] = result;
  }
}

Values Computation::Apply(Builder& b, const Values& arguments) const {
  Bindings bindings;
  for (const Value* input : graph_->inputs()) bindings[input] = arguments.at(input->index());
  Extend(b, bindings);
  Values results;
  for (const Value* output : graph_->outputs()) {
    Value* result = bindings.at(output);
    // A result that depends on no parameter is still a scalar.
    if (result->rank() < arguments[0]->rank()) result = b.Expand(result, b.ShapeOf(arguments[0]));
    results.push_back(result);
  }
  return results;
}

std::string_view Computation::PlainOp(int64_t result) const {
  const Node* node = graph_->outputs().at(result)->producer();
  if (node == nullptr || !IsOneOf(node->op, {"Add", "And", "Max", "Min", "Mul", "Or"})) return {};
  const Values inputs = graph_->inputs();
  const Values own = {inputs.at(result), inputs.at(result + std::ssize(graph_->outputs()))};
  return std::ranges::is_permutation(node->inputs(), own) ? std::string_view(node->op) : "";
}

bool Computation::GivesParameter(int64_t parameter) const {
  return graph_->outputs().at(0) == graph_->inputs().at(parameter);
}

// Folds both bracketings of three elements, for every order that their values can have.
bool Computation::IsAssociativeChoice() const {
  const int64_t count = std::ssize(graph_->outputs());
  if (count > 2 || !OnlyChooses(*graph_)) return false;
  Graph scratch;
  Builder b(scratch);
  const int64_t cases = int64_t{1} << (6 * count);
  std::array<Values, 3> elements;
  for (int64_t digit = 0; digit < 3 * count; ++digit) {
    const bool is_float = IsFloat(graph_->outputs()[digit / 3]->dtype());
    const std::array<double, 4> levels = {0, 1, 2, is_float ? kNaN : 0};
    std::vector<double> values(cases);
    for (int64_t i = 0; i < cases; ++i) values[i] = levels[(i >> (2 * digit)) % 4];
    elements[digit % 3].push_back(
        b.Constant(Tensor::FromDoubles(DType::kFloat32, {cases}, values)));
  }
  const auto both = [&](const Values& p, const Values& q) { return Apply(b, Chained({p, q})); };
  const auto& [first, second, third] = elements;
  return std::ranges::equal(both(both(first, second), third), both(first, both(second, third)),
                            AreEqualConstants);
}

Value* IdentityElement(Builder& b, std::string_view op, DType dtype) {
  if (op == "Max" || op == "Min") return NeutralOf(b, absl::StrCat("Reduce", op), dtype);
  return b.Scalar(dtype, int{op == "Mul" || op == "And"});
}

Value* WithInitialValue(Builder& b, std::string_view op, Value* x, Value* initial) {
  const Tensor* known = initial->constant();
  if (known != nullptr && known->KnownEqual(*IdentityElement(b, op, x->dtype())->constant()))
    return x;
  return b.Op(op, {x, initial});
}

}  // namespace tf2onnx
