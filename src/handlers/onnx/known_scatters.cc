#include "handlers/onnx/known_scatters.h"

#include <algorithm>
#include <map>

#include "absl/container/flat_hash_set.h"
#include "base/limits.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

// The most entries of a table of indices that is not about as large in the source.
constexpr int64_t kLongestPlaceTable = 1 << 16;

// The positions along each of the first axes, of which a scatter addresses every combination in
// order. An empty list stands for the whole axis.
using PlaceGrid = std::vector<Ints>;

// The op that joins an element and its update, or "" for an assignment. Nothing for other names.
std::optional<std::string> JoiningOp(const std::string& reduction, DType dtype) {
  static const std::map<std::string, std::string> ops = {
      {"add", "Add"}, {"max", "Max"}, {"min", "Min"}, {"mul", "Mul"}};
  if (!IsNumberOrBool(dtype)) return std::nullopt;
  if (reduction == "none") return "";
  if (dtype == DType::kBool || !ops.contains(reduction)) return std::nullopt;
  return ops.at(reduction);
}

std::optional<PlaceGrid> GridOfConstant(const Tensor& indices) {
  const int64_t length = indices.shape().back();
  const Ints numbers = indices.ToInts();
  PlaceGrid grid(length);
  Dim count = 1;
  for (int64_t axis = 0; axis < length; ++axis) {
    absl::flat_hash_set<int64_t> seen;
    for (int64_t i = axis; i < std::ssize(numbers); i += length) {
      if (seen.insert(numbers[i]).second) grid[axis].push_back(numbers[i]);
    }
    count = count * std::ssize(grid[axis]);
  }
  if (count.Is(0) || !count.Is(indices.size() / length)) return std::nullopt;
  for (int64_t point = 0; point < count.value(); ++point) {
    int64_t rest = point;
    for (int64_t axis = length - 1; axis >= 0; rest /= std::ssize(grid[axis--])) {
      if (numbers[point * length + axis] != grid[axis][rest % std::ssize(grid[axis])])
        return std::nullopt;
    }
  }
  return grid;
}

// What a vector holds, after any reshaping: constants, or all positions up to `size`.
std::optional<Ints> PlacesIn(const Value* x, const Dim& size) {
  if (x->constant() != nullptr)
    return x->constant()->size() > 0 ? std::optional(x->constant()->ToInts()) : std::nullopt;
  while (x->producer() != nullptr && IsReshaping(x->producer()->op)) x = x->producer()->input(0);
  const Node* range = MadeBy(x, "Range");
  const auto limit = range != nullptr ? ElementsOf(range->input(1)) : std::nullopt;
  const bool is_whole = limit && limit->at(0).SameAs(size) &&
                        ConstantScalar(range->input(0)) == 0 &&
                        ConstantScalar(range->input(2)) == 1;
  return is_whole ? std::optional(Ints{}) : std::nullopt;
}

// PyTorch expands a vector for each axis to the whole grid, and joins these. That is not folded if
// it is large, or has a free size.
std::optional<PlaceGrid> GridOfExpandedVectors(const Value* x, const Value* indices) {
  const Node* concat = MadeBy(indices, "Concat");
  const int64_t grid_rank = indices->rank() - 1;
  if (concat == nullptr || !indices->dim(-1).Is(std::ssize(concat->inputs())) ||
      concat->attributes.Get<int64_t>("axis") != grid_rank)
    return std::nullopt;
  PlaceGrid grid;
  Ints covered;
  for (const Value* part : concat->inputs()) {
    const Node* added = MadeBy(part, "Unsqueeze");
    const Node* expand = added != nullptr ? MadeBy(added->input(0), "Expand") : nullptr;
    if (expand == nullptr || ConstantInts(added->input(1)) != Ints{grid_rank} ||
        !expand->input(0)->has_rank())
      return std::nullopt;
    const Value* vector = expand->input(0);
    Ints varying = Iota(0, vector->rank());
    std::erase_if(varying, [&](int64_t axis) { return vector->dim(axis).Is(1); });
    const std::optional<Ints> places = PlacesIn(vector, x->dim(std::ssize(grid)));
    if (!places || varying.size() > 1) return std::nullopt;
    if (!varying.empty()) covered.push_back(varying[0] + grid_rank - vector->rank());
    grid.push_back(*places);
  }
  for (int64_t axis = 0; axis < grid_rank; ++axis) {
    if (!Contains(covered, axis) && !indices->dim(axis).Is(1)) return std::nullopt;
  }
  const bool is_in_order = covered == NormalizeAxes(covered, grid_rank);
  return is_in_order ? std::optional(grid) : std::nullopt;
}

bool IsRun(const Ints& places) {
  return places == Iota(places.front(), places.front() + std::ssize(places));
}

// Counts the places from the front. Fails if one is out of range or repeated.
bool SettlePlaces(Ints& places, const Dim& size) {
  if (places.empty()) return true;
  if (!size.is_static()) return false;
  for (int64_t& place : places) {
    if (place < -size.value() || place >= size.value()) return false;
    if (place < 0) place += size.value();
  }
  if (NormalizeAxes(places, size.value()).size() != places.size()) return false;
  if (!IsRun(places)) return size.value() <= kLongestPlaceTable;
  if (size.Is(std::ssize(places))) places.clear();
  return true;
}

Value* AssignedFromAxis(Builder& b, Value* x, const PlaceGrid& grid, int64_t axis, Value* updates,
                        const std::string& op) {
  if (axis == std::ssize(grid)) {
    updates = b.Refine(b.Reshape(updates, b.ShapeOf(x)), x->dims());
    return op.empty() ? updates : b.Binary(op, x, updates);
  }
  const auto assigned = [&](Value* part) {
    return AssignedFromAxis(b, part, grid, axis + 1, updates, op);
  };
  const Ints& places = grid[axis];
  if (places.empty()) return assigned(x);
  const int64_t size = x->dim(axis).value();
  if (IsRun(places)) {
    const int64_t end = places.back() + 1;
    return b.Concat({b.Slice(x, axis, 0, places.front()),
                     assigned(b.Slice(x, axis, places.front(), end)), b.Slice(x, axis, end, size)},
                    axis);
  }
  Ints sources = Iota(0, size);
  for (int64_t i = 0; i < std::ssize(places); ++i) sources[places[i]] = size + i;
  Value* both = b.Concat({x, assigned(b.Gather(x, b.Vector(places), axis))}, axis);
  return b.Gather(both, b.Vector(sources), axis);
}

}  // namespace

Value* AssignedToSlice(Builder& b, Value* x, Value* indices, Value* updates,
                       const std::string& reduction) {
  const std::optional<std::string> op = JoiningOp(reduction, x->dtype());
  if (!op || indices->rank() < 1 || !indices->dim(-1).is_static()) return nullptr;
  const int64_t length = indices->dim(-1).value();
  if (length < 1 || length > x->rank()) return nullptr;
  Dims expected = Pick(indices->dims(), Iota(0, indices->rank() - 1));
  expected.insert(expected.end(), x->dims().begin() + length, x->dims().end());
  if (!Compatible(updates->dims(), expected)) return nullptr;
  std::optional<PlaceGrid> grid = indices->constant() != nullptr
                                      ? GridOfConstant(*indices->constant())
                                      : GridOfExpandedVectors(x, indices);
  for (int64_t axis = 0; axis < length; ++axis) {
    if (!grid || !SettlePlaces((*grid)[axis], x->dim(axis))) return nullptr;
  }
  return AssignedFromAxis(b, x, *grid, 0, updates, *op);
}

Value* ScatteredToKnownRows(Builder& b, Value* rows, const Value* places, Value* updates,
                            const std::string& reduction) {
  constexpr size_t kMostUpdatesOfRow = 32;
  const std::optional<std::string> op = JoiningOp(reduction, rows->dtype());
  if (!op || places->constant() == nullptr || !rows->dim(0).is_static()) return nullptr;
  const int64_t count = rows->dim(0).value();
  const Ints targets = places->constant()->ToInts();
  const auto is_row = [&](int64_t row) { return row >= 0 && row < count; };
  if (count > std::max(kLongestPlaceTable, 2 * std::ssize(targets)) ||
      !updates->dim(0).Is(std::ssize(targets)) || !std::ranges::all_of(targets, is_row))
    return nullptr;
  if (op->empty()) {
    Ints sources = Iota(0, count);
    for (int64_t i = 0; i < std::ssize(targets); ++i) sources[targets[i]] = count + i;
    return b.Gather(b.Concat({rows, updates}), b.Vector(sources));
  }
  if (rows->constant() == nullptr || updates->constant() == nullptr ||
      rows->constant()->size() > kFoldingBudget)
    return nullptr;
  // Round i applies the i-th update of each row. A row that has none is -1.
  std::vector<Ints> rounds;
  std::vector<size_t> applied(count);
  for (int64_t i = 0; i < std::ssize(targets); ++i) {
    const size_t round = applied[targets[i]]++;
    if (round == kMostUpdatesOfRow) return nullptr;
    if (round == rounds.size()) rounds.emplace_back(count, -1);
    rounds[round][targets[i]] = i;
  }
  for (const Ints& round : rounds) {
    Value* sources = b.Vector(round);
    Value* joined = b.Binary(*op, rows, b.Gather(updates, b.Max(sources, 0)));
    rows = b.Where(Along(b, b.Less(sources, 0), 0, rows->rank()), rows, joined);
  }
  return rows;
}

}  // namespace tf2onnx
