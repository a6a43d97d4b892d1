#pragma once

#include "ir/graph.h"

namespace tf2onnx {

// A node keeps the first fault found in it, which matters only if an output needs the node.
template <typename Part, typename Step>
void RecordingDefect(Part& node, const Step& step) {
  try {
    step();
  } catch (const Error& error) {
    if (!node.defect) node.defect = error;
  }
}

}  // namespace tf2onnx
