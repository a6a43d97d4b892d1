#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/log.h"
#include "ir/interface.h"
#include "pipeline/file_uses.h"
#include "tf2onnx/inspect.h"
#include "tf2onnx/quantize.h"
#include "tf2onnx/verify.h"

namespace tf2onnx {

// What --report writes. It is filled as the work goes on, so a failure leaves what was known.
struct Report {
  std::string command;
  bool dry_run = false;
  std::string source;
  std::string onnx;
  std::string partial_onnx;
  std::string exported;
  std::optional<int> opset;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::vector<State> state;
  std::string state_file;
  std::vector<UnsupportedOp> unsupported_ops;
  std::vector<std::string> warnings;
  std::vector<ValueOrigin> values;
  std::optional<Verification> verification;
  std::optional<Quantized> quantized;
  std::vector<QuantizedPort> quantized_ports;
  std::optional<GpuFit> gpu;
};

// One run of a command: its files, its messages, and the report on it.
struct CommandRun {
  FileUses files;
  Report report;
  Log log;
};

TensorInfo ToTensorInfo(const Declaration& declaration);
std::vector<TensorInfo> ToTensorInfos(const std::vector<Declaration>& declarations);

// `inputs` and `outputs` describe the interface's ports, in order.
std::vector<State> StateOf(const Interface& interface, const std::vector<TensorInfo>& inputs,
                           const std::vector<TensorInfo>& outputs);

}  // namespace tf2onnx
