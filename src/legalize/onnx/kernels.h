#pragma once

#include <string>
#include <vector>

#include "ir/graph.h"
#include "onnx_ops/target.h"

namespace tf2onnx {

// The inputs and outputs of an op that share one element type, and the types they may have.
struct TypeGroup {
  struct Positions {
    Ints listed;
    // Whether all positions after the last listed one belong to the group too.
    bool open_ended = false;
    bool Has(int64_t position) const;
  };
  Positions inputs;
  Positions outputs;
  std::vector<DType> dtypes;

  bool Allows(DType dtype) const;
};

// The types that both the opset and ONNX Runtime's CPU provider allow, from kernels.txt. For
// another runtime, without those that missing_kernels.txt lists. Empty if the op is missing.
const std::vector<TypeGroup>& KernelOf(const std::string& op, const Target& target);

// Whether the op runs with this type of first input.
bool HasKernel(const std::string& op, const Target& target, DType dtype);

}  // namespace tf2onnx
