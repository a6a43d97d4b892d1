#include "pipeline/input_defaults.h"

namespace tf2onnx {

std::map<int64_t, Tensor> InputDefaults(const Interface& interface, const Graph& graph) {
  std::map<int64_t, Tensor> defaults;
  for (const Value* input : graph.inputs()) {
    const Port& port = interface.inputs[input->index()];
    const std::optional<Tensor>& value = port.default_value;
    if (value && !port.as_channels_first && value->dtype() == input->dtype() &&
        Compatible(value->type().shape, input->type.shape)) {
      defaults.emplace(input->index(), *value);
    }
  }
  return defaults;
}

}  // namespace tf2onnx
