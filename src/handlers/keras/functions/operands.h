#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "handlers/keras/layer_call.h"

// How functions read their arguments, and how they run other handlers.
namespace tf2onnx::functions {

// An argument that some versions of Keras keep in the config instead.
Argument Parameter(LayerCall& call, int64_t position, std::string_view name);
// The argument `x`, which comes first.
Value* FirstOperand(LayerCall& call);
// The op's name without its prefix, such as "Add".
std::string ClassOf(const LayerCall& call);

// None is every axis.
Ints AxesOrAll(const Argument& axis, const Value* x);
// Fails where `x` has fewer axes.
void RequireRank(const Value* x, int64_t lowest);
// Flattens `x` if the axis is None.
std::pair<Value*, int64_t> AlongOrFlat(Builder& b, Value* x, const Argument& axis);
// A size that the result's structure depends on.
int64_t FixedSize(const Value* x, int64_t axis);
// Refuses a negative number.
int64_t CountIn(const Argument& number);
// A shape or another list of integers, which may hold tensors, as a vector of int64.
Value* IndexVector(const LayerCall& call, const Argument& list);
// A number or a tensor, in the type of `like`.
Value* InTypeOf(const LayerCall& call, const Argument& value, const Value* like);

// Runs a TensorFlow op that gives bool.
Value* Predicate(const LayerCall& call, const std::string& op, const Values& inputs);
Value* CastTo(const LayerCall& call, Value* x, DType dtype);
Value* FilledLike(Builder& b, Value* x, DType dtype, int value);

using NamedWeights = std::vector<std::pair<std::string, Value*>>;
// Runs the handler of a layer that computes in the type of `x`.
Value* AsLayer(const LayerCall& call, const std::string& layer, Value* x, KerasJson settings,
               const NamedWeights& weights = {});

}  // namespace tf2onnx::functions
