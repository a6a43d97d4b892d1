#include "legalize/tensorflow/retarget.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "ir/regions.h"
#include "legalize/spelling/halved_weights.h"
#include "legalize/spelling/spelling.h"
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

void SpellGraph(Graph& graph, Runtime target, Problems& obstacles) {
  const auto rule = [&](Builder& b, Node& node) {
    try {
      return Spell({b, node, target});
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInternal) throw;
      if (obstacles.empty() || obstacles.back().node != node.name)
        obstacles.emplace_back(node.name, error);
      return Values{};
    }
  };
  RewriteNodes(graph, rule, NewNodes::kRewriteToo);
  if (!obstacles.empty()) return;
  for (const Node& node : graph.nodes()) {
    for (Graph* region : RegionsOf(node)) SpellGraph(*region, target, obstacles);
  }
}

// TFLite names an input or output by naming its tensor, and has only some types.
void SeparatePorts(Graph& graph, Problems& obstacles) {
  Builder b(graph);
  const auto require_type = [&](const std::string& name, const Value* value) {
    if (TfliteKernel("Identity").Takes(value->dtype()) && value->has_rank()) return;
    obstacles.emplace_back(name, Error(ErrorKind::kUnsupported,
                                       absl::StrCat("TFLite can't hold ", ToString(value->type))));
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

std::vector<Pass> PassesFor(Runtime target, const TargetOptions& options) {
  const Log& log = options.log;
  return {
      {"empty-tensors", AvoidEmptyTensors, /*is_optional=*/false},
      {"merge-duplicates", MergeDuplicates},
      {"fuse-activations",
       [&log](Graph& each) { return FuseActivations(each, kNewestOpset, log); }},
      {"fuse-gelu", [&log](Graph& each) { return FuseGelu(each, kNewestOpset, log); }},
      {"fold-affine", [&log](Graph& each) { return FoldAffineIntoWeights(each, log); }},
      {"channels-last",
       [target](Graph& each) { return MakeConvolutionsChannelsLast(each, target); },
       /*is_optional=*/false},
      {"layout", OptimizeLayout},
      {"fold-transpose", [&log](Graph& each) { return FoldTransposeIntoDense(each, log); }},
      {"simplify-shapes", SimplifyShapes},
  };
}

Problems Retarget(Graph& graph, Runtime target, const TargetOptions& options) {
  Problems obstacles;
  SpellGraph(graph, target, obstacles);
  if (!obstacles.empty()) return obstacles;
  options.reached("spelling");
  const Pass last = target == Runtime::kLiteRt
                        ? Pass{"fuse-layers", FuseIntoTfliteLayers}
                        : Pass{"shielding", ShieldFromTensorFlow, /*is_optional=*/false};
  RunPasses(graph, {{"merge-duplicates", MergeDuplicates}, last}, options.optimize,
            options.reached);
  if (target == Runtime::kLiteRt) SeparatePorts(graph, obstacles);
  if (options.fp16 && obstacles.empty()) HalveWeights(graph, target, options.log);
  return obstacles;
}

}  // namespace tf2onnx
