#pragma once

#include "optimizer/algebra/fusion.h"

namespace tf2onnx {

// The fusion for a node that ends a spelling of LeakyRelu or PRelu.
Value* AsLeakyRectifier(Builder& builder, const Node& node, WhyNot& why_not);

}  // namespace tf2onnx
