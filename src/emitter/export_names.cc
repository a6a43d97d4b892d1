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

}  // namespace tf2onnx
