#pragma once

#include <optional>

#include "onnx_ops/builder.h"

namespace tf2onnx {

// XLA's padding. Each list has a number for each padded axis.
struct GeneralPadding {
  // The beginnings, then the ends, if all are constant.
  std::optional<Ints> ConstantEdges() const;
  bool HasInterior() const;

  // Integer vectors. A negative number removes elements, after the interior is padded.
  Value* low;
  Value* high;
  // How many elements go between two neighbours.
  Ints interior;
};

// Pads the axes from `first_axis` to the last one with the scalar `fill`.
Value* GeneralPad(Builder& b, Value* x, Value* fill, const GeneralPadding& padding,
                  int64_t first_axis = 0);

}  // namespace tf2onnx
