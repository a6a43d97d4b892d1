#pragma once

#include <optional>
#include <string>
#include <vector>

#include "onnx_ops/builder.h"

// Finds out what strings were made from.
namespace tf2onnx {

// Strings of which each is an integer in decimal, or one of some that are known.
struct TextPiece {
  // Null if none is an integer.
  Value* numbers = nullptr;
  // Positions in `table`, or -1 for an integer. Null if all are integers.
  Value* entries = nullptr;
  std::vector<std::string> table;

  // Either tensor; they have one shape.
  Value* any() const { return numbers != nullptr ? numbers : entries; }
};

// The pieces that give `text` when they are joined, each in its shape. Nothing if the strings could
// be any.
std::optional<std::vector<TextPiece>> PiecesOfText(Builder& b, Value* text);

}  // namespace tf2onnx
