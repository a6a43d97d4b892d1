#pragma once

#include <cstdint>
#include <vector>

#include "handlers/node_context.h"

// Neither target has ONNX's sequences and optionals, so the handlers resolve them. A sequence is a
// node that only lists the tensors that hold its items. Whatever reads it takes those, so the node
// ends up unused. An optional is the value that it holds.
namespace tf2onnx {

// Some neighbouring items of a sequence.
struct Piece {
  enum class Kind : uint8_t {
    // `tensor` is the one item.
    kItem,
    // An item for each position along `axis`, without that axis.
    kRows,
    // An item for every `chunk` positions along `axis`. The last may be shorter.
    kChunks,
    // The items are joined along `axis`, and nothing tells where they end.
    kJoined,
  };

  Value* tensor;
  Kind kind = Kind::kItem;
  int64_t axis = 0;
  int64_t chunk = 1;
};

struct Sequence {
  // Both fail on any other value.
  static Sequence Of(const Value* value);
  static Sequence OfItems(DType dtype, const Values& items);
  Value* AsValue(Builder& b) const;

  // An int64 scalar.
  Value* Length(Builder& b) const;
  // Fails unless their number is known.
  Values Items(Builder& b) const;
  // A negative position counts from the end.
  Value* At(Builder& b, Value* position) const;
  // What ConcatFromSequence gives.
  Value* Joined(Builder& b, int64_t axis, bool is_new_axis) const;

  DType dtype;
  std::vector<Piece> pieces;
};

bool IsSequence(const Value* value);

// Whether the op is one of those for sequences and optionals, whose handlers check their operands
// themselves. Fails if an op that takes only tensors is given one of those.
bool CheckContainers(const NodeContext& node);

// An optional without a value.
Value* EmptyOptional(Builder& b);
bool IsEmptyOptional(const Value* value);

}  // namespace tf2onnx
