#pragma once

#include <optional>

#include "onnx_ops/builder.h"

// Quantization is two ops of our own, which legalizing turns into QuantizeLinear and
// DequantizeLinear, or into arithmetic:
//
//   Quantize(x, scale, zero)        = saturate(round(x / scale) + zero), with ties to even
//   Dequantize(levels, scale, zero) = (levels - zero) * scale
//
// The zero point has the type of the levels. Both parameters broadcast, so neither op names an
// axis. Neither is ever folded: a Dequantize of a constant is how weights stay narrow. With a scale
// of 1 it only widens them, and may then take 16-bit floats or give int32.
namespace tf2onnx {

Value* Quantize(Builder& b, Value* x, Value* scale, Value* zero);
Value* Dequantize(Builder& b, Value* levels, Value* scale, Value* zero);

// An attribute of a Dequantize of weights. The source rounds the data that they multiply to 8 bits
// on each run, so a runtime may do that too.
constexpr char kMeetsRoundedData[] = "meets_rounded_data";

// Whether a Quantize or Dequantize has this one scale and this one zero point.
bool HasParameters(const Node& node, const Value* scale, const Value* zero);

// What Quantize would give, if `x` is dequantized with the same parameters. Otherwise null.
Value* LevelsAbove(const Value* x, const Value* scale, const Value* zero);

// Dequantize(Quantize(x)), or null if the opset lacks the ops for these constant parameters.
Value* RoundedToLevels(Builder& b, Value* x, Value* scale, Value* zero, int opset);

// A Cast, which does not expand the weights of a layer that have 8 or 16 bits.
Value* CastKeepingWeightsNarrow(Builder& b, Value* x, DType dtype);

// The Dequantize of a constant that makes `value`, or null.
const Node* NarrowWeights(const Value* value);
// Whether the value is a constant, or narrow weights.
bool IsWeights(const Value* value);
// Whether a Dequantize has a scale of 1 and a zero point of 0.
bool OnlyWidens(const Node& dequantize);

// For a Transpose or a reshaping of narrow weights: does it to their levels instead. Otherwise
// null.
Value* MoveLevels(Builder& b, const Node& movement);

// The axes of data of this rank along which a constant scale or zero point varies.
Ints ChannelAxes(const Tensor& parameter, int64_t rank);

// Turns int8 levels into uint8 by adding 128, and uint8 levels into int8 by subtracting it.
Tensor WithOtherSign(const Tensor& levels);

// The lowest and the highest value of a type of 8 or 16 bits.
std::pair<int64_t, int64_t> LevelsOf(DType dtype);

}  // namespace tf2onnx
