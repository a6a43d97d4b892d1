#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tf2onnx {

struct SupportedOp {
  // As TensorFlow's registry has it.
  std::string name;
  // The lowest at which some use of the op converts; another use may need a higher one. Without a
  // value for an op that has been added since the opsets were last measured.
  std::optional<int> lowest_opset;
  // Modes that are refused or inexact, each in a few words.
  std::vector<std::string> limits;
};

// The TensorFlow ops that Convert supports, sorted by name.
std::vector<SupportedOp> SupportedOps();

}  // namespace tf2onnx
