#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "loader/keras/files/keras_files.h"
#include "loader/loader.h"

namespace tf2onnx {

// Which call of which layer of a model. Calls count from 0, in the order of `inbound_nodes`.
struct LayerPlace {
  std::string layer;
  int64_t call = 0;
};

// A result of a layer that Keras can compute too.
struct LayerResult {
  // From the outermost model's layer inwards.
  std::vector<LayerPlace> path;
  int64_t output = 0;
};

// One state of a stateful recurrent layer.
struct KerasState {
  std::string name;
  // Its value when a run starts, which a kKerasState node makes, and when it ends.
  Value* first = nullptr;
  Value* last = nullptr;
};

// It has one implicit signature, with the names and the order that Keras gives the ports.
struct KerasModel : SourceModel {
  KerasVersion version;
  std::vector<KerasState> states;
  // Masks, and the values inside a wrapper, have no entry.
  absl::flat_hash_map<const Value*, LayerResult> results;
  // What the file says of some values. Lowering knows better, where it gets to them.
  absl::flat_hash_map<const Value*, Type> stated_types;
};

extern const Loader kKerasLoader;

// The lines that follow a refusal of Python code.
inline constexpr const char* kWaysAroundPythonCode =
    "\nIn the program that defines it, write a SavedModel with model.export(FOLDER), and convert "
    "that."
    "\nOr, if you trust the file, add --run-keras-code. Keras then runs its Lambdas; it finds a "
    "custom class only if it can import it.";

// Fails for a subclassed model. A layer that holds Python code becomes a node with a defect.
std::unique_ptr<KerasModel> BuildKerasModel(KerasFiles files, const LoadRequest& request);

// Whether the model is subclassed, or has a Lambda, a custom layer or a custom function.
bool HoldsPythonCode(const KerasFiles& files);

}  // namespace tf2onnx
