#include "handlers/onnx/sequence.h"

#include <algorithm>

#include "base/limits.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {
namespace {

using PieceKind = Piece::Kind;

void RequireFewItems(int64_t count) {
  if (count > kMostUnrolledSteps)
    FailUnsupported("a sequence of more than ", kMostUnrolledSteps, " items is not supported");
}

Value* ItemCountOf(Builder& b, const Piece& piece) {
  if (piece.kind == PieceKind::kItem) return b.Scalar(DType::kInt64, 1);
  if (piece.kind == PieceKind::kJoined) {
    FailUnsupported(
        "the items that a Loop appends differ in size, so they can only go into one "
        "ConcatFromSequence");
  }
  Value* size = b.Sizes(piece.tensor, {piece.axis});
  return b.Reshape(DividedSizes(b, b.Add(size, piece.chunk - 1), {piece.chunk}), Ints{});
}

// `position` is not negative.
Value* ItemOf(Builder& b, const Piece& piece, Value* position) {
  if (piece.kind == PieceKind::kItem) return b.Local(piece.tensor);
  if (piece.chunk == 1 && position->constant() == nullptr) {
    Value* places = piece.kind == PieceKind::kRows ? position : AsVector(b, position);
    return b.Gather(piece.tensor, places, piece.axis);
  }
  Value* begin = AsVector(b, b.Mul(position, piece.chunk));
  Value* item = b.Slice(piece.tensor, begin, b.Add(begin, piece.chunk), {piece.axis});
  return piece.kind == PieceKind::kRows ? b.Squeeze(item, {piece.axis}) : item;
}

Value* WithAxisMoved(Builder& b, Value* x, int64_t from, int64_t to) {
  Ints order = Iota(0, x->rank());
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return b.Transpose(x, order);
}

// Null where the piece has to be taken apart for that.
Value* JoinedPiece(Builder& b, const Piece& piece, int64_t axis, bool is_new_axis) {
  Value* x = piece.tensor;
  if (piece.kind == PieceKind::kItem) return is_new_axis ? b.Unsqueeze(x, {axis}) : x;
  int64_t row_axis = piece.axis;
  if (piece.kind != PieceKind::kRows) {
    if (!is_new_axis && axis == piece.axis) return x;
    if (piece.kind == PieceKind::kJoined || piece.chunk > 1) return nullptr;
    x = b.Unsqueeze(x, {row_axis + 1});
  }
  x = WithAxisMoved(b, x, row_axis, axis);
  if (is_new_axis) return x;
  return b.Reshape(x, b.Concat({b.Sizes(x, Iota(0, axis)), SizeBetween(b, x, axis, axis + 2),
                                b.Sizes(x, Iota(axis + 2, x->rank()))}));
}

Value* Container(Builder& b, const char* op, DType dtype, const Values& inputs,
                 Attributes attributes) {
  return b.Raw(op, inputs, std::move(attributes), {{dtype, std::nullopt, ListType{}}})->output();
}

}  // namespace

bool IsSequence(const Value* value) { return MadeBy(value, "Sequence") != nullptr; }

bool CheckContainers(const NodeContext& node) {
  const std::string& op = node.op();
  if (op.starts_with("Sequence") || op.starts_with("Optional") || op == "ConcatFromSequence")
    return true;
  for (const Value* input : node.inputs()) {
    if (input != nullptr && input->type.list && !IsOneOf(op, {"Identity", "Loop"}))
      FailInvalid("it is given a sequence or an empty optional");
  }
  return false;
}

Value* EmptyOptional(Builder& b) { return Container(b, "EmptyOptional", DType::kFloat32, {}, {}); }
bool IsEmptyOptional(const Value* value) { return MadeBy(value, "EmptyOptional") != nullptr; }

Sequence Sequence::Of(const Value* value) {
  if (!IsSequence(value)) Fail(ErrorKind::kNotStatic, "it must be given a sequence");
  const Node& node = *value->producer();
  const Ints& numbers = node.attributes.Get<Ints>("pieces");
  Sequence sequence = {value->dtype(), {}};
  auto number = numbers.begin();
  for (Value* tensor : node.inputs()) {
    sequence.pieces.push_back({tensor, static_cast<PieceKind>(number[0]), number[1], number[2]});
    number += 3;
  }
  return sequence;
}

Sequence Sequence::OfItems(DType dtype, const Values& items) {
  Sequence sequence = {dtype, {}};
  for (Value* item : items) sequence.pieces.push_back({item});
  return sequence;
}

Value* Sequence::AsValue(Builder& b) const {
  RequireFewItems(std::ssize(pieces));
  Values tensors;
  Ints numbers;
  for (const Piece& piece : pieces) {
    if (piece.tensor->type.list || piece.tensor->dtype() != dtype)
      FailInvalid("it puts ", ToString(piece.tensor->type), " into a sequence of ", NameOf(dtype));
    tensors.push_back(piece.tensor);
    numbers.insert(numbers.end(), {static_cast<int64_t>(piece.kind), piece.axis, piece.chunk});
  }
  return Container(b, "Sequence", dtype, tensors, {{"pieces", numbers}});
}

Value* Sequence::Length(Builder& b) const {
  Value* length =
      b.Scalar(DType::kInt64, std::ranges::count(pieces, PieceKind::kItem, &Piece::kind));
  for (const Piece& piece : pieces) {
    if (piece.kind != PieceKind::kItem) length = b.Add(length, ItemCountOf(b, piece));
  }
  return length;
}

Values Sequence::Items(Builder& b) const {
  Values items;
  for (const Piece& piece : pieces) {
    if (piece.kind == PieceKind::kItem) {
      items.push_back(b.Local(piece.tensor));
      continue;
    }
    const std::optional<Ints> count = ConstantInts(ItemCountOf(b, piece));
    if (!count) Fail(ErrorKind::kNotStatic, "the length of its sequence must be known");
    RequireFewItems(std::ssize(items) + count->at(0));
    for (int64_t i = 0; i < count->at(0); ++i)
      items.push_back(ItemOf(b, piece, b.Scalar(DType::kInt64, i)));
  }
  return items;
}

Value* Sequence::At(Builder& b, Value* position) const {
  Value* length = Length(b);
  const std::optional<Ints> given = ConstantInts(position);
  if (!given || given->at(0) < 0) position = Wrapped(b, position, length);
  const std::optional<Ints> known = ConstantInts(position);
  if (pieces.empty() || (known && (known->at(0) < 0 || ConstantScalar(length).value_or(0x1p62) <=
                                                           static_cast<double>(known->at(0))))) {
    FailInvalid("its position is outside the sequence");
  }
  if (pieces.size() == 1) return ItemOf(b, pieces[0], position);
  if (known && length->constant() != nullptr) return Items(b)[known->at(0)];
  const auto shape_of = [](const Piece& piece) {
    Dims dims = piece.tensor->dims();
    if (piece.kind == PieceKind::kRows) dims.erase(dims.begin() + piece.axis);
    if (piece.kind == PieceKind::kChunks) dims[piece.axis] = piece.chunk == 1 ? Dim(1) : Dim();
    return dims;
  };
  for (const Piece& piece : pieces) {
    if (!Compatible(shape_of(piece), shape_of(pieces[0])))
      FailUnsupported("its position is computed, and the items differ in shape");
  }
  return b.Gather(Joined(b, 0, /*is_new_axis=*/true), position);
}

Value* Sequence::Joined(Builder& b, int64_t axis, bool is_new_axis) const {
  if (pieces.empty()) FailInvalid("its sequence is empty");
  Values parts;
  int64_t place = 0;
  for (const Piece& piece : pieces) {
    const int64_t item_rank = piece.tensor->rank() - int{piece.kind == PieceKind::kRows};
    place = NormalizeAxis(axis, item_rank + int{is_new_axis});
    if (Value* whole = JoinedPiece(b, piece, place, is_new_axis)) {
      parts.push_back(whole);
      continue;
    }
    for (Value* item : Sequence{dtype, {piece}}.Items(b))
      parts.push_back(JoinedPiece(b, {item}, place, is_new_axis));
  }
  if (parts.empty()) FailInvalid("its sequence is empty");
  return b.Concat(parts, place);
}

}  // namespace tf2onnx
