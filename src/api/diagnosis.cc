#include "api/diagnosis.h"

#include <algorithm>
#include <map>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_join.h"
#include "api/tally.h"
#include "base/text.h"
#include "handlers/dispatch.h"
#include "normalize/find_outputs.h"
#include "normalize/op_roles.h"
#include "normalize/variable_accesses.h"
#include "normalize/variable_keys.h"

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
    absl::StrAppend(&text, "\n  ", ListOf(names, 5), ": ", reason);
  }
  return text;
}

std::string DescribeMissingInputs(const Interface& interface,
                                  const std::vector<Problem>& problems) {
  const ValueSet read = interface.NeededValues();
  Values missing;
  for (const Problem& problem : problems) {
    for (Value* output : problem.node->outputs()) {
      if (read.contains(output) || problem.node->output_count() == 1) missing.push_back(output);
    }
  }
  return absl::StrCat("\nThe outputs also depend on ", ListOf(NamesOf(missing), 20), "; add ",
                      missing.size() == 1 ? "it" : "them",
                      " to --inputs, or fix a value with --constant NAME=VALUE.");
}

std::string DescribeUnsupported(const Interface& interface, const std::vector<Problem>& problems) {
  constexpr size_t kMostCuts = 2;
  std::string text = TallyOf(problems).Lines();
  const auto needs_shape = [](const Problem& p) { return p.error.kind() == ErrorKind::kNotStatic; };
  if (std::ranges::any_of(problems, needs_shape) && !interface.inputs.empty()) {
    absl::StrAppend(&text, "\nIt may help to give the inputs' shapes, as in --inputs ",
                    ShellQuoted(interface.inputs[0].spec.name + "[1,224,224,3]"), ".");
  }
  std::vector<Cut> cuts = CutsAround(interface, problems);
  cuts.resize(std::min(cuts.size(), kMostCuts));
  const auto unknown =
      std::ranges::find_if(problems, [](const Problem& p) { return p.error.what() == kNoHandler; });
  if (unknown != problems.end()) {
    absl::StrAppend(&text, "\nIf your runtime provides an op, pass it through, as in --custom-ops ",
                    ShellQuoted(unknown->node->op), ".");
  }
  if (!cuts.empty()) absl::StrAppend(&text, "\nTo convert a part of the graph without them:");
  for (const Cut& cut : cuts) {
    absl::StrAppend(&text, "\n  ", FlagsFor(InterfaceAt(interface, cut)), "  (keeps ", cut.kept,
                    " of ", Counted(cut.total, "node"), ")");
  }
  return text;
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

std::vector<Cut> CutsAround(const Interface& interface, const std::vector<Problem>& problems) {
  NodeSet avoided;
  for (const Problem& problem : WithCause(problems, Cause::kUnsupported))
    avoided.insert(problem.node);
  return avoided.empty() ? std::vector<Cut>() : SuggestCuts(interface, avoided);
}

std::string FlagsFor(const Interface& interface) {
  std::vector<std::string> flags;
  for (const auto& [flag, ports] :
       {std::pair("--inputs ", &interface.inputs), {"--outputs ", &interface.outputs}}) {
    std::vector<std::string> specs;
    for (const Port& port : *ports) {
      if (port.is_state) continue;
      specs.push_back(port.spec.name);
      if (port.spec.sizes)
        absl::StrAppend(&specs.back(), "[", absl::StrJoin(*port.spec.sizes, ","), "]");
    }
    if (!specs.empty()) flags.push_back(flag + ShellQuoted(absl::StrJoin(specs, ",")));
  }
  return absl::StrJoin(flags, " ");
}

Error DiagnoseProblems(const std::string& heading, const Interface& interface,
                       const std::vector<Problem>& problems) {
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
  add(Cause::kUnsupported, ErrorKind::kUnsupported,
      [&](auto& some) { return "\nUnsupported ops:" + DescribeUnsupported(interface, some); });
  add(Cause::kMissingInput, ErrorKind::kUsage,
      [&](auto& some) { return DescribeMissingInputs(interface, some); });
  return {kind.value_or(ErrorKind::kInternal), text};
}

Error DiagnoseObstacles(const std::string& path, const Translation& translation,
                        std::optional<int> working_opset) {
  Tally tally;
  for (const auto& [node, reason] : translation.obstacles) tally.Add("", reason, node);
  return {
      ErrorKind::kWrongOpset,
      absl::StrCat(path, " can't be converted at opset ", translation.opset, ":", tally.Lines(),
                   working_opset ? absl::StrCat("\nThe lowest opset that works is ", *working_opset,
                                                ": use --opset ", *working_opset)
                                 : "\nNo opset works; cut these nodes off with --inputs or "
                                   "--outputs.")};
}

}  // namespace tf2onnx
