#include "loader/keras/model_inputs.h"

#include <set>

#include "keras_ops/dtype_policy.h"
#include "loader/keras/python_values.h"
#include "loader/keras/stored_calls.h"

namespace tf2onnx {
namespace {

std::vector<Layer> InputsOfFunctional(const Layer& model, const KerasVersion& version) {
  std::vector<Layer> inputs;
  std::set<int64_t> seen;
  for (const CallOutput& port : ReadStoredGraph(model, version).inputs) {
    const Layer& layer = model.inner[port.layer];
    if (layer.op != "InputLayer" || !seen.insert(port.layer).second)
      FailInvalid(layer.name, " can't be an input of ", model.name);
    inputs.push_back(layer);
  }
  return inputs;
}

Layer InputBefore(const Layer& first, const KerasVersion& version) {
  Layer input = {.op = "InputLayer", .config = KerasJson::object()};
  // A wrapper may leave the shape to its layer.
  const bool asks_inner =
      first.kind == Layer::Kind::kBidirectional && !first.config.contains("batch_shape");
  for (const char* key : {"batch_shape", "dtype"})
    input.config[key] = MemberOrNull((asks_inner ? first.inner[0] : first).config, key);
  // The input does not follow a policy of mixed precision.
  if (input.config["dtype"].is_object() && !version.IsAtLeast(3)) input.config["dtype"] = nullptr;
  return input;
}

}  // namespace

std::vector<Layer> InputLayersOf(const Layer& model, const KerasVersion& version) {
  if (model.kind == Layer::Kind::kFunctional) return InputsOfFunctional(model, version);
  if (model.inner.empty()) FailInvalid(model.name, " has no layers");
  const Layer& first = model.inner[0];
  if (first.op == "InputLayer") return {first};
  std::vector<Layer> inputs =
      first.is_model() ? InputLayersOf(first, version) : std::vector{InputBefore(first, version)};
  if (inputs.size() != 1) return inputs;
  KerasJson& shape = inputs[0].config["batch_shape"];
  if (shape.is_null()) shape = MemberOrNull(model.config, "build_input_shape");
  inputs[0].name = version.IsAtLeast(3) ? "input_layer" : first.name + "_input";
  return inputs;
}

Flows ArgumentsFor(const Layer& model, const std::vector<Layer>& inputs,
                   const CallArguments& call) {
  const KerasJson& given = call.Argument(0, "inputs");
  if (!given.is_object()) return call.FirstArgument();
  std::vector<std::string> keys;
  if (const KerasJson& ports = MemberOrNull(model.config, "input_layers"); ports.is_object()) {
    for (const auto& [key, port] : ports.items()) keys.push_back(key);
  } else {
    for (const Layer& input : inputs) keys.push_back(input.name);
  }
  Flows flows;
  for (const std::string& key : keys) {
    if (!given.contains(key)) return call.FirstArgument();
    std::ranges::copy(call.FlowsIn(given[key]), std::back_inserter(flows));
  }
  return flows;
}

Type TypeOfInput(const Layer& input) {
  const KerasJson& sizes = MemberOrNull(input.config, "batch_shape");
  Type type = {ParseDTypePolicy(MemberOrNull(input.config, "dtype")).compute, ShapeFrom(sizes)};
  if (!sizes.is_null() && !type.shape)
    FailInvalid("the shape of the input ", input.name, " is no list of sizes");
  return type;
}

}  // namespace tf2onnx
