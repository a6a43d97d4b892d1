#include "pipeline/diagnosis.h"

#include <map>

#include "base/text.h"
#include "pipeline/advice.h"
#include "pipeline/causes.h"

namespace tf2onnx {
namespace {

std::string DescribeVariables(const Problems& problems) {
  constexpr size_t kMostReasons = 5;
  std::map<std::string, std::vector<std::string>> names_by_reason;
  for (const Problem& problem : problems)
    names_by_reason[problem.error.what()].push_back(problem.node);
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
                                  const Problems& problems) {
  const ValueSet read = interface.NeededValues();
  Values missing;
  for (const Problem& problem : problems) {
    for (Value* output : problem.source->outputs()) {
      if (read.contains(output) || problem.source->output_count() == 1) missing.push_back(output);
    }
  }
  const std::optional<std::string> flags = adviser.AddingInputs(missing);
  return absl::StrCat("\nThe outputs also depend on ", ListOf(NamesOf(missing), 20), "; add ",
                      missing.size() == 1 ? "it" : "them",
                      " to --inputs, or fix a value with --constant NAME=VALUE.",
                      flags ? " To feed all, use these flags in place of yours:\n  " + *flags : "");
}

std::string DescribeWayAroundOpset(const Refusal& refusal) {
  const Adviser adviser(refusal.interface, refusal.flags);
  if (const std::optional<std::string> flags = adviser.AllowingFloat32())
    return "\nNo opset has that in float64. To compute it in float32, use " + *flags;
  if (const std::optional<std::string> flags = adviser.AllowingExtensions())
    return "\nNo opset works. If your ONNX Runtime can load onnxruntime-extensions, use " + *flags;
  const NodeSet avoided = NodesInTheWay(refusal.interface, refusal.problems);
  std::string text = "\nNo opset works.";
  if (adviser.HelpsToChangeTarget()) {
    if (adviser.HelpsToFixSizes())
      text += " It may help to give all the inputs' sizes in --inputs, each as NAME[SIZE,...].";
    text += "\nIt converts for ONNX Runtime: use --target onnxruntime";
  }
  return text + DescribeCuts(refusal.interface, adviser.CutsAround(avoided));
}

}  // namespace

Error Diagnose(const std::string& heading, const InputFormat& format, const Refusal& refusal) {
  std::string text = heading;
  // The gravest cause comes first, and decides the exit code.
  std::optional<ErrorKind> kind;
  const auto add = [&](Cause cause, ErrorKind its_kind, const auto& describe) {
    const Problems some = WithCause(refusal.problems, cause);
    if (some.empty()) return;
    text += describe(some);
    kind = kind.value_or(its_kind);
  };
  add(Cause::kInternal, ErrorKind::kInternal, LinesOf);
  add(Cause::kInvalid, ErrorKind::kInvalidInput, [](const Problems& some) {
    return "\nThese nodes are invalid, or don't fit the inputs' shapes:" + LinesOf(some);
  });
  add(Cause::kVariable, ErrorKind::kInvalidInput, DescribeVariables);
  add(Cause::kUnsupported, ErrorKind::kUnsupported, [&](const Problems& some) {
    return "\nUnsupported ops:" + LinesOf(some) +
           format.advise({refusal.interface, some, refusal.flags});
  });
  add(Cause::kMissingInput, ErrorKind::kUsage, [&](const Problems& some) {
    return DescribeMissingInputs(refusal.interface, Adviser(refusal.interface, refusal.flags),
                                 some);
  });
  return {kind.value_or(ErrorKind::kInternal), text};
}

Error DiagnoseOpset(const std::string& path, const Refusal& refusal, int opset,
                    std::optional<int> working_opset) {
  // The reasons name the ONNX op, and the source's would only distract.
  Problems without_ops = refusal.problems;
  for (Problem& problem : without_ops) problem.op.clear();
  const std::string way_out = working_opset
                                  ? absl::StrCat("\nThe lowest opset that works is ",
                                                 *working_opset, ": use --opset ", *working_opset)
                                  : DescribeWayAroundOpset(refusal);
  return {ErrorKind::kWrongOpset, absl::StrCat(path, " can't be converted at opset ", opset, ":",
                                               LinesOf(without_ops), way_out)};
}

}  // namespace tf2onnx
