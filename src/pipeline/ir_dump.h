#pragma once

#include <string>
#include <utility>
#include <vector>

#include "pipeline/file_uses.h"

namespace tf2onnx {

// The name of each step, and the IR after it.
using Stages = std::vector<std::pair<std::string, std::string>>;

// What --dump-ir writes.
void DumpStages(const Stages& stages, const std::string& folder, FileUses& files);

}  // namespace tf2onnx
