#pragma once

#include <optional>
#include <vector>

#include "onnx_ops/builder.h"
#include "onnx_ops/slice_bounds.h"
#include "optimizer/moves/axis_order.h"

namespace tf2onnx {

// What a chain of Reshapes, Transposes and Slices does to its source. The source's axes are cut
// into pieces; a part of each is taken, and the pieces are put in another order. For example,
//
//   x[10,24] -> Reshape [10,3,2,4] -> Transpose [1,2,0,3] -> Slice 1:2 of axis 0
//
// has the pieces 10, 3, 2 and 4, takes element 1 of the second, and gives the order 2, 10, 4.
class Rearrangement {
 public:
  explicit Rearrangement(Value* source);

  // Each adds a step that sees the elements so far in the shape `dims`. They fail, and then change
  // nothing, where the result is no rearrangement of pieces.
  bool Add(const Node& move);
  bool Transpose(const Dims& dims, const Ints& perm);

  Value* source() const { return source_; }
  bool TakesAll() const;
  // How the pieces move, once their parts are taken.
  AxisOrder Order() const;

  // Builds it from ops of at most four axes. Null if that needs sizes which can't be computed.
  Value* Build(Builder& b, const Dims& result) const;

 private:
  struct Piece {
    bool IsWhole() const { return count.SameAs(size); }

    Dim size;
    // The source's axis that it is a part of, or kSeveralAxes.
    int64_t axis;
    // What is taken of it.
    Dim count = size;
    int64_t first = 0;
    int64_t step = 1;
  };
  static constexpr int64_t kSeveralAxes = -1;

  // Cuts and joins pieces until each of `dims` is a run of them, and lists these runs.
  std::optional<std::vector<Ints>> Group(Dims dims);
  void Cut(int64_t place, const Dim& outer, const Dim& inner);
  bool JoinWithNext(int64_t place);
  bool Slice(const Dims& dims, const AxisSlice& slice);

  Value* SlicedAlongOwnAxes(Builder& b) const;
  Value* SlicedPieceByPiece(Builder& b) const;
  std::optional<AxisOrder> OrderOfAxes(const Dims& result) const;

  Value* source_;
  // As they lie in the source.
  std::vector<Piece> pieces_;
  // The pieces of which more than one element is taken, as they lie in the result.
  Ints order_;
};

// Whether the node is a step that a Rearrangement may take.
bool IsMove(const Node* node);

// The longest chain of moves that ends in a node and is one Rearrangement.
struct MoveChain {
  explicit MoveChain(const Node& last);

  Rearrangement whole;
  // From the source on. Empty if not even `last` fits.
  std::vector<const Node*> moves;
};

}  // namespace tf2onnx
