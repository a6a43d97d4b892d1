#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace tf2onnx {

std::string_view Version();
int LowestOpset();
int NewestOpset();
int DefaultOpset();

enum class ExitCode {
  kDone = 0,
  kInternalError = 1,
  kWrongUsage = 2,
  kInvalidInput = 3,
  kUnsupported = 4,
  kResultsDiffer = 5,
  kCannotWrite = 6,
};

// Classifies a status that this library returned.
ExitCode ExitCodeOf(const absl::Status& status);

enum class Severity { kDetail, kNotice, kWarning };
using MessageHandler = std::function<void(Severity, const std::string&)>;

struct Progress {
  // "reading", "converting" or "writing".
  std::string step;
  // In bytes. The total is 0 where it is unknown.
  int64_t done = 0;
  int64_t total = 0;
};
// May be called from another thread, but never from two at once.
using ProgressHandler = std::function<void(const Progress&)>;

// Where the model is, and which part of it to use. Each field is the command's flag of the same
// name. An entry of a list may itself be a comma-separated list.
struct Source {
  // A model of any format.
  std::string path;
  std::string graphdef;
  // The model, or together with a GraphDef, the values of that graph's variables.
  std::string checkpoint;
  std::string saved_model;

  std::optional<std::string> tag;
  std::optional<std::string> signature_def;
  std::optional<std::string> concrete_function;
  bool use_graph_names = false;

  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::optional<int64_t> batch;
  // Each is one "NAME=VALUE".
  std::vector<std::string> constants;
  std::vector<std::string> use_default;
  std::vector<std::string> ignore_default;
  bool inference_mode = false;
  bool expose_state = false;
  // A JSON file of changes to nodes: see docs/patch.md.
  std::string patch;
  bool reset_state = false;
  // A .tflite file or a .task bundle; a TensorFlow.js model.json or its folder.
  std::string tflite;
  std::string tfjs;
  // These two are for TFLite.
  std::string bundle_model;
  bool dequantize = false;
  // A .keras file or folder, an .h5 file, or a JSON architecture.
  std::string keras;
  // A Keras model's weights, if they are in a file of their own.
  std::string weights;
  // Has Keras load a model that holds Python code, which runs that code.
  bool run_keras_code = false;
  // The features of serialized tf.Examples become the inputs: see docs/formats.md.
  bool features_as_inputs = false;
};

struct Dimension {
  // -1 if the size is free, that is, known only at run time.
  int64_t size = -1;
  // Free dimensions with the same name have the same size. May be empty.
  std::string name;
};

struct TensorInfo {
  std::string name;
  // "float32", "int64" and so on.
  std::string dtype;
  // nullopt if the rank is unknown.
  std::optional<std::vector<Dimension>> shape;
};

// A variable that carries over between runs. Feed each run's `output` to the next run's `input`.
struct State {
  std::string input;
  std::string output;
};

// Escapes control characters, line breaks and direction marks, so that a name from a model is safe
// to print. The library's messages are escaped already.
std::string Printable(std::string_view text);

// For example, "float32[batch,224,224,3]".
std::string TypeText(const TensorInfo& tensor);

}  // namespace tf2onnx
