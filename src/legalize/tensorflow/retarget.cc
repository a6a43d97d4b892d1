#include "legalize/tensorflow/retarget.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "ir/verifier.h"
#include "legalize/tensorflow/spelling.h"
#include "onnx_ops/rewrite.h"
#include "optimizer/cleanup/passes.h"
#include "optimizer/fusion/passes.h"
#include "optimizer/layout/passes.h"

namespace tf2onnx {
namespace {

Values Split(const Spelling& s) {
  std::vector<Type> types;
  for (const Value* output : s.node.outputs()) types.push_back(output->type);
  const Values inputs = {s.input(0), s.Int32(s.input(1)),
                         s.Int32(s.node.attributes.Get<int64_t>("axis"))};
  return EmitMany(s.b, "SplitV", inputs, types);
}

Values Spell(const Spelling& s) {
  static const SpellingRules rules = [] {
    SpellingRules all;
    for (const auto add :
         {AddArithmeticRules, AddFunctionRules, AddMovementRules, AddOpaqueRules, AddProductRules})
      add(all);
    return all;
  }();
  const Node& node = s.node;
  if (EmittedOp(node)) return FitKernel(s);
  if (node.op == "If" || node.op == "Loop") return SpellControlFlow(s);
  if (node.op == "Split") return Split(s);
  if (node.op == "LargestOfRows")
    return EmitMany(s.b, "TopKV2", node.inputs(), {s.type(), node.output(1)->type});
  const auto rule = rules.find(node.op);
  Value* result = rule != rules.end() ? rule->second(s) : nullptr;
  if (result == nullptr) result = s.As(node.op, node.inputs());
  if (node.output()->elements && result->constant() == nullptr)
    result->elements = node.output()->elements;
  return {result};
}

std::vector<Graph*> OwnRegions(const Graph& graph) {
  std::vector<Graph*> regions;
  for (const Node& node : graph.nodes()) {
    for (const auto& [name, value] : node.attributes) {
      if (const auto* region = std::get_if<Region>(&value)) regions.push_back(region->graph.get());
    }
  }
  return regions;
}

void SpellGraph(Graph& graph, Runtime target, std::vector<TargetObstacle>& obstacles) {
  const auto rule = [&](Builder& b, Node& node) {
    try {
      return Spell({b, node, target});
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInternal) throw;
      if (obstacles.empty() || obstacles.back().source_node != node.name)
        obstacles.push_back({node.name, error});
      return Values{};
    }
  };
  RewriteNodes(graph, rule, NewNodes::kRewriteToo);
  if (!obstacles.empty()) return;
  for (Graph* region : OwnRegions(graph)) SpellGraph(*region, target, obstacles);
}

// TFLite names an input or output by naming its tensor, and has only some types.
void SeparatePorts(Graph& graph, std::vector<TargetObstacle>& obstacles) {
  Builder b(graph);
  const auto require_type = [&](const std::string& name, const Value* value) {
    if (TfliteKernel("Identity").Takes(value->dtype()) && value->has_rank()) return;
    obstacles.push_back(
        {name,
         {ErrorKind::kUnsupported, absl::StrCat("TFLite can't hold ", ToString(value->type))}});
  };
  for (const Value* input : graph.inputs()) require_type(input->name, input);
  absl::flat_hash_set<const Value*> named;
  for (int64_t i = 0; i < std::ssize(graph.outputs()); ++i) {
    Value* value = graph.outputs()[i];
    const std::string& name = graph.output_names()[i];
    require_type(name, value);
    if (value->producer() != nullptr && value->constant() == nullptr && named.insert(value).second)
      continue;
    b.SetOrigin(name);
    graph.results().SetInput(i, Emit(b, "Identity", {value}, value->type));
  }
}

}  // namespace

std::vector<TargetObstacle> Retarget(Graph& graph, Runtime target, bool optimize,
                                     const std::function<void(std::string_view)>& changed_by) {
  const auto run = [&](const char* name, const std::function<bool(Graph&)>& pass,
                       bool is_optional = true) {
    if (is_optional && !optimize) return;
    bool changed = false;
    for (Graph* each : GraphsIn(graph)) changed = pass(*each) || changed;
    if (!changed) return;
    Verify(graph);
    changed_by(name);
  };
  run("empty-tensors", AvoidEmptyTensors, false);
  run("merge-duplicates", MergeDuplicates);
  run("fuse-activations", [](Graph& each) { return FuseActivations(each, kNewestOpset, Log()); });
  run("fuse-gelu", [](Graph& each) { return FuseGelu(each, kNewestOpset, Log()); });
  run("fold-affine", [](Graph& each) { return FoldAffineIntoWeights(each, Log()); });
  run(
      "channels-last", [&](Graph& each) { return MakeConvolutionsChannelsLast(each, target); },
      false);
  run("layout", OptimizeLayout);
  run("fold-transpose", [](Graph& each) { return FoldTransposeIntoDense(each, Log()); });
  run("simplify-shapes", SimplifyShapes);

  std::vector<TargetObstacle> obstacles;
  SpellGraph(graph, target, obstacles);
  if (!obstacles.empty()) return obstacles;
  changed_by("spelling");
  run("merge-duplicates", MergeDuplicates);
  if (target == Runtime::kLiteRt) {
    run("fuse-layers", FuseIntoTfliteLayers);
    SeparatePorts(graph, obstacles);
  } else {
    run("shielding", ShieldFromTensorFlow, false);
  }
  return obstacles;
}

std::vector<Graph*> GraphsIn(Graph& graph) {
  std::vector<Graph*> graphs;
  for (Graph* region : OwnRegions(graph))
    std::ranges::copy(GraphsIn(*region), std::back_inserter(graphs));
  graphs.push_back(&graph);
  return graphs;
}

}  // namespace tf2onnx
