#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tf2onnx/common.h"

namespace tf2onnx {

struct InspectOptions {
  Source source;
  // Lists the nodes whose name or op contains this text. With * or ?, it is a wildcard pattern.
  std::optional<std::string> node_pattern;
};

struct UnsupportedOp {
  std::string op;
  std::string reason;
  int64_t count = 0;
  // The first node with this op.
  std::string node;
};

struct NodeInfo {
  std::string name;
  std::string op;
  std::vector<std::string> inputs;
  std::vector<TensorInfo> outputs;
  std::map<std::string, std::string> attributes;
};

struct SignatureInfo {
  std::string name;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
};

struct VariableInfo {
  TensorInfo tensor;
  // Its key in the checkpoint; empty if no value is stored.
  std::string key;
};

// An integer input or output stands for (level - zero_point) * scale.
struct QuantizedPort {
  std::string name;
  double scale = 0;
  int64_t zero_point = 0;
};

// The ops of one kind that stay on the CPU for one reason.
struct CpuOps {
  // As TFLite spells it, such as "GATHER".
  std::string op;
  int64_t count = 0;
  // The ONNX nodes that they come from.
  std::vector<std::string> nodes;
  std::string reason;
};

// What LiteRT's GPU delegate takes of an ONNX model's TFLite export: see docs/gpu.md.
struct GpuFit {
  int64_t op_count = 0;
  int64_t gpu_op_count = 0;
  std::vector<CpuOps> cpu_ops;
  // Empty unless a flag would help.
  std::string advice;
};

struct Inspection {
  std::string path;
  std::string format;
  // Each tag set is comma-separated. The other fields describe the first.
  std::vector<std::string> tag_sets;
  std::vector<SignatureInfo> signatures;
  // The signature that `inputs` and `outputs` come from, if any.
  std::string signature;
  std::vector<std::string> concrete_functions;
  std::vector<VariableInfo> variables;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;

  // These count the whole graph, and a function's body once for each call.
  int64_t node_count = 0;
  int64_t parameter_count = 0;
  int64_t variable_count = 0;
  int64_t variable_parameter_count = 0;
  int64_t control_edge_count = 0;
  std::map<std::string, int64_t> op_counts;

  // Only those that the outputs need.
  std::vector<UnsupportedOp> unsupported_ops;
  // nullopt if the model can't be converted; `problem` then says why.
  std::optional<int> lowest_opset;
  std::string problem;
  // Warnings about layers in training mode.
  std::vector<std::string> warnings;
  // Quoted for a POSIX shell. If some ops are unsupported, it converts the largest part without
  // them.
  std::string convert_command;
  std::vector<NodeInfo> nodes;
  // The pairs of `inputs` and `outputs` that carry state.
  std::vector<State> state;
  // Whether `lowest_opset` is the one that the file states, as an ONNX file does.
  bool states_opset = false;

  // The rest is for TFLite. How the model is quantized, as in "int8 data, int8 weights".
  std::string quantization;
  std::vector<QuantizedPort> quantized_ports;
  // What the converted model gets as its metadata.
  std::map<std::string, std::string> metadata;
  // The members of the archive that follows the model, such as files of labels.
  std::vector<std::string> appended_files;
  // For a bundle: its models, and the one that the other fields describe.
  std::vector<std::string> bundled_models;
  std::string bundle_model;

  // For an ONNX model that can be exported to TFLite.
  std::optional<GpuFit> gpu;
};

// Fails only if the model can't be read, or the options name something that is not in it.
absl::StatusOr<Inspection> Inspect(const InspectOptions& options);

}  // namespace tf2onnx
