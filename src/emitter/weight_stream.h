#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/log.h"
#include "ir/tensor.h"

namespace tf2onnx {

struct FramedWeight {
  // What the file has in front of the elements.
  std::string prefix;
  Tensor tensor;
};

// Gives `write` all their bytes, in order. Other threads compute the next weights meanwhile, but
// only a few megabytes ahead.
void StreamWeights(const std::vector<FramedWeight>& weights, const Log& log,
                   const std::function<void(std::string_view)>& write);

}  // namespace tf2onnx
