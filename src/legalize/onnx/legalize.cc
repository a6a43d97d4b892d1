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

namespace tf2onnx {

Problems LegalizeForOnnx(Graph& graph, const TargetOptions& options) {
  const int opset = options.opset;
  const bool allow_float32 = options.allow_float32;
  const Log& log = options.log;
  RequireKnownOps(graph);
  ExpandLists(graph);
  PostponeCertainFailures(graph, log);
  const auto with_rule = [opset](Value* (*rule)(Builder&, const Node&, int)) {
    return [=](Graph& each) {
      const auto at_opset = [&](Builder& b, Node& node) { return OneOrNone(rule(b, node, opset)); };
      return RewriteNodes(each, at_opset, NewNodes::kRewriteToo);
    };
  };
  const std::vector<Pass> passes = {
      {"keep-tails", KeepTailsAndRanges},
      {"kernel-faults", AvoidKernelFaults},
      {"float64", [&](Graph& each) { return !allow_float32 && with_rule(ComputeInFloat64)(each); }},
      {"integer-sums", KeepIntegerSumsExact},
      {"zero-sizes", [&](Graph& each) { return GuardZeroSizes(each, opset, &each != &graph); }},
      {"runtime-rewrites", [&](Graph& each) { return GuardAgainstRewrites(each, opset); }},
      {"decompose", with_rule(Decompose)},
  };
  // All of them always run, and the user sees them as one stage.
  RunPasses(graph, passes, /*optimize=*/true, [](std::string_view) {});
  SeedRandomOpsInRegions(graph);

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
          Widen(builder, node, opset, node.op != "Cast" && rounded.contains(&node));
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
    rounded = RoundWhereItShows(each);
    RewriteNodes(each, spell);
    GuardFinalGraph(each);
  });
  Verify(graph);
  for (const auto& [op, nodes] : narrowed) {
    log.Warn(ListOf(nodes, 1), ": computed in float32, as ONNX Runtime has no float64 ", op,
             " at opset ", opset);
  }
  return obstacles;
}

}  // namespace tf2onnx
