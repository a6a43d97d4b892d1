#pragma once

#include <optional>

#include "optimizer/algebra/fusion.h"

namespace tf2onnx {

// The weights of an attention layer, in any of its spellings:
//
//   where(mask, softmax(where(mask, scale * product + biases, fill)), 0)
struct AttentionScores {
  // The MatMul of the queries and the transposed keys.
  const Node* product = nullptr;
  double scale = 1;
  Values biases;
  // Null, or bool: true where a key is seen.
  Value* mask = nullptr;
  // What to add to the score of a hidden key. It is so large that the score is lost in it, so a row
  // that sees no key weighs all keys alike, as it does in the source.
  double hidden = -1e30;
  // The result for a row that sees no key. Without a value, such a row weighs all keys alike.
  std::optional<double> blind_result;
};

std::optional<AttentionScores> MatchAttentionScores(Builder& b, Value* weights, WhyNot& why_not);

}  // namespace tf2onnx
