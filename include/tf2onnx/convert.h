#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tf2onnx/common.h"
#include "tf2onnx/handler.h"
#include "tf2onnx/verify.h"

namespace tf2onnx {

struct ConvertOptions {
  Source source;
  // Empty: the model's name with ".onnx", in the current folder.
  std::string output;
  // Where to write the frozen GraphDef too, if anywhere.
  std::string output_frozen_graph;
  // Binding when given. Otherwise DefaultOpset(), or a higher one if the model needs it.
  std::optional<int> opset;
  std::vector<std::string> inputs_as_nchw;
  std::vector<std::string> outputs_as_nchw;
  std::vector<std::string> rename_inputs;
  std::vector<std::string> rename_outputs;
  MessageHandler on_message;
  // "Op" or "Op:domain": nodes that are written as they are, for the runtime to provide.
  std::vector<std::string> custom_ops;
  // "domain:version". A domain of `custom_ops` that is not listed has version 1.
  std::vector<std::string> extra_opsets;
  bool optimize = true;
  // A folder for the IR after each step; empty for none.
  std::string dump_ir;
  // Puts the weights into a file beside the model, as is always done past 2 GiB.
  bool external_data = false;
  // With an output that ends in ".zip", an archive of the model and its weights; else as
  // `external_data`.
  bool large_model = false;
  // Stores the weights and computes in float16. Inputs and outputs keep their types.
  bool fp16 = false;
  ProgressHandler on_progress;
  // Does everything but leave the model and the frozen graph.
  bool dry_run = false;
  // Where to write the JSON record of the run, if anywhere.
  std::string report;
  // Then compares the model with its source. It is kept whatever the result.
  std::optional<ComparisonOptions> verify;
  // If some nodes can't be converted, writes the others to `output` + ".partial.onnx", and fails.
  bool continue_on_error = false;
  // By the name of a TensorFlow op. They come before the built-in ones.
  std::map<std::string, OpHandler> handlers;
  // Computes in float32 those float64 ops that ONNX Runtime has no way to compute in float64.
  bool allow_float32 = false;
};

struct Conversion {
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  int opset = 0;
  int64_t node_count = 0;
  std::string path;
  // With the data file.
  int64_t byte_count = 0;
  // The file with the weights; empty where the model holds them.
  std::string data_path;
  // False for a dry run.
  bool is_written = true;
  std::optional<Verification> verification;
  // These are among `inputs` and `outputs`.
  std::vector<State> state;
  // The .npz file with the values that the first run is fed; empty if none was written.
  std::string state_path;
};

// If converting fails, nothing but the report is written, and an earlier file stays as it was.
absl::StatusOr<Conversion> Convert(const ConvertOptions& options);

// What the first run is fed for an input of state.
struct StateValue {
  // With the input's name and type, and fixed sizes.
  TensorInfo tensor;
  // The elements in row-major order: as in memory, or for strings one by one.
  std::string bytes;
  std::vector<std::string> strings;
};

struct ConvertedBytes {
  Conversion conversion;
  // A serialized ModelProto.
  std::string onnx;
  std::vector<StateValue> first_state;
};

// From a binary or text GraphDef in memory to a model in memory, of less than 2 GiB. Options that
// name another model or ask for other files than `report` and `dump_ir` are refused.
absl::StatusOr<ConvertedBytes> ConvertGraphDef(std::string_view graph_def,
                                               const ConvertOptions& options = {});

}  // namespace tf2onnx
