#include "pipeline/convert_command.h"

#include "absl/strings/str_join.h"
#include "base/text.h"
#include "ir/match.h"
#include "pipeline/advice.h"
#include "pipeline/report.h"

namespace tf2onnx {
namespace {

std::vector<TensorInfo> DescribeEntries(const std::vector<Signature::Entry>& entries) {
  std::vector<TensorInfo> tensors;
  tensors.reserve(entries.size());
  for (const Signature::Entry& entry : entries)
    tensors.push_back(ToTensorInfo(Declare(entry.key, entry.type)));
  return tensors;
}

// Those of the whole model, or else of its largest part that converts.
std::optional<std::string> FlagsThatWork(const Refusal& refusal) {
  const Interface& interface = refusal.interface;
  if (refusal.problems.empty()) return FlagsFor(interface);
  const Adviser adviser(interface, refusal.flags);
  if (const auto flag = AreAboutOpset(refusal.problems) ? adviser.AllowingFloat32() : std::nullopt)
    return FlagsFor(interface) + " " + *flag;
  if (const auto flag = adviser.AllowingExtensions()) return FlagsFor(interface) + " " + *flag;
  if (const auto flag = adviser.FeedingFeatures()) return FlagsFor(interface) + " " + *flag;
  const std::vector<Cut> cuts = adviser.CutsAround(NodesInTheWay(interface, refusal.problems));
  if (!cuts.empty()) return FlagsFor(InterfaceAt(interface, cuts[0]));
  if (adviser.HelpsToResetState()) return FlagsFor(interface) + " --reset-state";
  return std::nullopt;
}

}  // namespace

void AddElements(const Shape& shape, int64_t& total) {
  const Dim count = shape ? ElementCount(*shape) : Dim();
  if (count.is_static() && __builtin_add_overflow(total, count.value(), &total)) {
    total = std::numeric_limits<int64_t>::max();
  }
}

void CountNodesExcept(std::initializer_list<std::string_view> own_steps, const Graph& graph,
                      Inspection& inspection) {
  for (const Node& node : graph.nodes()) {
    if (const auto* tensor = node.op == "Const" ? node.attributes.GetIf<Tensor>("value") : nullptr)
      inspection.parameter_count += tensor->size();
    if (IsOneOf(node.op, {"Const", "Placeholder"}) || IsOneOf(node.op, own_steps)) continue;
    ++inspection.node_count;
    ++inspection.op_counts[node.op];
  }
}

std::vector<SignatureInfo> DescribeSignatures(const SourceModel& model) {
  std::vector<SignatureInfo> signatures;
  for (const Signature& signature : model.signatures) {
    if (!signature.is_implicit)
      signatures.push_back(
          {signature.name, DescribeEntries(signature.inputs), DescribeEntries(signature.outputs)});
  }
  return signatures;
}

std::string ConvertCommand(const Source& source, const char* format_flag,
                           const std::pair<const char*, std::string>& choice,
                           const Refusal& refusal) {
  const std::optional<std::string> ports = FlagsThatWork(refusal);
  if (!ports) return "";
  std::string command = "tf2onnx-cpp convert";
  const auto add = [&](std::string_view flag, const std::string& value) {
    if (!value.empty()) absl::StrAppend(&command, " ", flag, " ", ShellQuoted(value));
  };
  for (const std::string& path : ModelPathsOf(source)) add(format_flag, path);
  add("--bundle-model", source.bundle_model);
  add("--checkpoint", source.checkpoint);
  if (source.tag) absl::StrAppend(&command, " --tag ", ShellQuoted(*source.tag));
  add(choice.first, choice.second);
  absl::StrAppend(&command, " ", *ports);
  if (source.batch) add("--batch", absl::StrCat(*source.batch));
  for (const std::string& constant : source.constants) add("--constant", constant);
  add("--use_default", absl::StrJoin(source.use_default, ","));
  add("--ignore_default", absl::StrJoin(source.ignore_default, ","));
  add("--patch", source.patch);
  return absl::StrCat(
      command, source.use_graph_names ? " --use-graph-names" : "",
      source.features_as_inputs ? " --features-as-inputs" : "",
      source.inference_mode ? " --inference-mode" : "",
      source.expose_state ? " --expose-state" : "", source.reset_state ? " --reset-state" : "",
      source.dequantize ? " --dequantize" : "", source.run_keras_code ? " --run-keras-code" : "");
}

}  // namespace tf2onnx
