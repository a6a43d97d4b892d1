#include "api/diagnosis.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "normalize/find_outputs.h"
#include "normalize/op_roles.h"

namespace tf2onnx {
namespace {

enum class Cause { kInternal, kInvalid, kVariable, kMissingInput, kUnsupported };

Cause CauseOf(const Problem& problem) {
  const Node& node = *problem.node;
  if (problem.error.kind() == ErrorKind::kInternal) return Cause::kInternal;
  if (problem.error.kind() == ErrorKind::kInvalidInput) return Cause::kInvalid;
  if (problem.error.what() != kNoHandler) return Cause::kUnsupported;
  if (IsVariable(node) || node.op == "ReadVariableOp" || node.op.starts_with("ResourceGather")) {
    return Cause::kVariable;
  }
  return IsInputSource(node) ? Cause::kMissingInput : Cause::kUnsupported;
}

std::vector<Problem> WithCause(std::vector<Problem> problems, Cause cause) {
  std::erase_if(problems, [cause](const Problem& problem) { return CauseOf(problem) != cause; });
  return problems;
}

// Counts the entries that differ only in their node.
class Tally {
 public:
  void Add(const std::string& op, const std::string& reason, const std::string& node) {
    const auto [position, is_new] = positions_.emplace(std::pair(op, reason), groups.size());
    if (is_new) groups.push_back({op, reason, 0, node});
    ++groups[position->second].count;
  }

  std::string Lines() const {
    std::string text;
    for (const UnsupportedOp& group : groups) {
      absl::StrAppend(&text, "\n  ", group.op, group.op.empty() ? "" : ": ", group.reason, " (",
                      Counted(group.count, "node"), group.count > 1 ? ", such as " : ": ",
                      group.node, ")");
    }
    return text;
  }

  std::vector<UnsupportedOp> groups;

 private:
  absl::flat_hash_map<std::pair<std::string, std::string>, size_t> positions_;
};

Tally TallyOf(const std::vector<Problem>& problems) {
  Tally tally;
  for (const auto& [node, error] : problems) tally.Add(node->op, error.what(), node->name);
  return tally;
}

std::string DescribeVariables(const std::vector<Problem>& problems) {
  std::vector<std::string> names;
  for (const Problem& problem : problems) {
    if (IsVariable(*problem.node)) names.push_back(problem.node->name);
  }
  return absl::StrCat("\nThe graph is not frozen: it has no values for ",
                      Counted(std::ssize(names), "variable"), " (", ListOf(names, 3),
                      "). Give the checkpoint that holds them with --checkpoint.");
}

std::string DescribeMissingInputs(const Interface& interface,
                                  const std::vector<Problem>& problems) {
  const ValueSet read = interface.NeededValues();
  Values missing;
  for (const Problem& problem : problems) {
    for (Value* output : problem.node->outputs()) {
      if (read.contains(output)) missing.push_back(output);
    }
  }
  return absl::StrCat("\nThe outputs also depend on ", ListOf(NamesOf(missing), 20), "; add ",
                      missing.size() == 1 ? "it" : "them", " to --inputs.");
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
  if (!cuts.empty()) absl::StrAppend(&text, "\nTo convert a part of the graph without them:");
  for (const Cut& cut : cuts) {
    absl::StrAppend(&text, "\n  ", FlagsFor(interface, cut), "  (keeps ", cut.kept, " of ",
                    Counted(cut.total, "node"), ")");
  }
  return text;
}

}  // namespace

std::vector<UnsupportedOp> UnsupportedOps(const std::vector<Problem>& problems) {
  return TallyOf(WithCause(problems, Cause::kUnsupported)).groups;
}

std::vector<Cut> CutsAround(const Interface& interface, const std::vector<Problem>& problems) {
  NodeSet avoided;
  for (const Problem& problem : WithCause(problems, Cause::kUnsupported))
    avoided.insert(problem.node);
  return avoided.empty() ? std::vector<Cut>() : SuggestCuts(interface, avoided);
}

std::string FlagsFor(const Interface& interface, const Cut& cut) {
  const auto spelled = [](const std::vector<Port>& ports, const Values& values) {
    return ShellQuoted(absl::StrJoin(values, ",", [&](std::string* out, const Value* value) {
      const auto port = std::ranges::find(ports, value, &Port::value);
      out->append(port != ports.end() ? port->spec.name : value->name);
      if (port == ports.end() || !port->spec.sizes) return;
      absl::StrAppend(out, "[", absl::StrJoin(*port->spec.sizes, ","), "]");
    }));
  };
  return absl::StrCat(
      cut.inputs.empty() ? "" : "--inputs " + spelled(interface.inputs, cut.inputs) + " ",
      "--outputs ", spelled(interface.outputs, cut.outputs));
}

Error DiagnoseProblems(const std::string& path, const Interface& interface,
                       const std::vector<Problem>& problems) {
  std::string text = path + " can't be converted.";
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
