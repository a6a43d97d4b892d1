#pragma once

#include <vector>

#include "onnx_ops/formulas/computations.h"

namespace tf2onnx {

struct SortKey {
  Value* values;
  bool descends = false;
};

// The keys by which a comparator orders the operands; later keys break the ties of earlier ones.
// Its parameters are two elements of each operand in turn. Refuses one that is no such order.
std::vector<SortKey> KeysOfComparator(Builder& b, const Computation& comparator,
                                      const Values& operands);

// The keys of XLA's default order, in which -0 comes before 0, and NaN last.
std::vector<SortKey> KeysOfTotalOrder(Builder& b, Value* x);

}  // namespace tf2onnx
