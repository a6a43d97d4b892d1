#pragma once

#include <cstdint>
#include <vector>

#include "handlers/node_context.h"

// What goes into the regions of If, Loop and Scan, and what comes out.
namespace tf2onnx {

// Fails unless the region has `result_count` results.
Values RunRegion(const NodeContext& node, Builder& b, const char* name, const Values& inputs,
                 int64_t result_count);

// Fails unless the value is a tensor of this type.
Value* TensorOfType(Value* value, DType dtype);

// Fails unless a loop can stack the value.
Value* Stackable(Value* value);

// Values as the tensors that they consist of, as only those can leave a region.
struct Unpacking {
  Unpacking(Builder& b, const Values& values);

  // The values that other tensors make in the same arrangement.
  Values Packed(Builder& b, const Values& others) const;

  // A tensor, a sequence of `count` items, or an empty optional.
  struct Form {
    bool operator==(const Form&) const = default;

    DType dtype = DType::kUnknown;
    bool is_sequence = false;
    int64_t count = 0;
  };
  std::vector<Form> forms;
  Values tensors;
};

}  // namespace tf2onnx
