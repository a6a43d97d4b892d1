#pragma once

#include <optional>
#include <vector>

#include "onnx_ops/recurrent.h"
#include "optimizer/loops/loop_view.h"

namespace tf2onnx {

// Some columns of a [batch, width] value of a loop's body.
struct Columns {
  Value* value = nullptr;
  int64_t begin = 0;
  int64_t count = 0;

  bool IsAllOf(const Value* whole) const;
  bool operator==(const Columns&) const = default;
};

// For a matrix with a static number of columns.
std::optional<int64_t> WidthOf(const Value* value);
// The same columns, above the Splits, Slices and Concats that make them.
Columns Traced(Columns columns);

// sum(products) + sum(rests) + bias. The constants in it belong to the graph around the loop.
struct Affine {
  // source @ matrix
  struct Product {
    Value* source;
    Value* matrix;
  };
  // columns * factors: a term that is no matrix product. Null factors stand for ones.
  struct Rest {
    Columns columns;
    Value* factors;
  };
  std::vector<Product> products;
  std::vector<Rest> rests;
  // Null for zeros.
  Value* bias = nullptr;
};

struct Gate {
  Activation activation;
  // What the activation is applied to.
  Columns argument;
};

// Reads a loop body's arithmetic, however it packs, splits and orders its matrix products.
class GateAlgebra {
 public:
  GateAlgebra(Builder& outside, const LoopView& loop, int64_t hidden_size)
      : b_(outside), loop_(loop), hidden_size_(hidden_size) {}

  Columns Whole(Value* value) const { return {value, 0, hidden_size_}; }
  // Splits off the activation. If there is none, it is Affine(1, 0), the identity.
  Gate AsGate(Columns columns) const;
  Affine AsAffine(Columns columns);
  // From now on AsAffine() does not take this value apart.
  void KeepWhole(const Value* value) { kept_whole_ = value; }
  // Multiplies by a constant with one number, or one for each column.
  Affine Scaled(Affine affine, Value* factors);

 private:
  Value* ConstantColumns(const Columns& columns);
  std::optional<Affine> OfProduct(const Node& product, const Columns& columns);
  std::optional<Affine> OfScaling(const Node& scaling, const Columns& columns);

  Builder& b_;
  const LoopView& loop_;
  int64_t hidden_size_;
  const Value* kept_whole_ = nullptr;
  // Bounds the work, and the depth of the recursion.
  int steps_left_ = 2000;
};

}  // namespace tf2onnx
