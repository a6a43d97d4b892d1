#include "legalize/onnx/legalize.h"

#include <map>

#include "base/text.h"
#include "ir/regions.h"
#include "ir/traversal.h"
#include "ir/verifier.h"
#include "legalize/onnx/certain_failures.h"
#include "legalize/onnx/decompose.h"
#include "legalize/onnx/float16_rounding.h"
#include "legalize/onnx/integer_sums.h"
#include "legalize/onnx/missing_types.h"
#include "legalize/onnx/random_seeds.h"
#include "legalize/onnx/region_limits.h"
#include "legalize/onnx/respell.h"
#include "legalize/onnx/runtime_rewrites.h"
#include "legalize/onnx/tails.h"
#include "legalize/onnx/widen.h"
#include "legalize/onnx/zero_sizes.h"
#include "onnx_ops/expand_lists.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/rewrite.h"

namespace tf2onnx {

Problems LegalizeForOnnx(Graph& graph, const TargetOptions& options) {
  const int opset = options.opset;
  const bool allow_float32 = options.allow_float32;
  const Log& log = options.log;
  ExpandLists(graph);
  PostponeCertainFailures(graph, log);
  const auto rewrite = [&](Value* (*rule)(Builder&, const Node&, int)) {
    const auto at_opset = [&](Builder& b, Node& node) { return OneOrNone(rule(b, node, opset)); };
    ForEachGraph(graph, [&](Graph& each) { RewriteNodes(each, at_opset, NewNodes::kRewriteToo); });
  };
  ForEachGraph(graph, KeepTailsAndRanges);
  if (!allow_float32) rewrite(ComputeInFloat64);
  ForEachGraph(graph, KeepIntegerSumsExact);
  GuardZeroSizes(graph, opset);
  ForEachGraph(graph, [opset](Graph& each) { GuardAgainstRewrites(each, opset); });
  rewrite(Decompose);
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
