#include "pipeline/causes.h"

#include "absl/container/flat_hash_map.h"
#include "base/text.h"
#include "handlers/registry.h"
#include "normalize/state/variable_accesses.h"
#include "tf_ops/op_roles.h"
#include "tf_ops/variables.h"

namespace tf2onnx {
namespace {

Cause CauseOf(const Problem& problem) {
  if (problem.kind() == ErrorKind::kInternal) return Cause::kInternal;
  if (problem.kind() == ErrorKind::kInvalidInput)
    return problem.source != nullptr && IsVariable(*problem.source) ? Cause::kVariable
                                                                    : Cause::kInvalid;
  if (problem.error.what() != kNoHandler) return Cause::kUnsupported;
  const Node& node = *problem.source;
  // The variable's own problem says why the read was left.
  if (IsVariableRead(node) && VariableBehind(node.input(0)) != nullptr)
    return Cause::kFollowsFromAnother;
  return IsInputSource(node) ? Cause::kMissingInput : Cause::kUnsupported;
}

}  // namespace

Problems WithCause(Problems problems, Cause cause) {
  std::erase_if(problems, [cause](const Problem& problem) { return CauseOf(problem) != cause; });
  return problems;
}

std::vector<UnsupportedOp> Tally(const Problems& problems) {
  std::vector<UnsupportedOp> groups;
  absl::flat_hash_map<std::pair<std::string, std::string>, size_t> positions;
  for (const auto& [node, op, error, source] : problems) {
    const auto [position, is_new] = positions.emplace(std::pair(op, error.what()), groups.size());
    if (is_new) groups.push_back({op, error.what(), 0, node});
    ++groups[position->second].count;
  }
  return groups;
}

std::string LinesOf(const Problems& problems) {
  std::string text;
  for (const auto& [op, reason, count, node] : Tally(problems)) {
    absl::StrAppend(
        &text, "\n  ",
        Escaped(absl::StrCat(op, op.empty() ? "" : ": ", reason, " (", Counted(count, "node"),
                             count > 1 ? ", such as " : ": ", node, ")")));
  }
  return text;
}

}  // namespace tf2onnx
