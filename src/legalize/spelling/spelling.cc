#include "legalize/spelling/spelling.h"

#include "ir/match.h"
#include "ir/regions.h"
#include "legalize/spelling/rules.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/rewrite.h"
#include "optimizer/cleanup/passes.h"
#include "optimizer/fusion/passes.h"
#include "optimizer/layout/passes.h"
#include "optimizer/moves/passes.h"

namespace tf2onnx {
namespace {

Values Apply(const SpellingRules& rules, const Spelling& s) {
  const auto found = rules.find(s.node.op);
  if (found == rules.end()) return {};
  if (const auto* rule = std::get_if<Values (*)(const Spelling&)>(&found->second))
    return (*rule)(s);
  return OneOrNone(std::get<Value* (*)(const Spelling&)>(found->second)(s));
}

// The last rule, for the ops that the targets have as they are. It refuses all others.
Value* Renamed(const Spelling& s) {
  // clang-format off
  static const absl::flat_hash_map<std::string_view, std::string_view> names = {
      {"Add", "AddV2"}, {"And", "LogicalAnd"}, {"BitwiseNot", "Invert"},
      {"Det", "MatrixDeterminant"}, {"GreaterOrEqual", "GreaterEqual"},
      {"LessOrEqual", "LessEqual"}, {"Max", "Maximum"}, {"Min", "Minimum"}, {"Mod", "FloorMod"},
      {"Not", "LogicalNot"}, {"Or", "LogicalOr"}, {"SegmentMax", "UnsortedSegmentMax"},
      {"SegmentMin", "UnsortedSegmentMin"}, {"SegmentProd", "UnsortedSegmentProd"},
      {"SegmentSum", "UnsortedSegmentSum"}, {"SuppressBoxes", "NonMaxSuppressionV3"},
      {"TruePlaces", "Where"}, {"Where", "SelectV2"}, {"Xor", "NotEqual"}};
  // clang-format on
  const std::string& op = s.node.op;
  if (names.contains(op)) return s.As(names.at(op), s.node.inputs());
  if (!IsElementwise(op) && !IsOneOf(op, {"Bitcast", "BitwiseAnd", "BitwiseOr", "BitwiseXor",
                                          "Expm1", "Log1p", "Softmax"}))
    FailUnsupported(s.target.name, " has no op for it");
  return s.As(op, s.node.inputs());
}

Values SpellNode(const Spelling& s) {
  static const SpellingRules shared = [] {
    SpellingRules all;
    for (const auto add : {AddArithmeticRules, AddLevelRules, AddMovementRules, AddOpaqueRules})
      add(all);
    return all;
  }();
  if (EmittedOp(s.node)) return FitKernel(s);
  if (WidensHalves(s.node)) return {};
  if (s.target.keeps != nullptr && s.target.keeps(s.node)) return {};
  Values results = OneOrNone(OnFewerAxes(s));
  if (results.empty()) results = Apply(s.target.rules, s);
  if (results.empty()) results = Apply(shared, s);
  if (results.empty()) results = {Renamed(s)};
  // Later rules still ask what is known of a shape vector's elements.
  if (!IsOneOf(s.node.op, {"If", "Loop", "Split"}) && s.node.output()->elements &&
      results[0]->constant() == nullptr)
    results[0]->elements = s.node.output()->elements;
  return results;
}

void SpellNodes(Graph& graph, const SpellingTarget& target, Problems& problems) {
  const auto rule = [&](Builder& b, Node& node) {
    try {
      return SpellNode({b, node, target});
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInternal) throw;
      if (problems.empty() || problems.back().node != node.name)
        problems.emplace_back(node.name, error);
      return Values{};
    }
  };
  RewriteNodes(graph, rule, NewNodes::kRewriteToo);
  if (!problems.empty()) return;
  for (const Node& node : graph.nodes()) {
    for (Graph* region : RegionsOf(node)) SpellNodes(*region, target, problems);
  }
}

}  // namespace

Values EmitMany(Builder& b, std::string_view op, const Values& inputs,
                const std::vector<Type>& types, Attributes attributes) {
  return b.Raw(absl::StrCat(kEmittedPrefix, op), inputs, std::move(attributes), types)->outputs();
}

Value* Emit(Builder& b, std::string_view op, const Values& inputs, const Type& type,
            Attributes attributes) {
  return EmitMany(b, op, inputs, {type}, std::move(attributes))[0];
}

std::vector<Type> TypesOf(const Values& values) {
  std::vector<Type> types;
  for (const Value* value : values) types.push_back(value->type);
  return types;
}

std::vector<Pass> PassesBeforeSpelling(const SpellingTarget& target, const Log& log) {
  const auto channels_last = [&target](Builder& b, Node& node) {
    return Apply(target.channels_last_rules, {b, node, target});
  };
  const auto for_phones = [&target](bool (*pass)(Graph&)) {
    return [&target, pass](Graph& each) { return target.is_for_phones && pass(each); };
  };
  return {
      {"float16-models", ComputeInFloat32, /*is_optional=*/false},
      {"empty-tensors", AvoidEmptyTensors, /*is_optional=*/false},
      {"own-ranges", RoundOwnRangesInFloats},
      {"narrow-weights", KeepWeightsNarrow, /*is_optional=*/false},
      {"merge-duplicates", MergeDuplicates},
      {"fold-masks", FoldMasks},
      {"repeated-rounding", DropRepeatedRounding},
      {"find-shuffles", FindShuffles},
      {"gather-slices", TurnGathersIntoSlices},
      {"compose-moves", ComposeMoves},
      {"fuse-activations", [log](Graph& each) { return FuseActivations(each, kNewestOpset, log); }},
      {"fuse-gelu", [log](Graph& each) { return FuseGelu(each, kNewestOpset, log); }},
      {"fold-affine", [log](Graph& each) { return FoldAffineIntoWeights(each, log); }},
      {"fold-shuffles", FoldShufflesIntoFilters},
      {"channels-last", [=](Graph& each) { return RewriteNodes(each, channels_last); },
       /*is_optional=*/false},
      // What the images' Transposes meet may cancel them, before other layouts move that away.
      {"image-layout", OptimizeImageLayout},
      {"compose-moves", ComposeMoves},
      {"layout", OptimizeExportLayout},
      {"fold-transpose", [log](Graph& each) { return FoldTransposeIntoDense(each, log); }},
      {"narrow-weights", KeepWeightsNarrow},
      {"shuffle-transposes", TurnShufflesIntoTransposes},
      {"compose-moves", ComposeMoves},
      {"deinterleave", for_phones(DeinterleaveByTransposing)},
      {"four-axes", for_phones(UseFourAxes)},
      {"simplify-shapes", SimplifyShapes},
  };
}

Problems SpellGraph(Graph& graph, const SpellingTarget& target, const Pass& last_pass,
                    const TargetOptions& options) {
  Problems problems;
  SpellNodes(graph, target, problems);
  if (!problems.empty()) return problems;
  options.reached("spelling");
  const Pass merge = {"merge-duplicates", options.optimize ? MergeDuplicates : MergeConstants,
                      /*is_optional=*/false};
  const Pass halves = {"half-weights",
                       [&](Graph& each) { return SpellHalfWeights(each, target.restoring_op); },
                       /*is_optional=*/false};
  RunPasses(graph, {halves, merge, last_pass}, options.optimize, options.reached);
  return {};
}

}  // namespace tf2onnx
