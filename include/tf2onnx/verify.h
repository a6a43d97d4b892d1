#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tf2onnx/common.h"

namespace tf2onnx {

// The flags of the same names: see docs/verify.md.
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
  // It may be left empty where `comparison.data` holds the expected outputs.
  Source source;
  std::string onnx;
  // Needed only where names, order and shapes don't tell.
  std::vector<std::string> inputs_as_nchw;
  std::vector<std::string> outputs_as_nchw;
  std::vector<std::string> rename_inputs;
  std::vector<std::string> rename_outputs;
  ComparisonOptions comparison;
  // Where to write the JSON record of the run, if anywhere.
  std::string report;
  MessageHandler on_message;
  // For the way back, where `onnx` is the source. An exported SavedModel or GraphDef goes into
  // `source`, and is recognised.
  std::string tflite;
  std::vector<std::string> inputs_as_nhwc;
  std::vector<std::string> outputs_as_nhwc;
};

// What a value of the ONNX model stands for.
struct ValueOrigin {
  std::string name;
  // Empty for an input or a weight.
  std::string onnx_node;
  std::string onnx_op;
  std::string source_node;
  // Empty for a step on the way to a tensor.
  std::string source_tensor;
  // The value is that tensor with its axes in this order. Empty where they are as they were.
  std::vector<int64_t> permutation;
};

// The worst over all samples.
struct Comparison {
  ValueOrigin value;
  // "match", "mismatch", "rounding" or "random".
  std::string verdict;
  // Without a value for strings and random values, and where the shapes differ.
  std::optional<double> absolute_error;
  // As a part of the largest expected magnitude.
  std::optional<double> relative_error;
  std::optional<double> cosine;
  std::string note;
};

struct Divergence {
  Comparison layer;
  // All that lie between it and the layers above it, in order.
  std::vector<std::string> source_nodes;
};

struct Verification {
  bool passed = false;
  // What was compared with what, such as "TensorFlow 2.19.1".
  std::string reference;
  std::string candidate;
  // For each, its inputs with their shapes.
  std::vector<std::string> samples;
  std::vector<Comparison> outputs;
  std::vector<Comparison> layers;
  std::optional<Divergence> first_divergence;
};

// Runs the source in TensorFlow and the ONNX model in ONNX Runtime, in a Python of the user's.
// Results that differ are no failure: see `passed`.
absl::StatusOr<Verification> Verify(const VerifyOptions& options);

}  // namespace tf2onnx
