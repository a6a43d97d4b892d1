#include "handlers/onnx/cell_activations.h"

#include <array>
#include <string>

#include "absl/strings/match.h"

namespace tf2onnx {
namespace {

CellActivations::Function CellFunctionNamed(const std::string& name) {
  static constexpr auto kFunctions =
      std::to_array<CellActivations::Function>({{"Relu"},
                                                {"Sigmoid"},
                                                {"Softplus"},
                                                {"Softsign"},
                                                {"Tanh"},
                                                {"Elu", 1, 1.0F},
                                                {"LeakyRelu", 1, 0.01F},
                                                {"ThresholdedRelu", 1},
                                                {"Affine", 2},
                                                {"ScaledTanh", 2},
                                                {"HardSigmoid", 2, 0.2F, 0.5F}});
  for (const auto& function : kFunctions) {
    if (absl::EqualsIgnoreCase(name, function.op)) return function;
  }
  FailUnsupported("the activation ", name, " is not supported");
}

void ReadCellParameter(const NodeContext& node, const char* list, size_t place,
                       std::optional<float>& parameter) {
  const auto values = node.attr_or(list, std::vector<float>());
  if (place < values.size()) parameter = values[place];
  if (!parameter) FailUnsupported("its ", list, " lacks a value that has no default");
}

}  // namespace

CellActivations::CellActivations(const NodeContext& node, int64_t gates, int64_t directions)
    : node_(node) {
  std::vector<std::string> names;
  for (int64_t i = 0; i < directions; ++i) {
    if (gates > 1) names.emplace_back("Sigmoid");
    names.insert(names.end(), gates == 4 ? 2 : 1, "Tanh");
  }
  const size_t count = names.size();
  names = node.attr_or("activations", names);
  if (names.size() < count) FailInvalid("its activations are too few");
  // Only the activations that have parameters take theirs from the lists.
  size_t alphas = 0;
  size_t betas = 0;
  for (size_t i = 0; i < count; ++i) {
    Function function = CellFunctionNamed(names[i]);
    // ONNX Runtime's RNN has a parameter for each direction instead.
    if (gates == 1) alphas = betas = i;
    if (function.parameter_count > 0)
      ReadCellParameter(node, "activation_alpha", alphas++, function.alpha);
    if (function.parameter_count > 1)
      ReadCellParameter(node, "activation_beta", betas++, function.beta);
    functions_.push_back(function);
  }
}

Value* CellActivations::Apply(Builder& b, size_t place, Value* x) const {
  const auto& [op, parameter_count, alpha, beta] = functions_[place];
  if (parameter_count == 0) return b.Op(op, {x});
  if (op == "Affine") return b.Add(b.Mul(x, *alpha), *beta);
  if (op == "ScaledTanh") return b.Mul(b.Op("Tanh", {b.Mul(x, *beta)}), *alpha);
  Attributes attributes = {{"alpha", *alpha}};
  if (beta) attributes.Set("beta", *beta);
  return node_.With({}, b).LowerAs(Dialect::kOnnx, op, {x}, attributes)[0];
}

}  // namespace tf2onnx
