#pragma once

#include <optional>
#include <vector>

#include "legalize/tflite/grids.h"

// Which emitted ops TFLite can run on levels, and what their kernels demand.
namespace tf2onnx {

enum class IntegerKernel : uint8_t {
  kNone,
  // A convolution or a dense layer. Input 1 is its filter.
  kLayer,
  // Its result has a grid of its own.
  kComputes,
  // It moves or picks elements of input 0, and so keeps their grid.
  kMoves,
  // It moves or picks elements of all its inputs, which must have the grid of its result.
  kJoins,
};
IntegerKernel IntegerKernelOf(const Node& node);

// The only grid that the op's kernel writes, if it has such a demand.
std::optional<Grid> FixedGridOf(const Node& node);

// A node on floats, of which levels on `grid` are wanted.
struct IntegerCall {
  // Emits `op` with the node's shape, and its attributes without the activation. The result has the
  // type of `data`.
  Value* As(std::string_view op, const Values& inputs, const Value* data, const Grid& result) const;
  Value* Same(const Values& inputs) const;
  std::string_view op() const;
  // The levels that hold exactly this input, as `dtype`. Null where there are none.
  Value* Operand(int64_t index) const;

  Builder& b;
  const Node& node;
  Grid grid;
  // The type of the levels, for the kernels that take both.
  DType dtype;
  // For an accelerator without floats: take an integer kernel even where it is slower on a CPU.
  bool avoids_floats = false;
};

// For an op of the kind kComputes. Null where its kernel would be more than a step off.
Value* ComputedOnLevels(const IntegerCall& call);

// If the node multiplies or divides by one positive number: the factor, and the other input.
struct Scaling {
  Value* x;
  double factor;
};
std::optional<Scaling> MatchScaling(const Node& node);
// The same levels on another grid, for which each stands for `factor` times as much.
Value* Relabelled(const IntegerCall& call, Value* levels, double factor);

// An attribute of a QUANTIZE whose input has a finer grid of the same range. What dequantizes its
// result may take its input instead.
inline constexpr char kOnlyCoarsens[] = "only_coarsens";

}  // namespace tf2onnx
