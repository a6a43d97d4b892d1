#pragma once

#include <string>

#include "ir/graph.h"

namespace tf2onnx {

// The text form that ParseGraph reads:
//
//   graph(%x: float32[batch,3]) {
//     %0 = Constant() {value=float32[3]{1,2,3}} : float32[3]
//     %1 = Mul(%x, %0) : float32[batch,3]  # source/node
//     return %1
//   }
//
// A region is an attribute, with its captures after a semicolon:
//
//   %2 = If(%c, %x) {then_branch=graph(; %x: float32[3]) {...}, else_branch=graph() {...}}
//
// The elements of a large tensor are left out.
std::string ToString(const Graph& graph);

std::string ToString(const Attribute& attribute);

}  // namespace tf2onnx
