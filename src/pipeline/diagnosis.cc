#include "pipeline/diagnosis.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "base/printable.h"
#include "base/text.h"
#include "handlers/registry.h"
#include "handlers/tensorflow/dialect.h"
#include "normalize/state/variable_accesses.h"
#include "pipeline/partial_model.h"
#include "pipeline/tally.h"
#include "tf_ops/op_roles.h"
#include "tf_ops/variables.h"

namespace tf2onnx {
namespace {

enum class Cause {
  kInternal,
  kInvalid,
  kVariable,
  kMissingInput,
  kUnsupported,
  kFollowsFromAnother
};

Cause CauseOf(const Problem& problem) {
  const Node& node = *problem.node;
  if (problem.error.kind() == ErrorKind::kInternal) return Cause::kInternal;
  if (problem.error.kind() == ErrorKind::kInvalidInput)
    return IsVariable(node) ? Cause::kVariable : Cause::kInvalid;
  if (problem.error.what() != kNoHandler) return Cause::kUnsupported;
  // The variable's own problem says why the read was left.
  if (IsVariableRead(node) && VariableBehind(node.input(0)) != nullptr)
    return Cause::kFollowsFromAnother;
  return IsInputSource(node) ? Cause::kMissingInput : Cause::kUnsupported;
}

std::vector<Problem> WithCause(std::vector<Problem> problems, Cause cause) {
  std::erase_if(problems, [cause](const Problem& problem) { return CauseOf(problem) != cause; });
  return problems;
}

Tally TallyOf(const std::vector<Problem>& problems) {
  Tally tally;
  for (const auto& [node, error] : problems) tally.Add(node->op, error.what(), node->name);
  return tally;
}

std::string DescribeVariables(const std::vector<Problem>& problems) {
  constexpr size_t kMostReasons = 5;
  std::map<std::string, std::vector<std::string>> names_by_reason;
  for (const auto& [node, error] : problems) names_by_reason[error.what()].push_back(node->name);
  std::string text = absl::StrCat("\nThe outputs need ", Counted(std::ssize(problems), "variable"),
                                  " without a value:");
  size_t shown = 0;
  for (const auto& [reason, names] : names_by_reason) {
    if (++shown > kMostReasons) return text + "\n  and others";
    absl::StrAppend(&text, "\n  ", ListOf(names, 5), ": ", Escaped(reason));
  }
  return text;
}

std::string DescribeMissingInputs(const Interface& interface, const Adviser& adviser,
                                  const std::vector<Problem>& problems) {
  const ValueSet read = interface.NeededValues();
  Values missing;
  for (const Problem& problem : problems) {
    for (Value* output : problem.node->outputs()) {
      if (read.contains(output) || problem.node->output_count() == 1) missing.push_back(output);
    }
  }
  const std::optional<std::string> flags = adviser.AddingInputs(missing);
  return absl::StrCat("\nThe outputs also depend on ", ListOf(NamesOf(missing), 20), "; add ",
                      missing.size() == 1 ? "it" : "them",
                      " to --inputs, or fix a value with --constant NAME=VALUE.",
                      flags ? " To feed all, use these flags in place of yours:\n  " + *flags : "");
}

std::string DescribeCuts(const Interface& interface, const std::vector<Cut>& cuts) {
  if (cuts.empty()) return "";
  std::string text =
      "\nTo convert a part of the graph without them, use these flags in place of yours:";
  for (const Cut& cut : cuts) {
    absl::StrAppend(&text, "\n  ", FlagsFor(InterfaceAt(interface, cut)), "  (keeps ", cut.kept,
                    " of ", Counted(cut.total, "node"), ")");
  }
  return text;
}

std::string DescribeNeededShapes(const Adviser& adviser) {
  if (adviser.HelpsToFixBatch()) return "\nIt converts with a fixed batch size, as in --batch 1.";
  const std::vector<Port> inputs = adviser.InputsThatNeedShapes();
  if (inputs.empty()) return "";
  return absl::StrCat("\nIt may help to give the inputs' shapes: write those of ",
                      ListOf(NamesOf(inputs)), " in --inputs, each as NAME[SIZE,...].");
}

std::string DescribeUnsupported(const Interface& interface, const Adviser& adviser,
                                const std::vector<Problem>& problems) {
  std::string text = TallyOf(problems).Lines();
  const auto needs_shape = [](const Problem& p) { return p.error.kind() == ErrorKind::kNotStatic; };
  if (std::ranges::any_of(problems, needs_shape)) text += DescribeNeededShapes(adviser);
  std::set<std::string> unknown_ops;
  for (const auto& [node, error] : problems) {
    if (error.what() == kNoHandler) unknown_ops.insert(node->op);
  }
  if (const auto flags = unknown_ops.empty()
                             ? std::nullopt
                             : adviser.PassingThrough({unknown_ops.begin(), unknown_ops.end()})) {
    absl::StrAppend(&text, "\nIf your runtime provides an op, pass it through, as in ", *flags,
                    ".");
  }
  if (adviser.HelpsToResetState())
    text += "\nOnly the state for the next run needs them. To start each afresh, use --reset-state";
  return text + DescribeCuts(interface, adviser.CutsAround(NodesInTheWay(interface, problems, {})));
}

std::string DescribeWayAroundObstacles(const Interface& interface, const Translation& translation,
                                       const Adviser& adviser) {
  if (const std::optional<std::string> flags = adviser.AllowingFloat32())
    return "\nNo opset has that in float64. To compute it in float32, use " + *flags;
  const NodeSet avoided = NodesInTheWay(interface, {}, translation.obstacles);
  return "\nNo opset works." + DescribeCuts(interface, adviser.CutsAround(avoided));
}

}  // namespace

std::vector<UnsupportedOp> UnsupportedOps(const std::vector<Problem>& problems) {
  return TallyOf(WithCause(problems, Cause::kUnsupported)).groups;
}

std::vector<UnsupportedOp> UnsupportedOps(const std::vector<Obstacle>& obstacles,
                                          const Interface& interface) {
  absl::flat_hash_map<std::string_view, std::string> op_by_node;
  for (const Node* node : interface.NeededNodes()) op_by_node[node->name] = node->op;
  Tally tally;
  for (const auto& [node, reason] : obstacles) tally.Add(op_by_node[node], reason, node);
  return tally.groups;
}

NodeSet NodesInTheWay(const Interface& interface, const std::vector<Problem>& problems,
                      const std::vector<Obstacle>& obstacles) {
  NodeSet nodes;
  Translation failure;
  failure.lowered.problems = WithCause(problems, Cause::kUnsupported);
  failure.obstacles = obstacles;
  AddFailedNodes(interface, failure, nodes);
  return nodes;
}

Error DiagnoseProblems(const std::string& heading, const Interface& interface,
                       const std::vector<Problem>& problems, const FixedFlags& flags) {
  const Adviser adviser(interface, flags);
  std::string text = heading;
  // The gravest cause comes first, and decides the exit code.
  std::optional<ErrorKind> kind;
  const auto add = [&](Cause cause, ErrorKind its_kind, const auto& describe) {
    const std::vector<Problem> some = WithCause(problems, cause);
    if (some.empty()) return;
    text += describe(some);
    kind = kind.value_or(its_kind);
  };
  add(Cause::kInternal, ErrorKind::kInternal, [](auto& some) { return TallyOf(some).Lines(); });
  add(Cause::kInvalid, ErrorKind::kInvalidInput, [](auto& some) {
    return "\nThese nodes are invalid, or don't fit the inputs' shapes:" + TallyOf(some).Lines();
  });
  add(Cause::kVariable, ErrorKind::kInvalidInput, DescribeVariables);
  add(Cause::kUnsupported, ErrorKind::kUnsupported, [&](auto& some) {
    return "\nUnsupported ops:" + DescribeUnsupported(interface, adviser, some);
  });
  add(Cause::kMissingInput, ErrorKind::kUsage,
      [&](auto& some) { return DescribeMissingInputs(interface, adviser, some); });
  return {kind.value_or(ErrorKind::kInternal), text};
}

Error DiagnoseObstacles(const std::string& path, const Interface& interface,
                        const Translation& translation, std::optional<int> working_opset,
                        const FixedFlags& flags) {
  Tally tally;
  for (const auto& [node, reason] : translation.obstacles) tally.Add("", reason, node);
  const std::string way_out =
      working_opset ? absl::StrCat("\nThe lowest opset that works is ", *working_opset,
                                   ": use --opset ", *working_opset)
                    : DescribeWayAroundObstacles(interface, translation, Adviser(interface, flags));
  return {ErrorKind::kWrongOpset, absl::StrCat(path, " can't be converted at opset ",
                                               translation.opset, ":", tally.Lines(), way_out)};
}

}  // namespace tf2onnx
