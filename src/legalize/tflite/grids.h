#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "onnx_ops/builder.h"

// TFLite's quantized tensors. Here, "levels" are the result of the marker kWithScale.
namespace tf2onnx {

// The 256 real numbers that a tensor of bytes can stand for. Its levels are counted as int8's are,
// so uint8 levels that are 128 higher have the same grid.
struct Grid {
  bool operator==(const Grid&) const = default;
  double Real(int64_t level) const { return static_cast<double>(level - zero) * scale; }
  double lowest() const { return Real(INT8_MIN); }
  double highest() const { return Real(INT8_MAX); }
  // The nearest level.
  int64_t Level(double real) const;

  float scale = 1;
  int64_t zero = 0;
};

// Whether TFLite's kernels and XNNPACK take it.
bool IsUsableScale(double scale);
// What to add to an int8 level to get that of `dtype`.
inline int64_t OffsetOf(DType dtype) { return dtype == DType::kUInt8 ? -INT8_MIN : 0; }

// Gives `x` a scale and a zero point, or one of each for each place along `axis`.
Value* WithScales(Builder& b, Value* x, const std::vector<double>& scales, const Ints& zeros,
                  int64_t axis = 0);
Value* OnGrid(Builder& b, Value* x, const Grid& grid);
// Nothing unless `levels` have one scale.
std::optional<Grid> GridOf(const Value* levels);
// The constant that `levels` give a scale, or null.
const Tensor* ConstantLevels(const Value* levels);
// The node that computes `levels`, if its op is "tf." and `op`.
const Node* KernelBelow(const Value* levels, std::string_view op);

// The levels that a DEQUANTIZE makes `real` of, or null.
Value* ScaledBelow(const Value* real);
// The same, if they have one scale.
Value* LevelsBelow(const Value* real);

// The same real numbers as int8 or uint8.
Value* InSign(Builder& b, Value* levels, DType dtype);
// The nearest numbers of another grid. Null where the kernels can't bridge the two scales.
Value* Requantized(Builder& b, Value* levels, const Grid& grid);
Value* ConstantOnGrid(Builder& b, const std::vector<double>& reals, const Ints& shape,
                      const Grid& grid, DType dtype);

// The elements of a float constant or of dequantized levels. Nothing for a large tensor or a NaN.
std::optional<std::vector<double>> RealsOf(const Value* value);
// The same for one element.
std::optional<double> RealOf(const Value* value);

// A builder that inserts in front of `node`, under its name.
Builder BuilderAt(Graph& graph, Node& node);
// A builder that inserts right behind the producer of `value`.
Builder BuilderBehind(Graph& graph, const Value* value);

}  // namespace tf2onnx
