#pragma once

#include <optional>
#include <vector>

#include "ir/type.h"

namespace tf2onnx {

// A Transpose of a tensor with these sizes.
struct AxisOrder {
  // The same movement with the fewest axes: neighbours that stay together are one.
  AxisOrder Merged() const;
  bool SameAs(const AxisOrder& other) const;
  // Transposes of at most four axes that do the same, with a Reshape before each. None if no
  // element moves, and nothing if there are too many axes.
  std::optional<std::vector<AxisOrder>> InSteps() const;

  Dims dims;
  Ints perm;
};

}  // namespace tf2onnx
