#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/type.h"

namespace tf2onnx {

// A tensor as the user writes it: "x", "x:0" or "x:0[batch,224,-1,3]".
struct TensorSpec {
  std::string name;
  // Without a value where none is written.
  std::optional<std::vector<std::string>> sizes;

  // The same name for a free dimension gives the same symbol.
  Shape ResolveShape(Symbols& symbols) const;
};

// A name as an item of a list: with a backslash in front of each comma, bracket and the like.
std::string EscapedForList(std::string_view name);

// Splits each text at the commas outside brackets, and trims the items. A backslash makes the
// punctuation or blank after it a part of the name. `flag` is for errors.
std::vector<std::string> SplitList(const std::vector<std::string>& texts, std::string_view flag);

std::vector<TensorSpec> ParseTensorSpecs(const std::vector<std::string>& texts,
                                         std::string_view flag);

}  // namespace tf2onnx
