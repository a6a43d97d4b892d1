#include "normalize/training/moving_averages.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "ir/match.h"
#include "tf_ops/variables.h"

namespace tf2onnx {
namespace {

constexpr int kDeepestFormula = 8;
constexpr size_t kMostSources = 24;

// Whether this is a parameter of the update, such as the momentum or Bessel's correction.
bool IsSetting(const Value* value, int depth = kDeepestFormula) {
  const Node& node = *value->producer();
  if (const Node* variable = VariableBehind(value)) {
    const Shape shape = VariableType(*variable).shape;
    return shape && shape->empty();
  }
  if (value->has_rank()) return ElementCount(value->dims()).Is(1) || IsInteger(value->dtype());
  if (IsOneOf(node.op, {"Shape", "Size"})) return true;
  return depth > 0 && !node.inputs().empty() && node.inputs().size() <= 4 &&
         std::ranges::all_of(node.inputs(),
                             [&](const Value* input) { return IsSetting(input, depth - 1); });
}

// The variable itself, or a multiple of it.
bool IsOwnTerm(const Value* value, const Node* variable, int depth = kDeepestFormula) {
  if (VariableBehind(value) == variable) return true;
  const Node& node = *value->producer();
  if (depth == 0 || node.defect) return false;
  if (KeepsElements(node)) return IsOwnTerm(node.input(0), variable, depth - 1);
  const auto scales = [&](int own) {
    return IsSetting(node.input(1 - own)) && IsOwnTerm(node.input(own), variable, depth - 1);
  };
  return node.op == "Mul" && (scales(0) || scales(1));
}

// Finds the x in `v * d + x * (1 - d)` or `(v - x) * k`. Returns each tensor on the way to x, and
// those that x is a reshaped or averaged form of.
Values SourcesOf(Value* value, const Node* variable) {
  Values sources;
  while (value != nullptr && sources.size() < kMostSources) {
    sources.push_back(value);
    const Node& node = *std::exchange(value, nullptr)->producer();
    if (node.defect) break;
    if (KeepsElements(node) || node.op == "Mean") {
      value = node.input(0);
    } else if (IsOneOf(node.op, {"Add", "AddV2", "Sub", "Mul"})) {
      Values others = node.inputs();
      std::erase_if(others, [&](const Value* operand) {
        return node.op == "Mul" ? IsSetting(operand) : IsOwnTerm(operand, variable);
      });
      if (others.size() == 1) value = others[0];
    }
    if (node.op == "Mean" &&
        std::ranges::count(sources, "Mean", [](auto* each) { return each->producer()->op; }) > 1)
      break;
  }
  return sources;
}

}  // namespace

bool KeepsElements(const Node& node) {
  return IsOneOf(node.op, {"Identity", "Cast", "Squeeze", "ExpandDims", "Reshape", "StopGradient"});
}

std::vector<MovingAverage> FindMovingAverages(Graph& graph) {
  std::vector<MovingAverage> averages;
  for (Node& node : graph.nodes()) {
    if (!node.op.starts_with("Assign") || node.inputs().size() != 2 || node.defect) continue;
    if (Node* variable = VariableBehind(node.input(0))) {
      averages.push_back({{&node}, variable, SourcesOf(node.input(1), variable)});
    }
  }
  // With zero_debias, a hidden variable holds the average, and the real one is a rescaled copy.
  absl::flat_hash_map<const Node*, MovingAverage> rescalings;
  for (const MovingAverage& average : averages) {
    const Node* quotient = MadeBy(average.sources.back(), "RealDiv");
    if (quotient == nullptr || quotient->defect) continue;
    const Value* numerator = quotient->input(0);
    if (const Node* update = MadeBy(numerator, "AssignSub")) numerator = update->input(0);
    if (const Node* hidden = VariableBehind(numerator)) rescalings.emplace(hidden, average);
  }
  for (MovingAverage& average : averages) {
    const auto real = rescalings.find(average.variable);
    if (real == rescalings.end()) continue;
    average.variable = real->second.variable;
    average.writes.push_back(real->second.writes[0]);
  }
  return averages;
}

}  // namespace tf2onnx
