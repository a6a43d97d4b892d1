#pragma once

#include <functional>
#include <string>
#include <vector>

#include "loader/keras/layer_tree.h"

namespace tf2onnx {

// One weight that a layer must have.
struct WeightSlot {
  std::string role;
  // Where a .keras file has it, below the layer's own path; empty for that path itself.
  std::string part;
  bool is_trainable = true;
};

// How many weights a .keras file has for a part of the layer; -1 for other files.
using StoredCount = std::function<int64_t(const std::string& part)>;

// The layer's own weights, in the order of Keras's `weights`. Those of its inner layers are not
// among them.
std::vector<WeightSlot> WeightSlotsOf(const Layer& layer, const KerasVersion& version,
                                      const StoredCount& stored);

// Hands out the names under which a .keras file has the layers of one list.
class ClassCounter {
 public:
  std::string NextNameOf(const std::string& layer_class);

 private:
  std::map<std::string, int> counts_;
};

}  // namespace tf2onnx
