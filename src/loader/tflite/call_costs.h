#pragma once

#include "loader/tflite/tflite_file.h"

namespace tf2onnx {

// The subgraphs that an operator runs, each with the name of its region.
std::vector<std::pair<const char*, int64_t>> CalledSubgraphs(const tflite::Operator& op);

// Each call gets its own copy of a subgraph. This fails if those below `subgraph` would pass a
// limit, without making them.
void RequireAffordableCalls(const TfliteFile& file, int64_t subgraph);

}  // namespace tf2onnx
