#pragma once

#include "handlers/lowering.h"
#include "normalize/control_flow/raise_control_flow.h"

// TensorFlow's loops and conditionals are Switch, Merge, Enter and Exit nodes in one flat graph.
namespace tf2onnx {

// Lowers the nodes, conditionals and loops of a block, and gives its results.
Values LowerBlock(NodeLowering& nodes, Builder& builder, const Block& block);

// Finds the blocks that the interface needs, and lowers them.
Values WalkFlatControlFlow(const Walk& walk);

}  // namespace tf2onnx
