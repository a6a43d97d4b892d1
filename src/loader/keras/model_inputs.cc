#include "loader/keras/model_inputs.h"

#include "keras_ops/dtype_policy.h"
#include "loader/keras/python_values.h"
#include "loader/keras/stored_calls.h"

namespace tf2onnx {

Layer InputLayerOf(const Layer& sequential, const KerasVersion& version) {
  if (sequential.inner.empty()) FailInvalid(sequential.name, " has no layers");
  const Layer& first = sequential.inner[0];
  if (first.op == "InputLayer") return first;
  Layer input = {.op = "InputLayer", .config = KerasJson::object()};
  if (first.kind == Layer::Kind::kSequential && first.op != "Pipeline") {
    input = InputLayerOf(first, version);
  } else if (first.kind == Layer::Kind::kFunctional) {
    input = first.inner[ReadStoredGraph(first, version).inputs.at(0).layer];
  } else {
    // A wrapper may leave the shape to its layer.
    const bool asks_inner =
        first.kind == Layer::Kind::kBidirectional && !first.config.contains("batch_shape");
    for (const char* key : {"batch_shape", "dtype"})
      input.config[key] = MemberOrNull((asks_inner ? first.inner[0] : first).config, key);
    // The input does not follow a policy of mixed precision.
    if (input.config["dtype"].is_object() && !version.IsAtLeast(3)) input.config["dtype"] = nullptr;
  }
  if (input.config["batch_shape"].is_null())
    input.config["batch_shape"] = MemberOrNull(sequential.config, "build_input_shape");
  input.name = version.IsAtLeast(3) ? "input_layer" : first.name + "_input";
  return input;
}

Type TypeOfInput(const Layer& input) {
  const KerasJson& sizes = MemberOrNull(input.config, "batch_shape");
  Type type = {ParseDTypePolicy(MemberOrNull(input.config, "dtype")).compute, ShapeFrom(sizes)};
  if (!sizes.is_null() && !type.shape)
    FailInvalid("the shape of the input ", input.name, " is no list of sizes");
  return type;
}

}  // namespace tf2onnx
