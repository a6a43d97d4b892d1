#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "emitter/written_files.h"
#include "ir/interface.h"
#include "ir/problem.h"
#include "legalize/target_options.h"
#include "onnx_ops/target.h"
#include "tf2onnx/inspect.h"
#include "tf2onnx/verify.h"

namespace tf2onnx {

struct WriteRequest {
  // Empty: every weight is read, and nothing is written.
  std::string path;
  // The path that the user asked for. It differs from `path` in a dry run.
  std::string output;
  // Where not null, it gets the model in place of `path`.
  std::string* memory = nullptr;
  int opset = 0;
  // The versions of domains other than ONNX's own.
  std::map<std::string, int> other_opsets;
  bool external_data = false;
  bool large_model = false;
  // Whether the caller needs Written::values.
  bool lists_values = false;
  Runtime runtime = Runtime::kOnnxRuntime;
};

struct Written {
  // By the names that the model's user feeds and fetches.
  std::vector<Declaration> inputs;
  std::vector<Declaration> outputs;
  int64_t node_count = 0;
  // With the data file.
  int64_t byte_count = 0;
  // Empty where the model holds its weights.
  std::string data_path;
  std::vector<ValueOrigin> values;
  std::vector<QuantizedPort> quantized_ports;
};

// How one format is written. Each InputFormat lists the emitters that it can reach.
struct Emitter {
  std::string_view name;
  // Follows the source's name in the default name of the output.
  std::string_view ending;
  // What the output is. A folder has the name of its main file instead, and looks after itself.
  Content content = Content::kOnnx;
  std::string_view file_in_folder;
  Runtime runtime = Runtime::kOnnxRuntime;
  // Whether a model that fails at one opset may convert at another.
  bool has_opsets = false;

  std::vector<Pass> (*passes)(const TargetOptions&);
  Problems (*legalize)(Graph&, const TargetOptions&);
  // The output appears whole, or not at all.
  Written (*write)(Graph&, const Interface&, const WriteRequest&, const Log&);
};

}  // namespace tf2onnx
