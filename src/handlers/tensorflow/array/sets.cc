// Distinct elements, and those that another vector lacks.

#include "handlers/registry.h"
#include "ir/axes.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx {
namespace {

Value* Flat(Builder& b, Value* x) { return b.Reshape(x, Ints{-1}); }

// Maps a vector to integers that are equal where its elements are. Each NaN gets its own key, as in
// TensorFlow; ONNX Runtime's Unique would find it equal to anything.
Value* KeysOf(Builder& b, Value* x) {
  const auto codes = [&](Value* plain) {
    return FindUnique(b, plain, UniqueOrder::kFirstSeen).codes;
  };
  if (x->dtype() == DType::kString) return codes(x);
  if (!IsFloat(x->dtype())) return b.Int64(x);
  Value* is_nan = b.Op("IsNaN", {x});
  Value* keys = codes(b.Where(is_nan, 0, x));
  // TensorFlow hashes a float16 by its bits, so there -0 is not 0.
  if (x->dtype() == DType::kFloat16) keys = b.Add(b.Mul(keys, 2), b.Int64(HasSignBit(b, x)));
  return b.Where(is_nan, b.Sub(-1, RowNumbers(b, x)), keys);
}

// A matrix with one row of keys for each slice along the axis.
Value* KeysOfSlices(NodeContext& node, Value* x, int64_t axis) {
  Builder& b = node.builder();
  Ints to_front = Iota(0, x->rank());
  std::swap(to_front[0], to_front[axis]);
  Value* rows = b.Op("Flatten", {b.Transpose(x, to_front)});
  Value* width = b.Sizes(rows, {1});
  Value* offsets = b.Add(b.Mul(PerRow(b, RowNumbers(b, rows), rows), width), b.Iota(width));
  Value* keys = b.Gather(KeysOf(b, Flat(b, rows)), offsets);
  return node.target().Has(Quirk::kUniqueNeedsColumns) ? b.Pad(keys, b.Vector({0, 0, 0, 1})) : keys;
}

Values Unique(NodeContext& node) {
  Builder& b = node.builder();
  const bool has_axis = node.input_count() > 1 && !node.input_of_rank(1, 1)->dim(0).Is(0);
  Value* x = has_axis ? node.input(0) : node.input_of_rank(0, 1);
  const int64_t axis = x->rank() == 1 ? 0 : ResolveAxis(node.ConstantInt(1, "axis"), x);
  const UniqueElements found = FindUnique(
      b, x->rank() == 1 ? KeysOf(b, x) : KeysOfSlices(node, x, axis), UniqueOrder::kFirstSeen);
  Values results = {b.Gather(x, found.firsts, axis), b.Cast(found.codes, node.output_dtype(1))};
  if (node.output_count() > 2) results.push_back(b.Cast(found.counts, node.output_dtype(2)));
  return results;
}

// For each element of the vector `x`, whether the vector `set` has it.
Value* IsAmong(Builder& b, Value* x, Value* set) {
  const UniqueElements found =
      FindUnique(b, KeysOf(b, b.Concat({set, x})), UniqueOrder::kFirstSeen);
  Value* codes = RowsBetween(b, found.codes, RowCount(b, set), b.Vector({kToTheEnd}));
  return b.Less(b.Gather(found.firsts, codes), RowCount(b, set));
}

Values ListDiff(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input_of_rank(0, 1);
  Value* kept = TruePositions(b, b.Not(IsAmong(b, x, node.input_of_rank(1, 1))));
  return {b.Gather(x, kept), b.Cast(kept, node.output_dtype(1))};
}

}  // namespace

void RegisterSets(Registry& registry) {
  registry.Add({"Unique", "UniqueV2", "UniqueWithCounts", "UniqueWithCountsV2"}, Unique);
  registry.Limit({"UniqueV2", "UniqueWithCountsV2"}, "the axis must be constant");
  registry.Add("ListDiff", ListDiff);
}

}  // namespace tf2onnx
