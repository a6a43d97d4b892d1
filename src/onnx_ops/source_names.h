#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ir/graph.h"

// A value's name says which TensorFlow tensor it stands for: "conv:0" is that tensor, and
// "conv:0/perm_0_3_1_2" is that tensor with its axes in this order. As the names are written to
// the model, a file tells this by itself.
namespace tf2onnx {

struct SourceTensor {
  std::string name;
  // Empty where the axes are as they were.
  Ints permutation;
};

// Nothing for a name of another form.
std::optional<SourceTensor> ParseSourceName(std::string_view name);

// What a Transpose makes of it.
SourceTensor Permuted(SourceTensor tensor, const Ints& perm);

// Names a value that has no name yet. What it is a Transpose of is named too, as that is what
// remains when Transposes cancel.
void InheritName(Value& value, const std::string& name);

}  // namespace tf2onnx
