#pragma once

#include "base/error.h"

namespace tf2onnx {

// Some nodes need each other, so there is no order in which to run them.
class CycleError : public Error {
 public:
  using Error::Error;
};

}  // namespace tf2onnx
