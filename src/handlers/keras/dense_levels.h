#pragma once

#include <string>

#include "handlers/keras/layer_call.h"

// The pieces of Keras's quantized layers. Weights are spelled as TensorFlow's handlers spell those
// of a SavedModel, so the same passes keep them narrow and make integer products.
namespace tf2onnx {

// How several levels share a byte, the first in its lowest digit.
struct LevelPacking {
  int per_byte;
  int base;
  // Digits are signed levels in two's complement, or else levels plus `offset`.
  bool is_twos_complement = false;
  int offset = 0;

  int Level(uint8_t byte, int place) const;
  int64_t BytesFor(int64_t levels) const { return (levels + per_byte - 1) / per_byte; }
};

inline constexpr LevelPacking kSignedBytes = {1, 256, true};
inline constexpr LevelPacking kSignedNibbles = {2, 16, true};

// The bytes of the weight that holds levels of this shape, packed along `axis`.
Value* PackedLevels(LayerCall& call, const std::string& role, Ints shape, int64_t axis,
                    const LevelPacking& packing);
// The same levels as a constant with one in each byte.
Value* UnpackedLevels(LayerCall& call, const std::string& role, const Ints& shape, int64_t axis,
                      const LevelPacking& packing);
// As float32.
Value* WidenedLevels(Builder& b, Value* levels);

// A weight of numbers, as float32.
Value* QuantizationParameter(LayerCall& call, const std::string& role, const Shape& shape);

// The weight that says which of `group_count` groups each of `size` rows belongs to, as int32.
Value* GroupOfEachRow(LayerCall& call, const std::string& role, int64_t size, int64_t group_count);

struct RoundedInput {
  // Whole numbers, as float32.
  Value* levels;
  // What the input was multiplied by. It keeps the axes. Null if the layer does not round.
  Value* scale = nullptr;
};

// Scales `x` by its largest magnitude over `axes` and rounds it, if `quantization_config` says so.
// Without one, `by_default` decides.
RoundedInput RoundInput(LayerCall& call, Value* x, const Ints& axes, bool by_default);

}  // namespace tf2onnx
