#pragma once

#include <string>

#include "handlers/keras/layer_call.h"

namespace tf2onnx {

// How a layer turns the numbers of categories into vectors.
struct CategoryVectors {
  // "one_hot", "multi_hot" or "count".
  std::string mode;
  int64_t depth = 0;
  DType dtype = DType::kFloat32;
  // Whether "one_hot" drops the only axis of a vector of one. It always drops a later last axis of
  // 1, unless `keeps_last_axis`.
  bool drops_only_axis = false;
  bool keeps_last_axis = false;
  // Whether the other modes count along the last axis. If not, they count along the second.
  bool counts_last_axis = false;
  // What each element counts as; null for 1.
  Value* weights = nullptr;
};

// The layer's `output_mode`, by its newest name.
std::string OutputModeOf(LayerCall& call);

// A number outside the depth is in no category.
Value* AsCategoryVectors(LayerCall& call, Value* ids, const CategoryVectors& how);

}  // namespace tf2onnx
