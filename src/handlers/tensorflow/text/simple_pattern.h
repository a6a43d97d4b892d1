#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Recognises the regular expressions, in RE2's syntax, whose matches can be found by splitting.
namespace tf2onnx {

// One of some literals, or one character of a class. At least one of the first two members is set.
struct SimplePattern {
  // All that it matches, if these are few, and none overlaps or contains another.
  std::vector<std::string> literals;
  // If every match is one character: a pattern for that.
  std::string character;
  // With a "+", matches that touch are one.
  bool repeats = false;
  // Whether the group \1 is the whole match.
  bool is_captured = false;
};

std::optional<SimplePattern> ParseSimplePattern(std::string_view pattern);

// The texts around each place where a rewrite puts the whole match. Nothing if it names another
// group.
std::optional<std::vector<std::string>> ParseRewrite(std::string_view rewrite, bool is_captured);

}  // namespace tf2onnx
