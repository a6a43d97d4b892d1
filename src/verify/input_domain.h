#pragma once

#include <optional>
#include <string>
#include <vector>

#include "handlers/lowering.h"

namespace tf2onnx {

// The values that make sense for an input, as far as its readers tell.
struct InputDomain {
  // Indices stay below this.
  std::optional<int64_t> limit;
  // Some keys of the tables that it is looked up in.
  std::vector<std::string> words;
  Ints keys;
  bool is_split = false;
  bool is_numeral = false;
  // The value that turns off the dropout that it steers.
  std::optional<double> without_dropout;
  // The value that masks a step of a sequence, and whether a step is a row along the last axis.
  std::optional<double> padding;
  bool pads_rows = false;
};

InputDomain DomainOf(const Value& input, const Lowered& lowered);

}  // namespace tf2onnx
