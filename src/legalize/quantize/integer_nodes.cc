// Which nodes compute in int8. Layers do, wherever their tensors fit 8 bits. A cheaper op does only
// on the way from one layer or input to another layer or an output: next to float ops, it would
// round once more and save no conversion. So a norm, or the softmax after a mask, stays float
// whole.
#include <algorithm>
#include <ranges>

#include "ir/match.h"
#include "legalize/quantize/int8_ops.h"
#include "legalize/quantize/plan.h"
#include "legalize/tflite/integer_ops.h"
#include "tf_ops/target_ops.h"

namespace tf2onnx {
namespace {

bool SumsProducts(const Node& node) { return Int8RoleOf(node) == Int8Role::kLayer; }

// All that the elements of the inputs reach. The rest is computed from sizes and constants.
ValueSet ValuesWithData(const Graph& graph) {
  const Values inputs = graph.inputs();
  ValueSet data(inputs.begin(), inputs.end());
  for (const Node& node : graph.nodes()) {
    if (EmittedOp(node) == "Shape" ||
        std::ranges::none_of(node.inputs(), [&](const Value* each) { return data.contains(each); }))
      continue;
    for (const Value* output : node.outputs()) data.insert(output);
  }
  return data;
}

// Those that become sizes, indices or angles, where one step is a different result.
ValueSet ValuesThatMustBeExact(const Graph& graph) {
  ValueSet exact;
  for (const Node& node : graph.nodes()) {
    if (!IsOneOf(EmittedOp(node).value_or(""),
                 {"Cast", "Ceil", "Cos", "Floor", "Range", "Round", "Sin"}))
      continue;
    for (const int64_t index : DataInputsOf(node)) exact.insert(node.input(index));
  }
  return FloatsLeadingTo(exact, graph);
}

// A MaxPool's padding is the lowest float, for which the lowest level does as well.
bool PadsForMaximum(const Node& node) {
  return EmittedOp(node) == "PadV2" &&
         ConstantScalar(node.input(2)).value_or(0) <= -kMaskMagnitude &&
         std::ranges::all_of(node.output()->uses(),
                             [](const Use& use) { return EmittedOp(*use.node) == "MaxPool"; });
}

class NodeChooser {
 public:
  NodeChooser(const Graph& graph, SeenRanges& ranges, WeightStore& weights)
      : ranges_(ranges),
        weights_(weights),
        data_(ValuesWithData(graph)),
        exact_(ValuesThatMustBeExact(graph)),
        near_outputs_(FloatsLeadingTo({graph.outputs().begin(), graph.outputs().end()}, graph)) {}

  // Nodes must come in order.
  void Offer(const Node& node) {
    if (Int8RoleOf(node) == Int8Role::kNone || !data_.contains(node.output())) return;
    if (SumsProducts(node) ? !HasFitWeights(node) : !FollowsIntegers(node)) return;
    if (PadsForMaximum(node) && ranges_.contains(node.input(0))) {
      const SeenRange padded = ranges_.at(node.input(0));
      ranges_[node.output()] = padded;
      if (FitsLevels(node.input(0))) chosen.insert(&node);
    } else if (HasFitTensors(node) && !MixesScalesInOutput(node)) {
      chosen.insert(&node);
    }
  }

  // And now in reverse order.
  void DropIfOnlyFloatsFollow(const Node& node, const Graph& graph) {
    if (!chosen.contains(&node) || SumsProducts(node)) return;
    for (const Value* output : node.outputs()) {
      for (const Use& use : output->uses()) {
        if (use.node == &graph.results() || chosen.contains(use.node)) return;
      }
    }
    chosen.erase(&node);
  }

  NodeSet chosen;

 private:
  bool HasFitWeights(const Node& layer) {
    if (EmittedOp(layer) == "BatchMatMulV2") return true;
    const Value* bias = BiasOfLayer(layer);
    const bool has_fit_bias = bias == nullptr || (bias->constant() != nullptr &&
                                                  !RangeOfConstant(*bias->constant()).is_wide);
    return has_fit_bias && weights_.CanRound(layer, *WeightsOf(layer));
  }

  bool FollowsIntegers(const Node& node) const {
    bool has_variable = false;
    for (const int64_t index : DataInputsOf(node)) {
      const Value* input = node.input(index);
      if (input->constant() != nullptr) continue;
      if (input->producer() != nullptr && !chosen.contains(input->producer())) return false;
      has_variable = true;
    }
    return has_variable && !exact_.contains(node.output());
  }

  // A tensor that hardly moved in the samples has a range that says nothing of other inputs.
  bool FitsLevels(const Value* value) {
    constexpr double kNarrowest = 1e-12;
    if (const Tensor* tensor = value->constant()) {
      if (!ranges_.contains(value)) ranges_[value] = RangeOfConstant(*tensor);
      const SeenRange& range = ranges_.at(value);
      return !range.is_wide && (range.width() == 0 || range.width() > kNarrowest);
    }
    const auto found = ranges_.find(value);
    if (found == ranges_.end()) return false;
    const SeenRange& range = found->second;
    const bool has_levels = value->producer() != nullptr && chosen.contains(value->producer());
    return has_levels || (!range.is_wide && range.width() > kNarrowest &&
                          range.high - range.low > range.width() / UINT8_MAX);
  }

  bool HasFitTensors(const Node& node) {
    const auto fits = [&](const Value* value) { return FitsLevels(value); };
    const auto is_seen = [&](const Value* value) { return ranges_.contains(value); };
    const bool has_known_levels = FixedGridOf(node) || Int8RoleOf(node) == Int8Role::kKeepsLevels;
    return std::ranges::all_of(DataInputsOf(node),
                               [&](int64_t i) { return fits(node.input(i)); }) &&
           (has_known_levels ? std::ranges::all_of(node.outputs(), is_seen)
                             : std::ranges::all_of(node.outputs(), fits));
  }

  // As boxes in pixels beside scores from 0 to 1, which would all be rounded to one level.
  bool MixesScalesInOutput(const Node& node) const {
    if (EmittedOp(node) != "ConcatV2" || !near_outputs_.contains(node.output())) return false;
    return std::ranges::any_of(node.inputs(), [&](const Value* part) {
      const double width = ranges_.at(part).width();
      return width > 0 && width * kMostSharedWidening < ranges_.at(node.output()).width();
    });
  }

  SeenRanges& ranges_;
  WeightStore& weights_;
  const ValueSet data_;
  const ValueSet exact_;
  const ValueSet near_outputs_;
};

}  // namespace

NodeSet ChooseIntegerNodes(const Graph& graph, SeenRanges& ranges, const NodeSet& kept,
                           WeightStore& weights) {
  NodeChooser chooser(graph, ranges, weights);
  for (const Node& node : graph.nodes()) {
    if (!kept.contains(&node)) chooser.Offer(node);
  }
  for (const Node& node : graph.nodes() | std::views::reverse)
    chooser.DropIfOnlyFloatsFollow(node, graph);
  return chooser.chosen;
}

}  // namespace tf2onnx
