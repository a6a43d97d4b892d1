#include "normalize/training/dropout.h"

#include <cmath>

#include "absl/strings/match.h"
#include "ir/match.h"
#include "tf_ops/graph_edits.h"
#include "tf_ops/known_scalars.h"
#include "tf_ops/op_roles.h"

namespace tf2onnx {
namespace {

// The only node of these ops that uses `value`, or null. Gradients and defective nodes are ignored.
Node* UserAmong(const Value* value, std::initializer_list<std::string_view> ops) {
  Node* user = nullptr;
  for (const Use& use : value->uses()) {
    if (!IsOneOf(use.node->op, ops) || use.node->defect || IsTrainingStep(*use.node)) continue;
    if (user != nullptr && user != use.node) return nullptr;
    user = use.node;
  }
  return user;
}

Value* OtherOperand(const Node& node, const Value* operand) {
  return node.input(node.input(0) == operand ? 1 : 0);
}

class Matcher {
 public:
  explicit Matcher(const ValueSet& inputs) : inputs_(inputs) {}

  // GaussianDropout is x * (noise * deviation + 1).
  std::optional<Dropout> MatchGaussian(Node& random) const {
    const Node* scaled = UserAmong(random.output(), {"Mul"});
    const Node* shifted =
        scaled != nullptr ? UserAmong(scaled->output(), {"Add", "AddV2"}) : nullptr;
    if (shifted == nullptr || KnownScalar(OtherOperand(*shifted, scaled->output()), inputs_) != 1)
      return std::nullopt;
    Node* result = UserAmong(shifted->output(), {"Mul"});
    if (result == nullptr) return std::nullopt;
    return Dropout{&random, result, OtherOperand(*result, shifted->output())};
  }

  std::optional<Dropout> Match(Node& random) const {
    const Value* noise = AfterRescaling(random.output());
    Dropout dropout{&random};
    const Value* mask = nullptr;
    const Value* setting = nullptr;
    if (const Node* sum = UserAmong(noise, {"Add", "AddV2"})) {  // floor(keep_probability + noise)
      const Node* floor = UserAmong(sum->output(), {"Floor"});
      if (floor == nullptr) return std::nullopt;
      mask = floor->output();
      setting = OtherOperand(*sum, noise);
      if (const auto keep = KnownScalar(setting, inputs_)) dropout.rate = 1 - *keep;
    } else if (const Node* test =
                   UserAmong(noise, {"GreaterEqual", "Greater", "Less", "LessEqual"})) {
      mask = test->output();
      setting = OtherOperand(*test, noise);
      const bool keeps_high = test->op.starts_with("Greater") == (test->input(0) == noise);
      if (const auto limit = KnownScalar(setting, inputs_))
        dropout.rate = keeps_high ? *limit : 1 - *limit;
    } else {
      return std::nullopt;
    }
    MatchApplication(mask, setting, dropout);
    return dropout;
  }

 private:
  // tf.random.uniform writes noise * (max - min) + min even for the range 0 to 1.
  const Value* AfterRescaling(const Value* noise) const {
    const Node* scaled = UserAmong(noise, {"Mul"});
    if (scaled != nullptr && KnownScalar(OtherOperand(*scaled, noise), inputs_) == 1)
      noise = scaled->output();
    const Node* shifted = UserAmong(noise, {"Add", "AddV2"});
    const bool adds_zero =
        shifted != nullptr && KnownScalar(OtherOperand(*shifted, noise), inputs_) == 0;
    return adds_zero && UserAmong(shifted->output(), {"Floor"}) == nullptr ? shifted->output()
                                                                           : noise;
  }

  // The scaling may be on the input, on the mask or on their product.
  void MatchApplication(const Value* mask, const Value* setting, Dropout& dropout) const {
    const auto undoes_mask = [&](const Node* node) {
      return node != nullptr && IsOneOf(node->op, {"Mul", "RealDiv", "Div"}) && !node->defect &&
             UndoesMask(*node, setting, dropout.rate);
    };
    if (const Node* cast = UserAmong(mask, {"Cast"})) mask = cast->output();
    const Node* scaled_mask = UserAmong(mask, {"Mul", "RealDiv", "Div"});
    const bool mask_is_scaled = undoes_mask(scaled_mask) && scaled_mask->input(0) == mask;
    if (mask_is_scaled) mask = scaled_mask->output();
    Node* masking = UserAmong(mask, {"Mul", "Select", "SelectV2"});
    if (masking == nullptr) return;
    const bool selects = masking->op != "Mul";
    if (selects && KnownScalar(masking->input(2), inputs_) != 0) return;
    Value* kept = selects ? masking->input(1) : OtherOperand(*masking, mask);
    Node* after = UserAmong(masking->output(), {"Mul", "RealDiv", "Div"});
    dropout.input = kept;
    if (!mask_is_scaled && undoes_mask(kept->producer())) {
      dropout.result = masking;
      dropout.input = kept->producer()->input(0);
    } else if (mask_is_scaled || dropout.rate == 0) {
      dropout.result = masking;
    } else if (undoes_mask(after) && after->input(0) == masking->output()) {
      dropout.result = after;
    }
  }

  // Whether `scaling` is dropout's 1 / (1 - rate). Any other factor is part of the model itself.
  bool UndoesMask(const Node& scaling, const Value* setting, std::optional<double> rate) const {
    if (const auto factor = KnownScalar(scaling.input(1), inputs_); factor && rate) {
      const double kept = scaling.op == "Mul" ? 1 / *factor : *factor;
      return std::abs(kept - (1 - *rate)) < (SizeOf(setting->dtype()) < 4 ? 1e-2 : 1e-5);
    }
    const Value* source = SourceOf(setting);
    return source != nullptr && source == SourceOf(scaling.input(1));
  }

  // The one run-time tensor that a rate or a factor is computed from.
  const Value* SourceOf(const Value* value) const {
    constexpr int kLongestFormula = 8;
    for (int step = 0; step < kLongestFormula; ++step) {
      const Node& node = *value->producer();
      if (node.defect || !IsOneOf(node.op, {"Sub", "RealDiv", "Cast", "Identity", "Switch"}))
        return value;
      const bool second = node.inputs().size() == 2 && node.op != "Switch" &&
                          KnownScalar(node.input(0), inputs_) == 1;
      value = node.input(second ? 1 : 0);
    }
    return nullptr;
  }

  const ValueSet& inputs_;
};

}  // namespace

std::vector<Dropout> FindDropouts(Graph& graph, const ValueSet& inputs) {
  std::vector<Dropout> dropouts;
  for (Node& node : graph.nodes()) {
    if (!IsRandomSource(node)) continue;
    const Matcher matcher(inputs);
    const bool is_uniform = absl::StrContains(node.op, "Uniform");
    if (const auto dropout = is_uniform ? matcher.Match(node) : matcher.MatchGaussian(node))
      dropouts.push_back(*dropout);
  }
  return dropouts;
}

void RemoveDropout(const Dropout& dropout) {
  if (dropout.result != nullptr) {
    TurnIntoIdentity(*dropout.result, dropout.input);
    return;
  }
  dropout.random->defect =
      Error(ErrorKind::kUnsupported,
            "it makes a random mask, and --inference-mode can't tell whether that is "
            "dropout; export the model with training=False");
}

}  // namespace tf2onnx
