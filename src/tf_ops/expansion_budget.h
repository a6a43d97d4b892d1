#pragma once

#include <cstdint>

#include "base/limits.h"
#include "tf_graph.pb.h"

namespace tf2onnx {

// Bounds what one model declares without spelling it out. A request that is refused spends nothing.
class ExpansionBudget {
 public:
  // For the elements that the constant does not list.
  void SpendOn(const tf::TensorProto& constant);
  // For the `count` tensors of one argument of an op or a function.
  void SpendOn(const tf::OpDef::ArgDef& argument, int64_t count);

 private:
  int64_t tensors_left_ = kMostDeclaredTensors;
  int64_t number_bytes_left_ = kMostRepeatedNumberBytes;
  int64_t string_bytes_left_ = kMostRepeatedStringBytes;
};

}  // namespace tf2onnx
