#pragma once

#include "base/json.h"
#include "verify/pairing.h"

namespace tf2onnx {

// What runs a source model, and all that `verify` does differently for its formats.
struct Framework {
  // Chooses the Python side's class for the source; see plan.py.
  const char* name;
  bool (*runs)(const SourceModel&);
  // Whether its tensors are called "x", where the ONNX model has "x:0".
  bool has_plain_names = false;

  // Null where the model has none.
  const Signature* (*choose_signature)(const SourceModel&, const Source&);
  // Runs `prepare`, which fills in the interface, and notes what the framework has to know of that.
  void (*watch)(const std::function<void()>& prepare, const Log&, Reference&) = nullptr;
  // Loosens the tolerances where the source computes more coarsely than the ONNX model shows.
  void (*note_precision)(const Reference&, const Outline&, Pairing&) = nullptr;

  // For the plan: the source, with `constants` by tensor; where the framework has a value.
  Json (*describe)(const Reference&, Json constants);
  void (*add_origin)(const Reference&, const PairedValue&, Json& origin);
  // The file of weights, if the one with the graph does not lead to it.
  std::string (*weights_of)(const Reference&) = nullptr;
};

extern const Framework kTensorFlowFramework;
extern const Framework kLiteRtFramework;
extern const Framework kKerasFramework;

}  // namespace tf2onnx
