#include "emitter/export_names.h"

#include "absl/strings/str_join.h"

namespace tf2onnx {

std::optional<SourceTensor> OnnxValueOf(const Value& value) {
  if (value.producer() == nullptr || value.constant() != nullptr) return std::nullopt;
  std::optional<SourceTensor> source = ParseSourceName(value.name);
  if (source) source->name.resize(source->name.rfind(':'));
  return source;
}

std::string OnnxLabelOf(const Value& value) {
  const std::optional<SourceTensor> source = OnnxValueOf(value);
  if (!source || source->permutation.empty()) return source ? source->name : "";
  return absl::StrCat(source->name, "/perm_", absl::StrJoin(source->permutation, "_"));
}

void ExportedModel::Note(const std::string& name, const Value& value) {
  const Node* producer = value.producer();
  values.push_back({name, producer != nullptr ? producer->name : "",
                    OnnxValueOf(value).value_or(SourceTensor())});
}

Written ExportedModel::Describe(const Graph& graph, const Interface& interface) const {
  Written written = {.node_count = node_count, .byte_count = byte_count};
  for (const Value* input : graph.inputs()) {
    const Port& port = interface.inputs[input->index()];
    written.inputs.push_back(Declare(port, input->type, graph.symbols,
                                     input->has_rank() ? port.AxesAtRank(input->rank()) : Ints()));
  }
  for (size_t i = 0; i < graph.outputs().size(); ++i)
    written.outputs.push_back(
        Declare(graph.output_names()[i], graph.outputs()[i]->type, &graph.symbols));
  for (const auto& [name, node, source] : values)
    written.values.push_back({name, "", "", node, source.name, source.permutation});
  return written;
}

}  // namespace tf2onnx
