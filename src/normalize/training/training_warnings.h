#pragma once

#include <string>
#include <vector>

#include "base/log.h"
#include "ir/interface.h"

namespace tf2onnx {

// Of those batch norms, and random ops of dropouts, that the outputs need.
void WarnAboutTrainingMode(const std::vector<Node*>& batch_statistics,
                           const std::vector<Node*>& masks, const Interface& interface,
                           const Log& log);
void WarnAboutAugmentation(const std::vector<std::string>& layers, const Log& log);

}  // namespace tf2onnx
