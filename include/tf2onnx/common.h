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

// What kind of failure a status from this library is.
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
// It may be called from another thread, but from one at a time.
using ProgressHandler = std::function<void(const Progress&)>;

// Where the model is, and which part of it is wanted. The fields are the command's flags of the
// same names; an entry of a list may itself be a list with commas.
struct Source {
  // A model of any format.
  std::string path;
  std::string graphdef;
  // Alone it is the model; beside a GraphDef it holds that graph's variables.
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
};

struct Dimension {
  // -1 where it is free.
  int64_t size = -1;
  // Free dimensions with the same name have the same size. May be empty.
  std::string name;
};

struct TensorInfo {
  std::string name;
  // "float32", "int64" and so on.
  std::string dtype;
  // Without a value where the rank is unknown.
  std::optional<std::vector<Dimension>> shape;
};

// A variable that each run leaves for the next: its output is fed to its input.
struct State {
  std::string input;
  std::string output;
};

// Names come from the model. This spells out their control characters, line breaks and direction
// marks, so that they can be shown. Messages are like that already.
std::string Printable(std::string_view text);

// "float32[batch,224,224,3]".
std::string TypeText(const TensorInfo& tensor);

}  // namespace tf2onnx
