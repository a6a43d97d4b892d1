#include "pipeline/translation.h"

#include <algorithm>

#include "ir/printer.h"
#include "ir/regions.h"
#include "ir/verifier.h"
#include "onnx_ops/contradictions.h"
#include "optimizer/optimizer.h"
#include "pipeline/formats.h"

namespace tf2onnx {
namespace {

bool IsAboutOpset(const Problem& problem) { return problem.kind() == ErrorKind::kWrongOpset; }

// Legalizing would find these, but it needs a graph without problems. So that the user hears of all
// unsupported ops at once, they are looked up instead.
void AddOpsThatRuntimeLacks(const Interface& interface, const Emitter& emitter,
                            Problems& problems) {
  NodeSet failed;
  for (const Problem& problem : problems) failed.insert(problem.source);
  for (const Node* node : interface.NeededNodes()) {
    if (BuiltInHandlers().IsMissingIn(emitter.runtime, *node) && !failed.contains(node))
      problems.emplace_back(
          *node, Error(ErrorKind::kUnsupported, absl::StrCat("not supported in ", emitter.name)));
  }
}

// Legalizing knows only the names of the source nodes.
void AddSourceOps(const Interface& interface, Problems& problems) {
  if (problems.empty()) return;
  absl::flat_hash_map<std::string_view, std::string_view> op_by_node;
  const auto note = [&](const Node& node) {
    op_by_node[node.name] = node.op;
    return false;
  };
  for (const Port& input : interface.inputs) note(*input.value->producer());
  for (const Node* node : interface.NeededNodes()) {
    for (const Graph* region : RegionsOf(*node)) HasNode(*region, note);
    note(*node);
  }
  for (Problem& problem : problems) problem.op = op_by_node[problem.node];
}

}  // namespace

bool AreAboutOpset(const Problems& problems) {
  return !problems.empty() && std::ranges::all_of(problems, IsAboutOpset);
}

Lowered LowerAt(int opset, const Interface& interface, const TranslationSettings& settings,
                const Log& log, const std::vector<Node*>& also) {
  return Lower(interface, {BuiltInHandlers(), settings.TargetAt(opset), settings.custom_ops}, log,
               also);
}

Translation Translate(const Interface& interface, int opset, const TranslationSettings& settings) {
  const Emitter& emitter = *settings.emitter;
  Translation translation;
  translation.opset = settings.TargetAt(opset).opset;
  const Log log([&](Log::Level level, const std::string& text) {
    translation.messages.emplace_back(level, text);
  });
  static_cast<Lowered&>(translation) = LowerAt(opset, interface, settings, log);
  Problems& problems = translation.problems;
  if (!problems.empty()) {
    // Another opset won't help while there are other problems.
    if (!AreAboutOpset(problems)) std::erase_if(problems, IsAboutOpset);
    AddOpsThatRuntimeLacks(interface, emitter, problems);
    return translation;
  }
  Graph& graph = *translation.graph;
  Verify(graph);
  const auto reached = [&](std::string_view stage) {
    log.Detail("after ", stage, ": ", graph.nodes().size(), " nodes and constants");
    if (settings.keep_stages) translation.stages.emplace_back(stage, ToString(graph));
  };
  reached("lowering");
  TargetOptions options = {settings.TargetAt(opset),
                           settings.optimize,
                           settings.fp16,
                           settings.allow_float32,
                           log,
                           reached};
  options.after_spelling = settings.after_spelling;
  options.integer_io = settings.integer_io;
  RunPasses(graph, emitter.passes(options), settings.optimize, reached);

  problems = emitter.legalize(graph, options);
  AddSourceOps(interface, problems);
  return translation;
}

void RequireConsistentShapes(const std::string& path, const Interface& interface,
                             const TranslationSettings& settings) {
  const Lowered lowered = LowerAt(kNewestOpset, interface, settings);
  try {
    if (!lowered.problems.empty()) return;
    FailOnContradiction(*lowered.graph);
    // What a loop carries may get its sizes only from the passes.
    RunPasses(*lowered.graph, OptimizerPasses(settings.TargetAt(kNewestOpset), Log()), true,
              [](std::string_view) {});
    FailOnContradiction(*lowered.graph);
  } catch (const Error& error) {
    Fail(error.kind(), path,
         " can't be converted.\nA node does not fit the shapes that others demand:\n  ",
         error.what());
  }
}

std::optional<Translation> TranslateAtLowest(const Interface& interface, int opset,
                                             const TranslationSettings& settings) {
  for (; opset <= settings.opsets().highest; ++opset) {
    Translation translation = Translate(interface, opset, settings);
    if (translation.ok()) return translation;
    if (!settings.emitter->has_opsets) break;
  }
  return std::nullopt;
}

}  // namespace tf2onnx
