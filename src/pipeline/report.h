#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tf2onnx/inspect.h"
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
};

struct Conversion;
struct Interface;
struct Translation;

void DescribeSuccess(const Conversion& conversion, Report& report);
void DescribeFailure(const Interface& interface, const Translation& translation, Report& report);

// The fields are a promise to scripts: see docs/report.md.
std::string ToJson(const Report& report, const absl::Status& outcome);

}  // namespace tf2onnx
