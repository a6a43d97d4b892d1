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
  // If set, no other opset is tried. Otherwise DefaultOpset(), raised if the model needs it.
  std::optional<int> opset;
  std::vector<std::string> inputs_as_nchw;
  std::vector<std::string> outputs_as_nchw;
  std::vector<std::string> rename_inputs;
  std::vector<std::string> rename_outputs;
  MessageHandler on_message;
  // "Op" or "Op:domain": ops to write unconverted, for the runtime to implement.
  std::vector<std::string> custom_ops;
  // "domain:version". A domain of `custom_ops` that is not listed has version 1.
  std::vector<std::string> extra_opsets;
  bool optimize = true;
  // A folder for the IR after each step; empty for none.
  std::string dump_ir;
  // Puts the weights into a file beside the model, as is always done past 2 GiB.
  bool external_data = false;
  // If `output` ends in ".zip", writes an archive of the model and its weights. Otherwise the same
  // as `external_data`.
  bool large_model = false;
  // Stores the weights and computes in float16. Inputs and outputs keep their types.
  bool fp16 = false;
  ProgressHandler on_progress;
  // Runs every step, but writes neither the model nor the frozen graph.
  bool dry_run = false;
  // Where to write the JSON record of the run, if anywhere.
  std::string report;
  // If set, compares the model with its source afterwards. The model is kept even if they differ.
  std::optional<ComparisonOptions> verify;
  // If some nodes can't be converted, writes the others to `output` + ".partial.onnx", and fails.
  bool continue_on_error = false;
  // Custom handlers, by TensorFlow op. They take precedence over the built-in ones.
  std::map<std::string, OpHandler> handlers;
  // Uses float32 for the float64 ops that ONNX Runtime has no float64 kernel for.
  bool allow_float32 = false;
  // The runtime that the model is for: "onnxruntime" (or empty), "openvino", "opencv" or
  // "tensorrt".
  std::string target;
};

struct Conversion {
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  int opset = 0;
  int64_t node_count = 0;
  std::string path;
  // Includes the data file.
  int64_t byte_count = 0;
  // The file with the weights; empty if they are inside the model.
  std::string data_path;
  // False for a dry run.
  bool is_written = true;
  std::optional<Verification> verification;
  // The pairs of `inputs` and `outputs` that carry state.
  std::vector<State> state;
  // The .npz file with the state to feed to the first run; empty if none was written.
  std::string state_path;
};

// If converting fails, nothing but the report is written, and an earlier file stays as it was.
absl::StatusOr<Conversion> Convert(const ConvertOptions& options);

// The value to feed to a state input on the first run.
struct StateValue {
  // The input's name and type. All sizes are fixed.
  TensorInfo tensor;
  // The elements in row-major order. Strings are in `strings`, other types in `bytes`.
  std::string bytes;
  std::vector<std::string> strings;
};

struct ConvertedBytes {
  Conversion conversion;
  // A serialized ModelProto.
  std::string onnx;
  std::vector<StateValue> first_state;
};

// Converts a binary or text GraphDef in memory. The result must be smaller than 2 GiB. Fails if the
// options name another model, or any output file except `report` and `dump_ir`.
absl::StatusOr<ConvertedBytes> ConvertGraphDef(std::string_view graph_def,
                                               const ConvertOptions& options = {});

}  // namespace tf2onnx
