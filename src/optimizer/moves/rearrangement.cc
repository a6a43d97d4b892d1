#include "optimizer/moves/rearrangement.h"

#include <algorithm>

#include "ir/axes.h"
#include "onnx_ops/op_traits.h"
#include "optimizer/moves/sizes.h"

namespace tf2onnx {
namespace {

Value* SlicedBy(Builder& b, Value* x, const std::vector<AxisSlice>& slices) {
  Ints axes, begins, ends, steps;
  for (const AxisSlice& slice : slices) {
    axes.push_back(slice.axis);
    begins.push_back(slice.begin);
    ends.push_back(slice.end);
    steps.push_back(slice.step);
  }
  const bool has_steps = steps != Ints(steps.size(), 1);
  return b.Slice(x, b.Vector(begins), b.Vector(ends), axes, has_steps ? b.Vector(steps) : nullptr);
}

// The GPU takes a tensor's first axis for the batch, and runs best on a batch of 1.
AxisOrder WithFourAxes(AxisOrder order) {
  const int64_t added = kMostGpuAxes - std::ssize(order.perm);
  Ints perm = Iota(0, added);
  for (const int64_t axis : order.perm) perm.push_back(added + axis);
  order.dims.insert(order.dims.begin(), added, 1);
  return {order.dims, perm};
}

// Whether the moves above `x` could be dropped if each of its users did them for itself.
bool CanRepeatMovesAbove(const Value* x) {
  constexpr int64_t kMostUsers = 64;
  if (std::ssize(x->uses()) > kMostUsers) return false;
  const auto count = [&](std::string_view op) {
    return std::ranges::count_if(x->uses(), [&](const Use& use) { return use.node->op == op; });
  };
  const int64_t readers = std::ssize(x->uses()) - count("Shape");
  return readers == 1 || readers == count("Slice");
}

}  // namespace

Rearrangement::Rearrangement(Value* source) : source_(source) {
  for (int64_t axis = 0; axis < source->rank(); ++axis) {
    if (!source->dim(axis).Is(1)) pieces_.push_back({.size = source->dim(axis), .axis = axis});
  }
  order_ = Iota(0, std::ssize(pieces_));
}

void Rearrangement::Cut(int64_t place, const Dim& outer, const Dim& inner) {
  const int64_t index = order_[place];
  const int64_t axis = pieces_[index].axis;
  pieces_[index] = {.size = outer, .axis = axis};
  pieces_.insert(pieces_.begin() + index + 1, {.size = inner, .axis = axis});
  for (int64_t& each : order_) each += each > index ? 1 : 0;
  order_.insert(order_.begin() + place + 1, index + 1);
}

bool Rearrangement::JoinWithNext(int64_t place) {
  const int64_t index = order_[place];
  if (place + 1 == std::ssize(order_) || order_[place + 1] != index + 1) return false;
  const Piece outer = pieces_[index];
  const Piece inner = pieces_[index + 1];
  const Dim size = outer.size * inner.size;
  if (!outer.IsWhole() || !inner.IsWhole() || size.is_unknown()) return false;
  pieces_[index] = {.size = size, .axis = outer.axis == inner.axis ? outer.axis : kSeveralAxes};
  pieces_.erase(pieces_.begin() + index + 1);
  order_.erase(order_.begin() + place + 1);
  for (int64_t& each : order_) each -= each > index ? 1 : 0;
  return true;
}

std::optional<std::vector<Ints>> Rearrangement::Group(Dims dims) {
  if (CountFreeSizes(dims) == 1) {
    // Inference may have lost track of the free size, but it follows from the others.
    Dim& free = *std::ranges::find_if_not(dims, &Dim::is_static);
    free = 1;
    free = ExactQuotient(ElementCount(Order().dims), ElementCount(dims));
  }
  Ints ends;
  int64_t place = 0;
  for (Dim rest : dims) {
    while (!rest.Is(1)) {
      if (place == std::ssize(order_)) return std::nullopt;
      const Piece piece = pieces_[order_[place]];
      const Dim inner = ExactQuotient(piece.count, rest);
      if (const Dim left = ExactQuotient(rest, piece.count); !left.is_unknown()) {
        rest = left;
        ++place;
      } else if (!inner.is_unknown() && piece.IsWhole()) {
        Cut(place++, rest, inner);
        rest = 1;
      } else if (!JoinWithNext(place)) {
        return std::nullopt;
      }
    }
    ends.push_back(place);
  }
  if (place != std::ssize(order_)) return std::nullopt;
  std::vector<Ints> runs;
  runs.reserve(ends.size());
  for (size_t i = 0; i < ends.size(); ++i)
    runs.push_back(Pick(order_, Iota(i > 0 ? ends[i - 1] : 0, ends[i])));
  return runs;
}

bool Rearrangement::Transpose(const Dims& dims, const Ints& perm) {
  if (KeepsElementOrder(dims, perm)) return true;
  const std::optional<std::vector<Ints>> runs = Group(dims);
  if (!runs) return false;
  order_.clear();
  for (const Ints& run : Pick(*runs, perm)) order_.insert(order_.end(), run.begin(), run.end());
  return true;
}

// Only the outermost piece of the axis can be sliced.
bool Rearrangement::Slice(const Dims& dims, const AxisSlice& slice) {
  const Dim& size = dims[slice.axis];
  if (!size.is_static() || slice.step < 0) return false;
  const SliceRange range = Resolve(slice, size.value());
  if (range.count == size.value()) return true;
  const std::optional<std::vector<Ints>> runs = Group(dims);
  if (!runs) return false;
  const int64_t index = (*runs)[slice.axis].front();
  Piece& piece = pieces_[index];
  const int64_t inner = size.value() / piece.count.value();
  const int64_t step = range.count > 1 ? slice.step : 1;
  if (inner > 1 && (step > 1 || range.first % inner != 0 || range.count % inner != 0)) return false;
  piece.first += range.first / inner * piece.step;
  piece.step *= step;
  piece.count = range.count / inner;
  if (piece.count.Is(1)) {
    piece.step = 1;
    std::erase(order_, index);
  }
  return true;
}

bool Rearrangement::Add(const Node& move) {
  Dims dims = move.input(0)->dims();
  if (move.op == "Transpose") return Transpose(dims, move.attributes.Get<Ints>("perm"));
  if (move.op != "Slice") return true;
  const std::optional<std::vector<AxisSlice>> slices = ConstantSlices(move);
  if (!slices) return false;
  Rearrangement sliced = *this;
  for (AxisSlice slice : *slices) {
    slice.axis = NormalizeAxis(slice.axis, std::ssize(dims));
    if (!sliced.Slice(dims, slice)) return false;
    dims[slice.axis] = Resolve(slice, dims[slice.axis].value()).count;
  }
  *this = std::move(sliced);
  return true;
}

bool Rearrangement::TakesAll() const { return std::ranges::all_of(pieces_, &Piece::IsWhole); }

AxisOrder Rearrangement::Order() const {
  Ints kept = order_;
  std::ranges::sort(kept);
  AxisOrder order;
  for (const int64_t index : kept) order.dims.push_back(pieces_[index].count);
  for (const int64_t index : order_)
    order.perm.push_back(std::ranges::find(kept, index) - kept.begin());
  return order;
}

// Null unless what is taken of each of the source's axes is evenly spaced.
Value* Rearrangement::SlicedAlongOwnAxes(Builder& b) const {
  if (source_->rank() > kMostGpuAxes || std::ranges::count(pieces_, kSeveralAxes, &Piece::axis) > 0)
    return nullptr;
  std::vector<AxisSlice> slices;
  for (const Piece& piece : pieces_) {
    if (piece.IsWhole()) continue;
    const Dim& size = source_->dim(piece.axis);
    if (!size.is_static() || (!slices.empty() && slices.back().axis == piece.axis)) return nullptr;
    int64_t outer = 1;
    for (const Piece* each = pieces_.data(); each != &piece; ++each)
      outer *= each->axis == piece.axis ? each->size.value() : 1;
    const int64_t inner = size.value() / outer / piece.size.value();
    const int64_t last = piece.first + (piece.count.value() - 1) * piece.step;
    if (outer == 1 && (inner == 1 || piece.step == 1)) {
      slices.push_back({piece.axis, piece.first * inner, (last + 1) * inner, piece.step});
    } else if (inner == 1 && piece.count.Is(1)) {
      slices.push_back({piece.axis, piece.first, size.value(), piece.size.value()});
    } else {
      return nullptr;
    }
  }
  return SlicedBy(b, source_, slices);
}

Value* Rearrangement::SlicedPieceByPiece(Builder& b) const {
  Value* x = source_;
  Dim outer = 1;
  for (size_t i = 0; i < pieces_.size(); outer = outer * pieces_[i++].count) {
    const Piece& piece = pieces_[i];
    if (piece.IsWhole()) continue;
    Dim inner = 1;
    for (size_t later = i + 1; later < pieces_.size(); ++later) inner = inner * pieces_[later].size;
    x = InShape(b, x, {1, outer, piece.size, inner});
    if (x == nullptr) return nullptr;
    const int64_t last = piece.first + (piece.count.value() - 1) * piece.step;
    x = SlicedBy(b, x, {{2, piece.first, last + 1, piece.step}});
  }
  return x;
}

// The Transpose that gives `result` with no Reshape after it, if there is one.
std::optional<AxisOrder> Rearrangement::OrderOfAxes(const Dims& result) const {
  Rearrangement grouped = *this;
  const auto runs = std::ssize(result) <= kMostGpuAxes ? grouped.Group(result) : std::nullopt;
  if (!runs) return std::nullopt;
  Ints moving;
  Ints pieces;
  for (int64_t axis = 0; axis < std::ssize(result); ++axis) {
    if (!(*runs)[axis].empty()) moving.push_back(axis);
  }
  Ints sorted = moving;
  std::ranges::sort(sorted, {}, [&](int64_t axis) { return (*runs)[axis].front(); });
  Ints back = Iota(0, std::ssize(result));
  for (size_t i = 0; i < moving.size(); ++i) {
    back[moving[i]] = sorted[i];
    pieces.insert(pieces.end(), (*runs)[sorted[i]].begin(), (*runs)[sorted[i]].end());
  }
  if (!std::ranges::is_sorted(pieces)) return std::nullopt;
  return AxisOrder{Pick(result, back), Inverse(back)};
}

Value* Rearrangement::Build(Builder& b, const Dims& result) const {
  std::optional<std::vector<AxisOrder>> steps = Order().InSteps();
  if (!steps) return nullptr;
  std::ranges::transform(*steps, steps->begin(), WithFourAxes);
  if (const auto direct = steps->empty() ? std::nullopt : OrderOfAxes(result)) steps = {*direct};
  Value* x = TakesAll() ? source_ : SlicedAlongOwnAxes(b);
  if (x == nullptr) x = SlicedPieceByPiece(b);
  for (const AxisOrder& step : *steps) {
    x = InShape(b, x, step.dims);
    if (x != nullptr) x = b.Transpose(x, step.perm);
  }
  return InShape(b, x, result);
}

bool IsMove(const Node* node) {
  // Shape vectors are left to the rules that follow their elements.
  return node != nullptr && (MovesElements(node->op) || node->op == "Slice") &&
         IsPlainTensor(node->input(0)) && IsPlainTensor(node->output()) &&
         !(node->input(0)->elements && node->input(0)->rank() <= 1);
}

MoveChain::MoveChain(const Node& last) : whole(last.input(0)) {
  constexpr size_t kLongest = 16;
  std::vector<const Node*> above = {&last};
  while (above.size() < kLongest) {
    const Value* x = above.back()->input(0);
    if (!IsMove(x->producer()) || !CanRepeatMovesAbove(x)) break;
    above.push_back(x->producer());
  }
  for (moves.assign(above.rbegin(), above.rend()); !moves.empty(); moves.erase(moves.begin())) {
    whole = Rearrangement(moves.front()->input(0));
    if (std::ranges::all_of(moves, [&](const Node* move) { return whole.Add(*move); })) break;
  }
}

}  // namespace tf2onnx
