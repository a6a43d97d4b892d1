#include "legalize/onnx/legalize.h"

#include <map>

#include "base/text.h"
#include "ir/pass.h"
#include "ir/regions.h"
#include "ir/traversal.h"
#include "ir/verifier.h"
#include "legalize/onnx/passes.h"
#include "legalize/onnx/rules.h"
#include "legalize/onnx/widen.h"
#include "onnx_ops/lists.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/rewrite.h"
#include "legalize/onnx/quantization.h"

namespace tf2onnx {

Problems LegalizeForOnnx(Graph& graph, const TargetOptions& options) {
  const Target& target = options.target;
  const int opset = target.opset;
  const bool is_onnx_runtime = target.runtime == Runtime::kOnnxRuntime;
  const bool allow_float32 = options.allow_float32;
  const Log& log = options.log;
  RequireKnownOps(graph);
  ExpandLists(graph);
  if (is_onnx_runtime) PostponeCertainFailures(graph, log);
  const auto with_rule = [target](Value* (*rule)(Builder&, const Node&, const Target&)) {
    return [=](Graph& each) {
      const auto at_opset = [&](Builder& b, Node& node) { return OneOrNone(rule(b, node, target)); };
      return RewriteNodes(each, at_opset, NewNodes::kRewriteToo);
    };
  };
  const auto for_onnx_runtime = [&](auto pass) {
    return [=](Graph& each) { return is_onnx_runtime && pass(each); };
  };
  const std::vector<Pass> passes = {
      {"keep-tails", for_onnx_runtime(KeepTailsAndRanges)},
      {"integer-kernels", for_onnx_runtime([&](Graph& each) { return ArrangeIntegerKernels(each, target); })},
      {"quantization", [&](Graph& each) { return SpellQuantization(each, target); }},
      {"kernel-faults", for_onnx_runtime(AvoidKernelFaults)},
      {"float64", [&](Graph& each) { return !allow_float32 && with_rule(ComputeInFloat64)(each); }},
      {"integer-sums", for_onnx_runtime(KeepIntegerSumsExact)},
      {"zero-sizes", [&](Graph& each) { return GuardZeroSizes(each, opset, &each != &graph); }},
      {"runtime-rewrites", for_onnx_runtime([&](Graph& each) { return GuardAgainstRewrites(each, opset); })},
      {"decompose", with_rule(Decompose)},
  };
  // All of them always run, and the user sees them as one stage.
  RunPasses(graph, passes, /*optimize=*/true, [](std::string_view) {});
  if (is_onnx_runtime) SeedRandomOpsInRegions(graph);

  NodeSet rounded;
  Problems obstacles;
  std::map<std::string, std::vector<std::string>> narrowed;
  const auto spell = [&](Builder& builder, Node& node) {
    if (IsMlOp(node.op) || SplitCustomOp(node.op)) return Values{};
    try {
      if (HasRegionsOrLists(node)) {
        CheckRegionsAndLists(node, opset);
        return Values{};
      }
      Respell(builder, node, opset);
      const Widened widened =
          Widen(builder, node, target, node.op != "Cast" && rounded.contains(&node));
      if (widened.loses_precision && !allow_float32)
        Fail(ErrorKind::kWrongOpset, "needs ", node.op, " for float64");
      if (widened.loses_precision) narrowed[node.op].push_back(node.name);
      return widened.results;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kWrongOpset) throw;
      obstacles.emplace_back(node.name, error);
      return Values{};
    }
  };
  ForEachGraph(graph, [&](Graph& each) {
    if (is_onnx_runtime) rounded = RoundWhereItShows(each);
    RewriteNodes(each, spell);
    if (is_onnx_runtime) GuardFinalGraph(each);
    if (opset >= 21) PackFourBitWeights(each);
  });
  Verify(graph);
  for (const auto& [op, nodes] : narrowed) {
    log.Warn(ListOf(nodes, 1), ": computed in float32, as ONNX Runtime has no float64 ", op,
             " at opset ", opset);
  }
  return obstacles;
}

}  // namespace tf2onnx
