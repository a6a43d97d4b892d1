#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tf2onnx/common.h"

namespace tf2onnx {

// Each field is the command's flag of the same name: see docs/verify.md.
struct ComparisonOptions {
  // Empty: $TF2ONNX_CPP_PYTHON, or else python3.
  std::string python;
  std::string data;
  std::string save_data;
  std::string html;
  std::optional<double> rtol;
  std::optional<double> atol;
  bool layers = false;
};

struct VerifyOptions {
  // May be left empty if `comparison.data` holds the expected outputs.
  Source source;
  std::string onnx;
  // Needed only if inputs and outputs can't be paired by name, order and shape.
  std::vector<std::string> inputs_as_nchw;
  std::vector<std::string> outputs_as_nchw;
  std::vector<std::string> rename_inputs;
  std::vector<std::string> rename_outputs;
  ComparisonOptions comparison;
  // Where to write the JSON record of the run, if anywhere.
  std::string report;
  MessageHandler on_message;
  // The same as `source.tflite`. A model that Export wrote is recognised in any field, and `onnx`
  // is then the original.
  std::string tflite;
  // For such an export.
  std::vector<std::string> inputs_as_nhwc;
  std::vector<std::string> outputs_as_nhwc;
  // The runtime that runs the converted model, as in ConvertOptions.
  std::string target;
};

// The source tensor that a value of the ONNX model corresponds to.
struct ValueOrigin {
  std::string name;
  // Empty for an input or a weight.
  std::string onnx_node;
  std::string onnx_op;
  std::string source_node;
  // Empty for an intermediate value that matches no source tensor.
  std::string source_tensor;
  // The value is `source_tensor` transposed by this. Empty if the layout is the same.
  std::vector<int64_t> permutation;
};

// The result for one value: the worst over all samples.
struct Comparison {
  ValueOrigin value;
  // "match", "mismatch", "rounding" or "random".
  std::string verdict;
  // nullopt for strings and random values, and if the shapes differ.
  std::optional<double> absolute_error;
  // The absolute error divided by the largest expected magnitude.
  std::optional<double> relative_error;
  std::optional<double> cosine;
  std::string note;
};

struct Divergence {
  Comparison layer;
  // The source nodes between this layer and the compared layers before it, in order.
  std::vector<std::string> source_nodes;
};

struct Verification {
  bool passed = false;
  // What was compared with what, such as "TensorFlow 2.19.1".
  std::string reference;
  std::string candidate;
  // Each sample's inputs and their shapes, as text.
  std::vector<std::string> samples;
  std::vector<Comparison> outputs;
  std::vector<Comparison> layers;
  std::optional<Divergence> first_divergence;
};

// Runs the source in TensorFlow or LiteRT, and the ONNX model in the target's runtime, using your
// Python. A mismatch still returns an OK status: check `passed`.
absl::StatusOr<Verification> Verify(const VerifyOptions& options);

}  // namespace tf2onnx
