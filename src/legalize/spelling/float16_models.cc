// Neither target computes in float16 on a CPU, and neither does ONNX Runtime. It runs a float16
// model in float32, and does not round between two ops. This pass does the same.
#include <ranges>

#include "absl/container/flat_hash_map.h"
#include "ir/match.h"
#include "ir/regions.h"
#include "ir/traversal.h"
#include "legalize/spelling/rules.h"
#include "onnx_ops/formulas/stated_casts.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/quantization.h"
#include "onnx_ops/rewrite.h"

namespace tf2onnx {
namespace {

bool IsHalf(const Value* x) { return x != nullptr && x->dtype() == DType::kFloat16; }

// What becomes of a tensor's elements, however they are moved about first.
struct Fate {
  bool is_computed_with = false;
  bool shows_rounding = false;
};

// The source's Casts to float16 whose rounding would be missed: their result is cast back or
// compared, or is only returned.
NodeSet CastsThatRound(const Graph& graph) {
  absl::flat_hash_map<const Node*, Fate> fates;
  NodeSet casts;
  for (const Node& node : graph.nodes() | std::views::reverse) {
    const bool is_stated = node.attributes.Has(kStatedCast);
    Fate fate = fates[&node];
    if (is_stated && IsHalf(node.output()) && (fate.shows_rounding || !fate.is_computed_with))
      casts.insert(&node);
    if (node.op == "Shape") continue;
    if (!MovesElements(node.op) &&
        !IsOneOf(node.op, {"Concat", "Expand", "Gather", "Pad", "Slice", "Split", "Tile"})) {
      fate = {.is_computed_with = true,
              .shows_rounding = is_stated || IsPredicate(node.op) ||
                                IsOneOf(node.op, {"Ceil", "Floor", "Round"})};
    }
    for (const Value* input : node.inputs()) {
      if (!IsHalf(input)) continue;
      Fate& above = fates[input->producer()];
      above.is_computed_with = above.is_computed_with || fate.is_computed_with;
      above.shows_rounding = above.shows_rounding || fate.shows_rounding;
    }
  }
  return casts;
}

class HalfWidener {
 public:
  explicit HalfWidener(Graph& graph) : graph_(graph), b_(graph), rounding_(CastsThatRound(graph)) {}

  // The pass sees a region first as if it were the model, and then again from its node.
  bool Run(bool keeps_ports) {
    Ints half_outputs;
    for (int64_t i = 0; i < std::ssize(graph_.outputs()); ++i) {
      if (IsHalf(graph_.outputs()[i]) && !graph_.outputs()[i]->type.list) half_outputs.push_back(i);
    }
    for (Value* input : graph_.inputs()) {
      if (!keeps_ports || input->type.list) Retype(input);
    }
    for (Node& node : graph_.nodes()) Widen(node);
    b_.InsertBefore(nullptr);
    for (const int64_t i : half_outputs) {
      Value* x = graph_.outputs()[i];
      b_.SetOrigin(x->producer() != nullptr ? x->producer()->name : x->name);
      graph_.results().SetInput(i, b_.Cast(x, keeps_ports ? DType::kFloat16 : DType::kFloat32));
    }
    if (changed_) EraseUnusedNodes(graph_);
    return changed_;
  }

 private:
  void Retype(Value* x) {
    if (!IsHalf(x)) return;
    x->type.dtype = DType::kFloat32;
    changed_ = true;
  }

  // For what stays float16: inputs, constants, and the results of Casts that round.
  Value* Widened(Value* x, const Node& user) {
    if (x->constant() != nullptr && IsOneOf(user.op, {"Dequantize", "PRelu", "Quantize"}))
      return b_.Cast(x, DType::kFloat32);
    Value*& wide = widened_[x];
    if (wide != nullptr) return wide;
    if (x->constant() != nullptr) return wide = CastKeepingWeightsNarrow(b_, x, DType::kFloat32);
    const Attributes attributes = {{"to", DType::kFloat32}, {kStatedCast, true}};
    return wide = b_.Raw("Cast", {x}, attributes, {{DType::kFloat32, x->type.shape}})->output();
  }

  void Widen(Node& node) {
    if (node.op == "Constant" || WidensHalves(node)) return;
    b_.InsertBefore(&node);
    b_.SetOrigin(node.name);
    for (int64_t i = 0; i < std::ssize(node.inputs()); ++i) {
      if (!IsHalf(node.inputs()[i])) continue;
      node.SetInput(i, Widened(node.input(i), node));
      changed_ = true;
    }
    for (Graph* region : RegionsOf(node))
      changed_ = HalfWidener(*region).Run(/*keeps_ports=*/false) || changed_;
    if (rounding_.contains(&node)) return;
    for (Value* output : node.outputs()) Retype(output);
    for (const char* name : {"dtype", "to"}) {
      const auto* dtype = node.attributes.GetIf<DType>(name);
      if (dtype != nullptr && *dtype == DType::kFloat16) node.attributes.Set(name, DType::kFloat32);
    }
    if (node.op == "Cast" && node.input(0)->dtype() == node.output()->dtype())
      node.output()->ReplaceUsesWith(node.input(0));
  }

  Graph& graph_;
  Builder b_;
  NodeSet rounding_;
  absl::flat_hash_map<const Value*, Value*> widened_;
  bool changed_ = false;
};

}  // namespace

bool ComputeInFloat32(Graph& graph) { return HalfWidener(graph).Run(/*keeps_ports=*/true); }

bool WidensHalves(const Node& node) { return node.op == "Dequantize" && IsHalf(node.input(0)); }

bool SpellHalfWeights(Graph& graph, std::string_view restoring_op) {
  return RewriteNodes(graph, [&](Builder& b, Node& node) {
    if (!WidensHalves(node)) return Values{};
    return Values{Emit(b, restoring_op, {node.input(0)}, node.output()->type)};
  });
}

}  // namespace tf2onnx
