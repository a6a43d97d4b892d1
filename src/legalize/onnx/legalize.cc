#include "legalize/onnx/legalize.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "ir/pass.h"
#include "ir/regions.h"
#include "ir/traversal.h"
#include "ir/verifier.h"
#include "legalize/onnx/other_runtimes.h"
#include "legalize/onnx/passes.h"
#include "legalize/onnx/quantization.h"
#include "legalize/onnx/rules.h"
#include "legalize/onnx/widen.h"
#include "onnx_ops/lists.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/rewrite.h"

namespace tf2onnx {

namespace {

// Their StringConcat does not broadcast.
Values ConcatenateWithExtensions(Builder& b, Node& node) {
  if (node.op != "StringConcat") return {};
  Value* left = b.Expand(node.input(0), b.ShapeOf(node.input(1)));
  Value* right = b.Expand(node.input(1), b.ShapeOf(left));
  return b.Raw(CustomOpName(kExtensionsDomain, node.op), {left, right}, {}, {node.output()->type})
      ->outputs();
}

// The passes over whole graphs that the target needs, in their order.
std::vector<Pass> PassesFor(const Graph& model, const TargetOptions& options) {
  const Target target = options.target;
  const int opset = target.opset;
  const auto with_rule = [target](Value* (*rule)(Builder&, const Node&, const Target&)) {
    return [=](Graph& each) {
      const auto for_target = [&](Builder& b, Node& node) {
        return OneOrNone(rule(b, node, target));
      };
      return RewriteNodes(each, for_target, NewNodes::kRewriteToo);
    };
  };
  const auto rewriting = [](const RewriteRule& rule) {
    return [=](Graph& each) { return RewriteNodes(each, rule); };
  };
  std::vector<Pass> passes;
  const auto add_for = [&](std::initializer_list<Runtime> runtimes, Pass pass) {
    if (std::ranges::count(runtimes, target.runtime) > 0) passes.push_back(std::move(pass));
  };
  using enum Runtime;
  if (target.has_extensions && opset < kFirstOpsetWithText)
    passes.push_back({"extensions", rewriting(ConcatenateWithExtensions)});
  add_for({kOpenCv}, {"unroll-loops", UnrollLoops});
  add_for({kOnnxRuntime, kOpenCv}, {"keep-tails", KeepTailsAndRanges});
  add_for({kOnnxRuntime},
          {"integer-kernels", [=](Graph& each) { return ArrangeIntegerKernels(each, target); }});
  add_for({kOpenVino}, {"products-of-data", ShieldProductsOfData});
  add_for({kTensorRt}, {"int8-as-float", ComputeInt8InFloat32});
  passes.push_back({"quantization", [=](Graph& each) { return SpellQuantization(each, target); }});
  add_for({kOnnxRuntime, kOpenCv}, {"kernel-faults", AvoidKernelFaults});
  if (!options.allow_float32)
    add_for({kOnnxRuntime, kOpenCv}, {"float64", with_rule(ComputeInFloat64)});
  add_for({kOnnxRuntime, kOpenCv}, {"integer-sums", KeepIntegerSumsExact});
  add_for({kOpenVino}, {"openvino", rewriting(RewriteForOpenVino)});
  add_for({kOpenCv}, {"opencv", rewriting(RewriteForOpenCv)});
  add_for({kTensorRt}, {"tensorrt", rewriting(RewriteForTensorRt)});
  passes.push_back({"zero-sizes", [=, &model](Graph& each) {
                      return GuardZeroSizes(each, opset, &each != &model);
                    }});
  add_for({kOnnxRuntime},
          {"runtime-rewrites", [=](Graph& each) { return GuardAgainstRewrites(each, opset); }});
  passes.push_back({"decompose", with_rule(Decompose)});
  return passes;
}

// Spells each node for the opset, in types that the runtime has.
class NodeSpeller {
 public:
  explicit NodeSpeller(const TargetOptions& options) : options_(options) {}

  void Spell(Graph& graph) {
    const Runtime runtime = options_.target.runtime;
    if (runtime == Runtime::kOnnxRuntime) rounded_ = RoundWhereItShows(graph);
    RewriteNodes(graph, [&](Builder& builder, Node& node) { return SpellOrNote(builder, node); });
    if (runtime == Runtime::kOnnxRuntime) GuardFinalGraph(graph);
    if (runtime == Runtime::kOpenVino) ComputeEmptyConstants(graph);
    if (runtime == Runtime::kTensorRt) AvoidInnerUInt8(graph);
    if (options_.target.opset >= 21) PackFourBitWeights(graph, options_.target);
  }

  void WarnAboutFloat32() const {
    for (const auto& [op, nodes] : narrowed_) {
      options_.log.Warn(ListOf(nodes, 1), ": computed in float32, as ",
                        NameOf(options_.target.runtime), " has no float64 ", op, " at opset ",
                        options_.target.opset);
    }
  }

  Problems obstacles;

 private:
  Values SpellOrNote(Builder& builder, Node& node) try {
    RequireRunsIn(options_.target, node, options_.allow_float32);
    if (IsMlOp(node.op) || SplitCustomOp(node.op)) return {};
    if (HasRegionsOrLists(node)) {
      CheckRegionsAndLists(node, options_.target.opset);
      return {};
    }
    Respell(builder, node, options_.target.opset);
    const Widened widened =
        Widen(builder, node, options_.target, node.op != "Cast" && rounded_.contains(&node));
    if (widened.loses_precision && !options_.allow_float32)
      Fail(ErrorKind::kWrongOpset, "needs ", node.op, " for float64");
    if (widened.loses_precision) narrowed_[node.op].push_back(node.name);
    return widened.results;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kWrongOpset) throw;
    obstacles.emplace_back(node.name, error);
    return {};
  }

  const TargetOptions& options_;
  NodeSet rounded_;
  // The nodes of each op that lose precision.
  std::map<std::string, std::vector<std::string>> narrowed_;
};

}  // namespace

Problems LegalizeForOnnx(Graph& graph, const TargetOptions& options) {
  const bool is_for_onnx_runtime = options.target.runtime == Runtime::kOnnxRuntime;
  RequireKnownOps(graph);
  ExpandLists(graph);
  if (is_for_onnx_runtime) PostponeCertainFailures(graph, options.log);
  // All of them always run, and the user sees them as one stage.
  RunPasses(graph, PassesFor(graph, options), /*optimize=*/true, [](std::string_view) {});
  if (is_for_onnx_runtime) SeedRandomOpsInRegions(graph);
  NodeSpeller speller(options);
  ForEachGraph(graph, [&](Graph& each) { speller.Spell(each); });
  Verify(graph);
  speller.WarnAboutFloat32();
  for (const Value* input : graph.inputs()) {
    if (options.target.runtime == Runtime::kOpenVino && input->dtype() == DType::kInt64)
      options.log.Warn("OpenVINO keeps only 32 bits of the int64 input ", input->name);
  }
  return std::move(speller.obstacles);
}

}  // namespace tf2onnx
