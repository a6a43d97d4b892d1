#pragma once

#include <vector>

#include "legalize/tflite/integer_layers.h"

namespace tf2onnx {

// Looks above a Quantize for integer kernels that can replace the ops on floats. Rounding keeps the
// order of numbers, so it may come before any op that only moves, picks or bounds them.
class LevelSearch {
 public:
  // With `is_for_integer_io`, rounding a graph's input counts as a find too, and no op stays in
  // floats merely to be faster.
  LevelSearch(Graph& graph, IntegerLayers& layers, DType dtype, bool is_for_integer_io)
      : graph_(graph), layers_(layers), dtype_(dtype), is_for_integer_io_(is_for_integer_io) {}

  // The levels of `real` on the grid, or null. `b` inserts in front of the reader of `real`.
  Value* Find(Builder& b, Value* real, const Grid& grid) { return Find(b, real, Wanted{grid}); }

 private:
  struct Wanted {
    Grid grid;
    // To be added along the last axis first, which only a layer can do.
    std::vector<double> shift;
    int depth = 0;
  };

  Value* Find(Builder& b, Value* real, Wanted wanted);
  Value* Replacing(const IntegerCall& call, const Wanted& wanted);
  Value* Bounded(const IntegerCall& call, Value* x, std::pair<double, double> bounds,
                 const Wanted& wanted);
  Value* Moved(const IntegerCall& call, const Wanted& wanted);
  Value* Joined(const IntegerCall& call, const Wanted& wanted);
  Value* Shifted(const IntegerCall& call, Wanted wanted);
  Value* Scaled(const IntegerCall& call, Wanted wanted);

  Graph& graph_;
  IntegerLayers& layers_;
  DType dtype_;
  bool is_for_integer_io_;
};

// The results of a node of the kind kMoves or kJoins, on levels. Its data must be dequantized from
// one grid, and so must its results be. Otherwise there are no values.
Values MovedOnLevels(Builder& b, const Node& node);

}  // namespace tf2onnx
