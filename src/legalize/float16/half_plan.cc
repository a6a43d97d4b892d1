#include "legalize/float16/half_plan.h"

#include <algorithm>

#include "ir/match.h"
#include "ir/regions.h"
#include "legalize/magnitudes.h"
#include "legalize/onnx/kernels.h"
#include "onnx_ops/op_traits.h"

namespace tf2onnx {
namespace {

bool IsFloat32(const Value* value) { return value != nullptr && value->dtype() == DType::kFloat32; }
bool IsConstant(const Value* value) { return value != nullptr && value->constant() != nullptr; }

bool HasWeights(const Node& node) {
  if (IsOneOf(node.op, {"Gather", "Transpose"})) {
    return IsConstant(node.input(0)) && node.input(0)->rank() > 1;
  }
  return IsLayer(node) && std::ranges::any_of(node.inputs(), IsConstant);
}

bool IsActivation(const Node& node) {
  return IsOneOf(node.op, {"Elu", "Erf", "Gelu", "HardSigmoid", "HardSwish", "LayerNormalization",
                           "LeakyRelu", "PRelu", "Relu", "Selu", "Sigmoid", "Softmax", "Tanh"});
}

// Sums, squares, powers and quotients are not safe, as they overflow float16 too easily.
bool IsSafeInHalf(const Node& node) {
  if (node.op == "Mul") return node.input(0) != node.input(1);
  if (node.op == "Div") return IsConstant(node.input(1));
  // clang-format off
  return IsLayer(node) || IsActivation(node) || IsReshaping(node.op) || IsOneOf(node.op, {
      "Abs", "Add", "AveragePool", "BatchNormalization", "Clip", "Concat", "DepthToSpace", "Expand",
      "Gather", "GatherElements", "GatherND", "GlobalAveragePool", "Identity", "Max", "MaxPool",
      "Min", "Neg", "Pad", "ReduceMax", "ReduceMin", "Resize", "ReverseSequence", "Slice",
      "SpaceToDepth", "Split", "Sub", "Tile", "Transpose", "Upsample", "Where"});
  // clang-format on
}

bool HasHalfKernel(const Node& node, const Target& target) {
  return std::ranges::any_of(KernelOf(node.op, target), [](const TypeGroup& group) {
    return group.outputs.Has(0) && group.Allows(DType::kFloat16);
  });
}

// Whether the node turns this input into an integer, a size or a position.
bool Counts(const Node& node, int64_t input) {
  if (node.op == "Cast") return IsInteger(node.output()->dtype());
  if (IsOneOf(node.op, {"GridSample", "Resize", "Upsample"})) return input > 0;
  return IsOneOf(node.op, {"Ceil", "Floor", "Mod", "OneHot", "Range", "Round"});
}

// Whether the node would give infinity if this input underflowed to 0.
bool MagnifiesUnderflow(const Node& node, int64_t input) {
  const Node* source = node.input(input)->producer();
  const bool divides = node.op == "Reciprocal" || (node.op == "Div" && input == 1);
  return node.op == "Log" || (divides && source != nullptr && Squashes(*source));
}

class Planner {
 public:
  Planner(const Graph& model, const Target& target) : target_(target) {
    Survey(model);
    TraceDelicateValues();
    Decide(model);
  }

  HalfPlan Take() { return std::move(plan_); }

 private:
  enum class Wish { kEither, kHalf, kFull };

  void Survey(const Graph& graph) {
    for (const Node& node : graph.nodes()) {
      for (int64_t i = 0; i < std::ssize(node.inputs()); ++i) {
        if (IsFloat32(node.inputs()[i]) && (Counts(node, i) || MagnifiesUnderflow(node, i))) {
          delicate_.push_back(node.input(i));
        }
      }
      for (const Graph* region : RegionsOf(node)) {
        Connect(node, *region);
        Survey(*region);
      }
    }
  }

  void Connect(const Node& node, const Graph& region) {
    const bool loops = node.op == "Loop";
    for (Value* input : region.inputs()) {
      if (Value* captured = CapturedBy(node, input)) {
        passed_from_[input].push_back(captured);
      } else if (input->index() >= kFirstCarried) {
        passed_from_[input] = {node.input(input->index()), region.outputs()[input->index() - 1]};
      }
    }
    for (int64_t i = 0; i < node.output_count(); ++i) {
      passed_from_[node.output(i)].push_back(region.outputs()[loops ? i + 1 : i]);
    }
  }

  // Marks the nodes above each delicate value as exact, so that they stay float32. It stops at the
  // nearest layer, activation or Exp, whose results are inexact anyway.
  void TraceDelicateValues() {
    ValueSet seen;
    while (!delicate_.empty()) {
      const Value* value = delicate_.back();
      delicate_.pop_back();
      if (!IsFloat32(value) || !seen.insert(value).second) continue;
      const Node* node = value->producer();
      if (const auto passed = passed_from_.find(value); passed != passed_from_.end()) {
        delicate_.insert(delicate_.end(), passed->second.begin(), passed->second.end());
      } else if (node != nullptr && exact_.insert(node).second && !HasWeights(*node) &&
                 !IsActivation(*node) && node->op != "Exp") {
        delicate_.insert(delicate_.end(), node->inputs().begin(), node->inputs().end());
      }
    }
  }

  void Decide(const Graph& graph) {
    for (const Value* input : graph.inputs()) PassMagnitude(input);
    for (const Node& node : graph.nodes()) {
      if (const std::vector<Graph*> regions = RegionsOf(node); !regions.empty()) {
        for (const Graph* region : regions) Decide(*region);
        for (const Value* output : node.outputs()) PassMagnitude(output);
      } else if (node.output_count() == 0 || !IsFloat32(node.output())) {
        continue;
      } else if (node.op == "Constant") {
        NoteIfUnsuited(node.output());
      } else {
        Decide(node);
      }
    }
  }

  void PassMagnitude(const Value* value) {
    const auto passed = passed_from_.find(value);
    if (passed == passed_from_.end() || !IsFloat32(value)) return;
    double largest = 0;
    for (const Value* source : passed->second) largest = std::max(largest, magnitudes_.Of(source));
    magnitudes_.Set(value, largest);
  }

  void NoteIfUnsuited(const Value* constant) {
    const auto is_layer = [](const Use& use) { return HasWeights(*use.node); };
    if (!SuitsFloat16(magnitudes_.Of(constant)) &&
        std::ranges::any_of(constant->uses(), is_layer)) {
      plan_.unsuited_weights.push_back(constant->producer()->name);
    }
  }

  void Decide(const Node& node) {
    const double magnitude = magnitudes_.OfResult(node);
    const bool may_round = IsSafeInHalf(node) && !exact_.contains(&node);
    const bool suits = may_round && SuitsFloat16(magnitude) &&
                       magnitudes_.OperandsSuitFloat16(node) && HasHalfKernel(node, target_);
    Wish wish = suits ? WishOfInputs(node) : Wish::kFull;
    if (wish == Wish::kHalf) {
      plan_.computed_in_half.insert(&node);
    } else if (may_round && std::ranges::all_of(node.inputs(), [&](const Value* input) {
                 return !IsFloat32(input) || !IsConstant(input) || input->constant()->is_small() ||
                        SuitsFloat16(magnitudes_.Of(input));
               })) {
      plan_.stored_in_half.insert(&node);
    }
    const bool is_normalized = Normalizes(node) || node.op == "Softmax";
    const bool is_mask = node.op == "Cast" && node.input(0)->dtype() == DType::kBool;
    if (wish == Wish::kFull && (is_normalized || is_mask)) wish = Wish::kEither;
    for (const Value* output : node.outputs()) {
      wishes_[output] = wish;
      magnitudes_.Set(output, magnitude);
    }
  }

  Wish WishOfInputs(const Node& node) const {
    if (HasWeights(node)) return Wish::kHalf;
    bool any_half = false;
    Wish strongest = Wish::kEither;
    for (int64_t i = 0; i < std::ssize(node.inputs()); ++i) {
      const Value* input = node.inputs()[i];
      if (!IsFloat32(input) || IsConstant(input) || IsExactArgument(node, i)) continue;
      const auto found = wishes_.find(input);
      const Wish wish = found != wishes_.end() ? found->second : Wish::kFull;
      any_half = any_half || wish == Wish::kHalf;
      strongest = std::max(strongest, wish);
    }
    return any_half && IsLayer(node) ? Wish::kHalf : strongest;
  }

  Target target_;
  HalfPlan plan_;
  Magnitudes magnitudes_;
  // For each input or result of a region, the values that may be passed to it.
  absl::flat_hash_map<const Value*, Values> passed_from_;
  Values delicate_;
  NodeSet exact_;
  absl::flat_hash_map<const Value*, Wish> wishes_;
};

}  // namespace

HalfPlan PlanHalfPrecision(const Graph& model, const Target& target) {
  return Planner(model, target).Take();
}

bool IsExactArgument(const Node& node, int64_t input) { return input > 0 && Counts(node, input); }

}  // namespace tf2onnx
