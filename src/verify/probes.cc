#include "verify/probes.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "emitter/export_names.h"
#include "onnx_ops/quantization.h"

namespace tf2onnx {

Values ProbedValues(const Graph& graph) {
  Values values = graph.inputs();
  for (const Node& node : graph.nodes())
    std::ranges::copy(node.outputs(), std::back_inserter(values));
  std::erase_if(values, [](const Value* value) {
    return value->dtype() != DType::kFloat32 || !value->has_rank() || IsWeights(value) ||
           value->uses().empty();
  });
  return values;
}

void AddProbes(Graph& graph, const Values& values) {
  for (size_t i = 0; i < values.size(); ++i) graph.AddOutput(absl::StrCat("probe;", i), values[i]);
}

std::vector<Probe> DescribeProbes(const Values& values,
                                  const std::function<bool(const Node&)>& is_quantized) {
  std::vector<Probe> probes;
  absl::flat_hash_map<const Value*, size_t> positions;
  for (const Value* value : values) {
    positions[value] = probes.size();
    Probe& probe = probes.emplace_back(OnnxValueOf(*value).value_or(SourceTensor()).name);
    const Node* node = value->producer();
    if (node == nullptr) continue;
    probe.node = node->name;
    probe.is_quantized = is_quantized(*node);
    for (const Value* input : node->inputs()) {
      if (positions.contains(input)) probe.inputs.push_back(positions.at(input));
    }
  }
  return probes;
}

std::vector<LayerError> LayerErrorsOf(const std::vector<Probe>& probes,
                                      const std::vector<TensorError>& errors) {
  const auto error_at = [&](size_t position) { return errors.at(position).error.value_or(0); };
  std::vector<LayerError> layers;
  absl::flat_hash_map<std::string_view, size_t> by_node;
  std::vector<std::optional<size_t>> blamed(probes.size());
  for (size_t i = 0; i < probes.size(); ++i) {
    const Probe& probe = probes[i];
    double before = 0;
    if (!probe.inputs.empty()) {
      const size_t worst = std::ranges::max(probe.inputs, {}, error_at);
      before = error_at(worst);
      blamed[i] = blamed[worst];
    }
    if (probe.is_quantized) {
      blamed[i] = by_node.try_emplace(probe.node, layers.size()).first->second;
      LayerError& layer =
          blamed[i] < layers.size() ? layers[*blamed[i]] : layers.emplace_back(probe.node);
      layer.result = errors.at(i);
      layer.result.name = probe.name;
    }
    if (!blamed[i] || error_at(i) <= before) continue;
    // Independent errors add up in their squares.
    double& added = layers[*blamed[i]].added_error;
    added = std::max(added, std::sqrt(error_at(i) * error_at(i) - before * before));
  }
  return layers;
}

}  // namespace tf2onnx
