#include "cli/summaries.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace tf2onnx {
namespace {

std::string Row(std::string_view label, std::string_view text) {
  return absl::StrFormat("%-9s%s\n", label, text);
}

std::string TensorRows(std::string_view label, const std::vector<TensorInfo>& tensors) {
  std::string text;
  for (const TensorInfo& tensor : tensors)
    text += Row(label, tensor.name + "  " + TypeText(tensor));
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

}  // namespace

std::string Summarize(const Conversion& conversion) {
  std::string text = TensorRows("input", conversion.inputs);
  text += TensorRows("output", conversion.outputs);
  text += Row("wrote",
              absl::StrFormat("%s (opset %d, %d node%s, %s)", conversion.path, conversion.opset,
                              conversion.node_count, conversion.node_count == 1 ? "" : "s",
                              ByteText(conversion.byte_count)));
  text.pop_back();
  return text;
}

std::string Summarize(const Inspection& inspection) {
  std::string text = Row("model", absl::StrCat(inspection.path, " (", inspection.format, ")"));
  text += TensorRows("input", inspection.inputs);
  text += TensorRows("output", inspection.outputs);
  text += Row("size", absl::StrFormat("%d nodes, %d control edges, %d constant parameters, "
                                      "%d variables with %d parameters",
                                      inspection.node_count, inspection.control_edge_count,
                                      inspection.parameter_count, inspection.variable_count,
                                      inspection.variable_parameter_count));
  text += Histogram(inspection);
  if (inspection.lowest_opset) {
    text += Row("opset", absl::StrCat("the lowest that works is ", *inspection.lowest_opset,
                                      "; no op is unsupported"));
  } else {
    absl::StrAppend(&text, "\n", inspection.problem, "\n");
  }
  if (!inspection.convert_command.empty())
    absl::StrAppend(&text, "\n", inspection.convert_command, "\n");
  return text;
}

std::string ListNodes(const Inspection& inspection) {
  std::string text;
  for (const NodeInfo& node : inspection.nodes) {
    absl::StrAppend(&text, node.name, " = ", node.op, "(", absl::StrJoin(node.inputs, ", "), ")");
    for (const TensorInfo& output : node.outputs) {
      absl::StrAppend(&text, &output == node.outputs.data() ? " -> " : ", ", TypeText(output));
    }
    text += "\n";
  }
  return text;
}

}  // namespace tf2onnx
