#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tf2onnx {

// The candidates that `name` is most likely a misspelling of, best first.
std::vector<std::string> NearestNames(std::string_view name,
                                      const std::vector<std::string>& candidates);

// A pattern with * or ? is matched against the whole text; any other may stand anywhere in it.
bool MatchesPattern(std::string_view pattern, std::string_view text);

// Byte order, but with runs of digits compared by value: output_2 before output_10.
bool NaturalLess(std::string_view a, std::string_view b);

// "a, b, c and 4 more".
std::string ListOf(const std::vector<std::string>& items, size_t most = 8);

// "1 node", "2 nodes".
std::string Counted(int64_t count, std::string_view noun);

std::string ShellQuoted(std::string_view word);

}  // namespace tf2onnx
