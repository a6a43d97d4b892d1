#include "interface/tensor_index.h"

#include "absl/strings/numbers.h"
#include "base/text.h"

namespace tf2onnx {
namespace {

std::string_view NodeNameOf(std::string_view tensor) {
  const size_t colon = tensor.rfind(':');
  int index = 0;
  const bool indexed =
      colon != std::string_view::npos && absl::SimpleAtoi(tensor.substr(colon + 1), &index);
  return indexed ? tensor.substr(0, colon) : tensor;
}

}  // namespace

TensorIndex::TensorIndex(const Graph& graph) : graph_(graph) {
  tensors_.reserve(graph.nodes().size());
  for (const Node& node : graph.nodes()) {
    for (Value* output : node.outputs()) {
      if (!output->name.empty()) tensors_.emplace(output->name, output);
    }
  }
}

Value* TensorIndex::Find(std::string_view name) const {
  auto found = tensors_.find(name);
  if (found == tensors_.end()) found = tensors_.find(absl::StrCat(name, ":0"));
  // The ONNX model and the report call a TFLite tensor "v" so.
  if (found == tensors_.end() && name.ends_with(":0")) found = tensors_.find(NodeNameOf(name));
  return found != tensors_.end() ? found->second : nullptr;
}

Value* TensorIndex::Find(std::string_view name, const Signature* signature) const {
  Value* value = Find(name);
  if (value != nullptr || signature == nullptr || signature->call.empty()) return value;
  return Find(absl::StrCat(signature->call, "/", name));
}

std::string TensorIndex::ExplainMissing(std::string_view name) const {
  const std::string_view wanted = NodeNameOf(name);
  int64_t count = 0;
  while (tensors_.contains(absl::StrCat(wanted, ":", count))) ++count;
  if (count > 0) {
    return absl::StrCat("there is no tensor ", name, ": the node ", wanted, " has ",
                        Counted(count, "output"), ", numbered from 0");
  }
  std::vector<std::string> known;
  for (const Node& node : graph_.nodes()) {
    if (node.name == wanted && node.output_count() > 0 && !node.output()->name.empty())
      return absl::StrCat(wanted, " is a node; did you mean its output ", node.output()->name, "?");
    if (node.name == wanted)
      return absl::StrCat(wanted, " is a ", node.op, ", which gives no tensor");
    if (node.output_count() > 0 && !node.output()->name.empty()) {
      known.emplace_back(NodeNameOf(node.output()->name));
    }
  }
  std::vector<std::string> nearest = NearestNames(wanted, known);
  for (std::string& near : nearest) {
    if (const Value* tensor = Find(near)) near = tensor->name;
  }
  return absl::StrCat("there is no tensor ", name,
                      nearest.empty() ? "" : "; did you mean " + ListOf(nearest) + "?");
}

}  // namespace tf2onnx
