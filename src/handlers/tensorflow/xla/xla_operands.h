#pragma once

#include <string_view>
#include <vector>

#include "handlers/node_context.h"
#include "onnx_ops/formulas/computations.h"
#include "onnx_ops/formulas/general_pads.h"

// The kinds of input and attribute that several XLA ops have.
namespace tf2onnx {

// The function that this attribute names.
Computation ComputationIn(const NodeContext& node, std::string_view attribute,
                          const std::vector<DType>& parameters, const std::vector<DType>& results);

// `edges` is a matrix with the two pads of each axis. `dilations` are those of the padded tensor.
GeneralPadding XlaPadding(Builder& b, Value* edges, const Ints& dilations);

}  // namespace tf2onnx
