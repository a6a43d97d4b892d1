#pragma once

#include <string>
#include <vector>

#include "handlers/tensorflow/text/text_rows.h"

// Finding literals, characters and bytes in the strings of a vector.
namespace tf2onnx {

// Each string as a row of entries. An entry is some text, and the match that follows it. Either may
// be empty; an empty match stands for none.
struct TextMatches {
  Value* gaps;
  Value* matches;
  Value* splits;
};

// No literal may be empty, or overlap or contain another.
TextMatches FindLiterals(Builder& b, Value* texts, const std::vector<std::string>& literals);

enum class TextUnit { kByte, kCharacter };
// A piece for each byte, or for each character of UTF-8.
TextRows UnitsOf(NodeContext& node, Value* texts, TextUnit unit);

// The bytes from `begin` to before `end`, each as a string.
std::vector<std::string> SingleBytes(int begin, int end);

}  // namespace tf2onnx
