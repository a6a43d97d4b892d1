#include "normalize/training/augmentation.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "absl/container/flat_hash_map.h"
#include "ir/match.h"
#include "normalize/training/augmentation_steps.h"
#include "tf_ops/graph_edits.h"
#include "tf_ops/op_roles.h"

namespace tf2onnx {
namespace {

// "a/b/" for "a/b/c" and for "a/b/c/".
std::string_view ScopeAround(std::string_view name) {
  const size_t slash = name.size() < 2 ? std::string_view::npos : name.rfind('/', name.size() - 2);
  return slash == std::string_view::npos ? "" : name.substr(0, slash + 1);
}

bool AnyDraws(const std::vector<Node*>& nodes) {
  return std::ranges::any_of(nodes, [](const Node* node) { return DrawsAtRandom(*node); });
}

// Cumsum is a sign of Equalization, which is not random and yet runs only in training.
bool HintsAtAugmentation(const Node* node) { return DrawsAtRandom(*node) || node->op == "Cumsum"; }

// A name scope with one input tensor and one output, as an augmentation layer has. Keras opens a
// scope for each call of a layer.
struct LayerCall {
  std::vector<Node*> nodes;
  // The nodes that the input's elements pass through.
  std::vector<Node*> steps;
  Value* input = nullptr;
  Value* result = nullptr;
};

class LayerFinder {
 public:
  explicit LayerFinder(const Interface& interface)
      : by_name_(interface.NeededNodes()), cut_(interface.Cut()) {
    for (const Node* node : by_name_) {
      for (const Value* input : node->inputs()) readers_[input].push_back(node);
    }
    for (const Value* output : interface.OutputValues()) readers_[output].push_back(nullptr);
    std::ranges::stable_sort(by_name_, {}, &Node::name);
  }

  // Returns the innermost call around each random op, by scope. A call that contains another is a
  // whole block of layers, and is left out.
  std::map<std::string_view, LayerCall> Find() const {
    std::map<std::string_view, LayerCall> calls;
    absl::flat_hash_set<std::string_view> tried;
    for (const Node* node : by_name_) {
      if (!HintsAtAugmentation(node)) continue;
      for (std::string_view scope = ScopeAround(node->name);
           !scope.empty() && tried.insert(scope).second; scope = ScopeAround(scope)) {
        if (std::optional<LayerCall> call = CallIn(scope)) {
          calls.emplace(scope, std::move(*call));
          break;
        }
      }
    }
    for (auto call = calls.begin(); call != calls.end();) {
      bool is_block = false;
      for (auto inner = std::next(call);
           inner != calls.end() && inner->first.starts_with(call->first); ++inner) {
        // AugMix is one layer, though it contains an Equalization. Only the outer of the two is
        // random.
        is_block = is_block || AnyDraws(inner->second.nodes) || !AnyDraws(call->second.nodes);
      }
      call = is_block ? calls.erase(call) : std::next(call);
    }
    return calls;
  }

  std::vector<Node*> NodesIn(std::string_view scope) const {
    const auto begin = std::ranges::lower_bound(
        by_name_, scope, {}, [](const Node* node) { return std::string_view(node->name); });
    const auto is_inside = [&](const Node* node) { return node->name.starts_with(scope); };
    return {begin, std::find_if_not(begin, by_name_.end(), is_inside)};
  }

  const std::vector<Node*>& nodes() const { return by_name_; }

 private:
  std::optional<LayerCall> CallIn(std::string_view scope) const {
    LayerCall call = {NodesIn(scope)};
    const NodeSet inside(call.nodes.begin(), call.nodes.end());
    const auto is_outside = [&](const Node* node) { return !inside.contains(node); };
    ValueSet borders;
    for (const Node* node : call.nodes) {
      if (node->defect) return std::nullopt;
      for (Value* input : node->inputs()) {
        if (!is_outside(input->producer()) && !cut_.contains(input)) continue;
        borders.insert(input);
        const bool is_setting = input->constant() != nullptr && !cut_.contains(input);
        if (is_setting || input->dtype() == DType::kResource) continue;
        if (call.input != nullptr && call.input != input) return std::nullopt;
        call.input = input;
      }
      for (Value* output : node->outputs()) {
        const auto readers = readers_.find(output);
        if (readers == readers_.end() || std::ranges::none_of(readers->second, is_outside))
          continue;
        if (call.result != nullptr) return std::nullopt;
        call.result = output;
      }
    }
    if (call.input == nullptr || call.result == nullptr) return std::nullopt;

    ValueSet carried = {call.input};
    const auto is_carried = [&](const Value* value) { return carried.contains(value); };
    for (Node* node : Upstream({call.result->producer()}, Edges::kData, borders)) {
      if (ReadsOnlyShape(*node) || std::ranges::none_of(node->inputs(), is_carried)) continue;
      // Not a layer: this scope only draws random numbers, with its input as their shape or seed.
      if (DrawsAtRandom(*node)) return std::nullopt;
      call.steps.push_back(node);
      for (const Value* output : node->outputs()) carried.insert(output);
    }
    return is_carried(call.result) ? std::optional(std::move(call)) : std::nullopt;
  }

  std::vector<Node*> by_name_;
  ValueSet cut_;
  // Null stands for the model's outputs.
  absl::flat_hash_map<const Value*, std::vector<const Node*>> readers_;
};

// With training=False a layer still casts its input to the type that it computes in.
Value* ResultAtInference(const LayerCall& call) {
  Value* value = call.input;
  for (const Node* step : call.steps) {
    if (value->dtype() == call.result->dtype()) break;
    if (!IsOneOf(step->op, {"Cast", "Identity"}) || step->input(0) != value) break;
    value = step->output();
  }
  const bool fits = value->dtype() == call.result->dtype() && value != call.result;
  return fits && call.result->producer()->output_count() == 1 ? value : nullptr;
}

// Keras 2's RandomCrop crops if all(training, high enough, wide enough), and otherwise resizes.
// Returns the constant for `training` in that test, or null.
Node* TrainingFlagOfCrop(const Node& all, const LayerFinder& finder) {
  const Node* tests = all.op == "All" && !all.defect ? MadeBy(all.input(0), "Pack") : nullptr;
  if (tests == nullptr || tests->inputs().size() != 3 || ConstantScalar(tests->input(0)) != 1 ||
      MadeBy(tests->input(1), "GreaterEqual") == nullptr ||
      MadeBy(tests->input(2), "GreaterEqual") == nullptr || tests->input(0)->uses().size() != 1) {
    return nullptr;
  }
  const std::vector<Node*> branches = finder.NodesIn(absl::StrCat(ScopeAround(all.name), "cond/"));
  const bool resizes = std::ranges::count(branches, "ResizeBilinear", &Node::op) > 0;
  return resizes && AnyDraws(branches) ? tests->input(0)->producer() : nullptr;
}

// Unless the image is larger than the crop on both sides, Keras 3's RandomCrop is a plain slice or
// resize. Only the layer's default name then tells it from Cropping or Resizing.
bool IsFixedRandomCrop(const Node& node) {
  std::string_view layer = ScopeAround(node.name);
  if (node.op == "ResizeBilinear") {
    layer = ScopeAround(layer);
  } else if (node.op != "StridedSlice" || !IsFloat(node.output()->dtype())) {
    return false;
  }
  return layer.substr(ScopeAround(layer).size()).starts_with("random_crop");
}

// A stateless random op whose seed is a model input is deterministic, so it may stay.
bool HasFedSeed(const Node& node, const Interface& interface) {
  if (!node.op.starts_with("Stateless")) return false;
  const ValueSet cut = interface.Cut();
  const Values fed = Interface{WithoutState(interface.inputs)}.InputValues();
  const auto is_fed = [&](const Value* x) { return std::ranges::count(fed, x) > 0; };
  const auto is_fed_seed = [&](Value* x) {
    if (!IsInteger(x->dtype())) return false;
    const std::vector<Node*> above = Upstream(Producers({x}, cut), Edges::kData, cut);
    const auto reads_input = [&](const Node* n) {
      return std::ranges::any_of(n->inputs(), is_fed);
    };
    return std::ranges::none_of(above, [](const Node* n) { return ReadsOnlyShape(*n); }) &&
           (is_fed(x) || std::ranges::any_of(above, reads_input));
  };
  // The first input is a shape or a distribution, never the seed.
  return std::ranges::any_of(node.inputs() | std::views::drop(1), is_fed_seed);
}

}  // namespace

std::vector<std::string> FindAugmentation(const Interface& interface) {
  std::vector<std::string> scopes;
  if (std::ranges::none_of(interface.NeededNodes(), HintsAtAugmentation)) return scopes;
  const LayerFinder finder(interface);
  for (const auto& [scope, call] : finder.Find()) {
    if (TrainingOnlyLayer(call.steps, call.nodes))
      scopes.emplace_back(scope.substr(0, scope.size() - 1));
  }
  for (const Node* node : finder.nodes()) {
    if (TrainingFlagOfCrop(*node, finder) != nullptr) scopes.push_back(node->name);
  }
  return scopes;
}

void TurnOffAugmentation(Graph& graph, const Interface& interface, const Log& log) {
  const LayerFinder finder(interface);
  for (const Node* node : finder.nodes()) {
    if (Node* flag = TrainingFlagOfCrop(*node, finder)) {
      TurnIntoConst(*flag, Tensor::FromInts(DType::kBool, {}, {0}));
      flag->attributes.Set(kTurnedOffForInference, true);
    }
  }
  absl::flat_hash_set<std::string_view> idle_scopes;
  for (const auto& [scope, call] : finder.Find()) {
    const std::optional<std::string_view> layer = TrainingOnlyLayer(call.steps, call.nodes);
    Value* kept = layer ? ResultAtInference(call) : nullptr;
    if (kept == nullptr) continue;
    Node& last = *call.result->producer();
    TurnIntoIdentity(last, kept);
    last.attributes.Set(kTurnedOffForInference, true);
    idle_scopes.insert(scope);
    log.Detail("--inference-mode turns off ", scope, " as ", *layer);
  }
  if (idle_scopes.empty()) return;

  // Drop the control edges that make these layers update their seeds.
  const auto is_idle = [&](const Node* node) {
    std::string_view scope = ScopeAround(node->name);
    while (!scope.empty() && !idle_scopes.contains(scope)) scope = ScopeAround(scope);
    return !scope.empty();
  };
  for (Node& node : graph.nodes()) std::erase_if(node.control_inputs, is_idle);
}

void RefuseRemainingNoise(const Interface& interface) {
  for (Node* node : interface.NeededNodes()) {
    if (node->defect) continue;
    if (DrawsAtRandom(*node) && !HasFedSeed(*node, interface)) {
      node->defect = Error(ErrorKind::kUnsupported,
                           "it draws at random, and --inference-mode can't tell what the model "
                           "does there outside training; export the model with training=False");
    } else if (IsFixedRandomCrop(*node)) {
      node->defect = Error(ErrorKind::kUnsupported,
                           "what RandomCrop does outside training depends on the version of "
                           "Keras; export the model with training=False");
    }
  }
}

}  // namespace tf2onnx
