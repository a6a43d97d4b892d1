#include "cli/summaries.h"

#include <algorithm>
#include <ranges>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "cli/quantized_rows.h"

namespace tf2onnx {
namespace {

std::string TensorRows(std::string_view label, const std::vector<TensorInfo>& tensors) {
  std::string text;
  for (const TensorInfo& tensor : tensors)
    text += Row(label, tensor.name + "  " + TypeText(tensor));
  return text;
}

std::string StateRows(const std::vector<State>& state) {
  std::string text;
  for (const auto& [input, output] : state)
    text += Row("state", absl::StrCat(output, " feeds ", input));
  return text;
}

std::string ByteText(int64_t bytes) {
  if (bytes < 1'000'000) return absl::StrFormat("%.1f kB", bytes / 1e3);
  return absl::StrFormat("%.1f MB", bytes / 1e6);
}

std::string Histogram(const Inspection& inspection) {
  constexpr size_t kLineWidth = 88;
  std::vector<std::pair<std::string, int64_t>> counts(inspection.op_counts.begin(),
                                                      inspection.op_counts.end());
  std::ranges::stable_sort(counts, std::greater<>(),
                           [](const auto& entry) { return entry.second; });
  std::string text;
  std::string line;
  for (const auto& [op, count] : counts) {
    const std::string item = absl::StrCat(count, " ", op);
    if (!line.empty() && line.size() + item.size() > kLineWidth) {
      text += Row(text.empty() ? "ops" : "", std::exchange(line, "") + ",");
    }
    absl::StrAppend(&line, line.empty() ? "" : ", ", item);
  }
  return text + Row(text.empty() ? "ops" : "", line);
}

std::string ScaleRows(const std::vector<QuantizedPort>& ports, std::string_view label) {
  std::string text;
  for (const auto& [name, scale, zero_point] : ports)
    text += Row(label, absl::StrFormat("%s  scale %.9g, zero point %d", name, scale, zero_point));
  return text;
}

std::string GpuRows(const std::optional<GpuFit>& fit) {
  constexpr size_t kMostRows = 8;
  if (!fit) return "";
  std::string text =
      Row("gpu", absl::StrFormat("TFLite's GPU delegate takes %d of %d op%s", fit->gpu_op_count,
                                 fit->op_count, fit->op_count == 1 ? "" : "s"));
  for (const auto& [op, count, nodes, reason] : fit->cpu_ops | std::views::take(kMostRows)) {
    const std::string others =
        nodes.size() > 1 ? absl::StrCat(" and ", nodes.size() - 1, " more") : "";
    text += Row("cpu", absl::StrCat(count, " ", op, " from ", nodes.front(), others, ": ", reason));
  }
  if (fit->cpu_ops.size() > kMostRows)
    text +=
        Row("", absl::StrCat("and ", fit->cpu_ops.size() - kMostRows, " more; the JSON lists all"));
  return fit->advice.empty() ? text : text + Row("", fit->advice);
}

template <typename Written>
std::string SummarizeWritten(const Written& written, const std::string& kind,
                             const char* label = "wrote") {
  std::string text = TensorRows("input", written.inputs) + TensorRows("output", written.outputs);
  if constexpr (requires { written.quantized_ports; })
    text += ScaleRows(written.quantized_ports, "levels") + GpuRows(written.gpu);
  text +=
      Row(label, absl::StrFormat("%s (%s, %d node%s, %s)", written.path, kind, written.node_count,
                                 written.node_count == 1 ? "" : "s", ByteText(written.byte_count)));
  text.pop_back();
  return text;
}

std::string TensorList(const std::vector<TensorInfo>& tensors) {
  return absl::StrJoin(tensors, ", ", [](std::string* out, const TensorInfo& tensor) {
    absl::StrAppend(out, tensor.name, " ", TypeText(tensor));
  });
}

std::string QuantizationRows(const Inspection& inspection) {
  if (inspection.quantization.empty()) return "";
  return Row("quantized", inspection.quantization) + ScaleRows(inspection.quantized_ports, "");
}

std::string MetadataRows(const Inspection& inspection) {
  constexpr size_t kLongestText = 100;
  std::string text;
  for (const auto& [key, value] : inspection.metadata) {
    if (key.starts_with("quantization/")) continue;
    const size_t end = value.size() > kLongestText
                           ? std::min(value.find_first_of(" ,", kLongestText), 2 * kLongestText)
                           : value.size();
    text += Row("metadata",
                absl::StrCat(key, ": ", value.substr(0, end), end < value.size() ? " ..." : ""));
  }
  if (!inspection.appended_files.empty())
    text += Row("appended", absl::StrJoin(inspection.appended_files, ", "));
  return text;
}

std::string ContentRows(const Inspection& inspection) {
  constexpr size_t kMostVariables = 10;
  std::string text;
  for (const std::string& name : inspection.bundled_models)
    text += Row("bundled", name == inspection.bundle_model ? name + " (shown)" : name);
  for (const std::string& tags : inspection.tag_sets) text += Row("tags", tags);
  for (const auto& [name, inputs, outputs] : inspection.signatures) {
    text += Row("signature", absl::StrCat(name, name == inspection.signature ? " (chosen): " : ": ",
                                          TensorList(inputs), " -> ", TensorList(outputs)));
  }
  if (!inspection.concrete_functions.empty())
    text += Row("traces", absl::StrJoin(inspection.concrete_functions, ", "));
  const std::vector<VariableInfo>& variables = inspection.variables;
  for (size_t i = 0; i < std::min(variables.size(), kMostVariables); ++i) {
    text +=
        Row("variable", absl::StrCat(variables[i].tensor.name, "  ", TypeText(variables[i].tensor),
                                     variables[i].key.empty() ? "  (no stored value)" : ""));
  }
  if (variables.size() > kMostVariables)
    text +=
        Row("", absl::StrCat("and ", variables.size() - kMostVariables, " more; --json lists all"));
  return text;
}

}  // namespace

std::string Row(std::string_view label, std::string_view text) {
  return absl::StrFormat("%-10s%s\n", label, Printable(text));
}

std::string Summarize(const Conversion& conversion) {
  return SummarizeWritten(conversion, absl::StrCat("opset ", conversion.opset),
                          conversion.is_written ? "wrote" : "dry run");
}

std::string Summarize(const Exported& exported) {
  return (exported.quantized ? QuantizedRows(*exported.quantized) : "") +
         SummarizeWritten(exported, std::string(NameOf(exported.format)),
                          exported.is_written ? "wrote" : "dry run");
}

std::string Summarize(const FrozenGraph& frozen) { return SummarizeWritten(frozen, "GraphDef"); }

std::string Summarize(const Inspection& inspection) {
  std::string text = Row("model", absl::StrCat(inspection.path, " (", inspection.format, ")"));
  text += ContentRows(inspection);
  text += TensorRows("input", inspection.inputs);
  text += TensorRows("output", inspection.outputs);
  text += StateRows(inspection.state) + QuantizationRows(inspection) + MetadataRows(inspection);
  text += Row("size", absl::StrFormat("%d nodes, %d control edges, %d constant parameters, "
                                      "%d variables with %d parameters",
                                      inspection.node_count, inspection.control_edge_count,
                                      inspection.parameter_count, inspection.variable_count,
                                      inspection.variable_parameter_count));
  text += Histogram(inspection) + GpuRows(inspection.gpu);
  for (const std::string& warning : inspection.warnings) text += Row("warning", warning);
  if (inspection.lowest_opset) {
    text += Row("opset", absl::StrCat(inspection.states_opset ? "" : "the lowest that works is ",
                                      *inspection.lowest_opset, "; no op is unsupported"));
  } else {
    absl::StrAppend(&text, "\n", inspection.problem, "\n");
  }
  if (!inspection.convert_command.empty()) {
    absl::StrAppend(&text, inspection.lowest_opset ? "\n" : "\nA command to start from:\n",
                    inspection.convert_command, "\n");
  }
  return text;
}

std::string ListNodes(const Inspection& inspection) {
  std::string text;
  for (const NodeInfo& node : inspection.nodes) {
    std::string line =
        absl::StrCat(node.name, " = ", node.op, "(", absl::StrJoin(node.inputs, ", "), ")");
    for (const TensorInfo& output : node.outputs) {
      absl::StrAppend(&line, &output == node.outputs.data() ? " -> " : ", ", TypeText(output));
    }
    text += Printable(line) + "\n";
  }
  return text;
}

std::string ListOps(const std::vector<SupportedOp>& ops, const std::vector<RefusedOp>& refused) {
  int width = 0;
  for (const SupportedOp& op : ops) width = std::max<int>(width, op.name.size());
  std::string text = absl::StrFormat("%-*s  opset  limits\n", width, "op");
  for (const SupportedOp& op : ops) {
    absl::StrAppendFormat(&text, "%-*s  %5s%s%s\n", width, op.name,
                          op.lowest_opset ? absl::StrCat(*op.lowest_opset) : "?",
                          op.limits.empty() ? "" : "  ", absl::StrJoin(op.limits, "; "));
  }
  if (!refused.empty()) text += "\nNot converted:\n";
  for (const auto& [name, reason] : refused)
    absl::StrAppendFormat(&text, "%-*s  %s\n", width, name, reason);
  return text;
}

}  // namespace tf2onnx
