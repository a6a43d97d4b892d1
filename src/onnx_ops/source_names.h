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

// Returns nothing for a name of another form.
std::optional<SourceTensor> ParseSourceName(std::string_view name);

// The result of transposing `tensor` by `perm`.
SourceTensor Permuted(SourceTensor tensor, const Ints& perm);

// Names a value if it has no name yet. If it is the result of a Transpose, also names that node's
// input, since only the input remains when Transposes cancel.
void InheritName(Value& value, const std::string& name);

}  // namespace tf2onnx
