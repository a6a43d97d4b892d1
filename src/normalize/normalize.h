#pragma once

#include <optional>
#include <string>

#include "base/log.h"
#include "interface/select_interface.h"
#include "loader/tensorflow/tensorflow_model.h"
#include "normalize/fixed_inputs.h"
#include "normalize/state/freeze_variables.h"

namespace tf2onnx {

struct NormalizeRequest {
  std::optional<std::string> signature;
  FixedInputsRequest fixed_inputs;
  bool inference_mode = false;
  InterfaceRequest interface;
  ExposedState exposed_state = ExposedState::kNeeded;
  bool features_as_inputs = false;
};

// Null where the graph's own tensor names apply. Fails where the user has to choose.
const Signature* ChooseSignature(const TensorFlowModel& model, const NormalizeRequest& request);

// Turns a model whose calls are inlined into a frozen graph between inputs and outputs. There may
// be no outputs.
Interface Normalize(TensorFlowModel& model, const NormalizeRequest& request, const Log& log);

}  // namespace tf2onnx
