#pragma once

#include <functional>
#include <string_view>

#include "handlers/registry.h"

// The handlers of this folder take apart the ops that stand for several plain ones: the quantized
// ops, and what ONNX Runtime's optimizer fuses. loader/onnx/microsoft_schemas.cc has checked the
// counts and types of their inputs, but no shape.
namespace tf2onnx {

// Runs the handler of one of ONNX's own ops.
Value* PlainOp(const NodeContext& node, std::string_view op, const Values& inputs,
               Attributes attributes = {});

// Fails if the node has this optional input.
void RefuseInput(const NodeContext& node, int64_t index, std::string_view name);

// Fails unless the input has this shape. Null where it is left out.
Value* InputShaped(const NodeContext& node, int64_t index, const Dims& dims);

// Adds a vector along the last axis, unless it is null.
Value* WithLastAxisBias(Builder& b, Value* x, Value* bias);

// Gives `compute` the channels of `x` first, and puts those of its result back.
Value* WithChannelsFirst(Builder& b, Value* x, bool are_last,
                         const std::function<Value*(Value*)>& compute);

// The float32 numbers that levels stand for. A scale or a zero point is one number, a vector along
// `axis`, or has more axes and broadcasts. A zero point may be null.
Value* RealNumbers(const NodeContext& node, Value* levels, Value* scale, Value* zero,
                   int64_t axis = -1);

}  // namespace tf2onnx
