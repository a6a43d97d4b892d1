#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tf2onnx {

struct SupportedOp {
  // The op's type, such as "Conv2D".
  std::string name;
  // The lowest opset at which some use of the op converts; other uses may need a higher one.
  // nullopt for an op that was added after the opsets were last measured.
  std::optional<int> lowest_opset;
  // Modes that are refused or inexact, each in a few words.
  std::vector<std::string> limits;
};

struct RefusedOp {
  std::string name;
  std::string reason;
};

// TensorFlow.js has TensorFlow's ops.
enum class OpSet { kTensorFlow, kTflite, kKeras };

// The ops that Convert supports, sorted by name.
std::vector<SupportedOp> SupportedOps(OpSet set = OpSet::kTensorFlow);

// The other built-in ones, sorted by name. There is no such list for TensorFlow.
std::vector<RefusedOp> RefusedOps(OpSet set);

}  // namespace tf2onnx
