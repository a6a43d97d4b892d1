#include "optimizer/layout/layout_rules.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/op_traits.h"

namespace tf2onnx {
namespace {

// Where an op mentions axes.
enum class AxesIn {
  kNowhere,
  kAttribute,     // "axis"
  kSecondInput,   // a list of axes
  kFourthInput,   // a list of axes
  kPerAxisInput,  // the second input has entries in the order of the axes
};

std::optional<AxesIn> FindAxes(const std::string& op) {
  static const absl::flat_hash_map<std::string_view, AxesIn> table = {
      {"ArgMax", AxesIn::kAttribute},    {"ArgMin", AxesIn::kAttribute},
      {"Concat", AxesIn::kAttribute},    {"Gather", AxesIn::kAttribute},
      {"Split", AxesIn::kAttribute},     {"CumSum", AxesIn::kSecondInput},
      {"Squeeze", AxesIn::kSecondInput}, {"Slice", AxesIn::kFourthInput},
      {"Pad", AxesIn::kPerAxisInput},    {"Tile", AxesIn::kPerAxisInput},
  };
  if (IsElementwise(op) || IsOneOf(op, {"Dequantize", "Quantize"})) return AxesIn::kNowhere;
  if (IsReduction(op)) return AxesIn::kSecondInput;
  const auto found = table.find(op);
  return found != table.end() ? std::optional(found->second) : std::nullopt;
}

int64_t AxesInput(AxesIn place) { return place == AxesIn::kFourthInput ? 3 : 1; }

std::optional<Ints> NamedAxes(const Node& node, AxesIn place, int64_t rank) {
  std::optional<Ints> axes = Ints{};
  if (place == AxesIn::kAttribute) axes = Ints{node.attributes.Get<int64_t>("axis")};
  if (place == AxesIn::kSecondInput || place == AxesIn::kFourthInput) {
    axes = ConstantInts(node.optional_input(AxesInput(place)));
  }
  if (!axes) return std::nullopt;
  for (int64_t& axis : *axes) axis = NormalizeAxis(axis, rank);
  return axes;
}

// Whether `perm` keeps the order of the axes that are not `dropped`. If so, the result of an op
// that drops those axes needs no Transpose.
bool KeepsOrderWithout(Ints perm, const Ints& dropped) {
  std::erase_if(perm, [&](int64_t axis) { return Contains(dropped, axis); });
  return std::ranges::is_sorted(perm);
}

Value* Permuted(Builder& b, Value* value, const Ints& perm) {
  if (value == nullptr) return nullptr;
  const int64_t missing = std::ssize(perm) - value->rank();
  if (missing > 0 && ElementCount(value->dims()).Is(1)) return value;
  return b.Transpose(b.Unsqueeze(value, Iota(0, missing)), perm);
}

}  // namespace

std::optional<LayoutPlan> PlanLayout(const Node& node, const Ints& perm) {
  const std::optional<AxesIn> place = FindAxes(node.op);
  if (!place) return std::nullopt;
  const int64_t rank = std::ssize(perm);
  LayoutPlan plan;
  if (*place == AxesIn::kNowhere || node.op == "Concat") plan.data_inputs = node.inputs().size();
  for (int64_t i = 0; i < plan.data_inputs; ++i) {
    if (node.inputs()[i] != nullptr && !node.input(i)->has_rank()) return std::nullopt;
  }
  const Value* result = node.output();
  const Value* widest = *place == AxesIn::kNowhere ? result : node.input(0);
  if (!result->has_rank() || widest->rank() != rank) return std::nullopt;
  const std::optional<Ints> axes = NamedAxes(node, *place, rank);
  if (!axes) return std::nullopt;
  plan.permutes_results = result->rank() == rank;
  if (result->rank() > rank || (!plan.permutes_results && !KeepsOrderWithout(perm, *axes))) {
    return std::nullopt;
  }
  return plan;
}

Values RunPermuted(Builder& b, const Node& node, const Ints& perm) {
  const LayoutPlan plan = *PlanLayout(node, perm);
  const AxesIn place = *FindAxes(node.op);
  const int64_t rank = std::ssize(perm);
  Values inputs = node.inputs();
  for (int64_t i = 0; i < plan.data_inputs; ++i) inputs[i] = Permuted(b, inputs[i], perm);

  Attributes attributes = node.attributes;
  const Ints axes = Pick(Inverse(perm), *NamedAxes(node, place, rank));
  if (place == AxesIn::kAttribute) {
    attributes.Set("axis", axes[0]);
  } else if (place == AxesIn::kPerAxisInput) {
    Ints order = perm;
    if (node.op == "Pad") {
      for (const int64_t axis : perm) order.push_back(rank + axis);
    }
    inputs[1] = b.Gather(inputs[1], b.Vector(order));
  } else if (place != AxesIn::kNowhere) {
    Value*& argument = inputs[AxesInput(place)];
    const Ints listed = place == AxesIn::kFourthInput ? axes : NormalizeAxes(axes, rank);
    argument =
        b.Constant(Tensor::FromInts(argument->dtype(), argument->constant()->shape(), listed));
  }

  Values results = b.MultiOp(node.op, inputs, attributes, node.output_count());
  if (!plan.permutes_results) return results;
  for (int64_t i = 0; i < node.output_count(); ++i) {
    b.Refine(results[i], Pick(node.output(i)->dims(), perm));
    results[i] = b.Transpose(results[i], Inverse(perm));
  }
  return results;
}

}  // namespace tf2onnx
