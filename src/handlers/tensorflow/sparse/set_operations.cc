// Operations on batches of sets. Each set lies along the last axis of a dense or sparse tensor.
#include "absl/strings/ascii.h"
#include "handlers/registry.h"
#include "handlers/tensorflow/sparse/sparse_tensors.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

struct SetMembers {
  // For each value, the offset of its set in the batch.
  Value* sets;
  Value* values;
  Value* batch_shape;
};

void RequireBatchOfSets(const Dim& rank) {
  if (rank.is_static() && rank.value() < 2)
    FailInvalid("it needs at least matrices, but is given a rank of ", rank.value());
}

SetMembers DenseMembers(NodeContext& node, int64_t input) {
  Builder& b = node.builder();
  Value* x = node.input(input);
  RequireBatchOfSets(x->rank());
  Value* values = AsVector(b, x);
  return {b.Div(RowNumbers(b, values), b.Max(b.Sizes(x, {x->rank() - 1}), 1)), values,
          b.Slice(b.ShapeOf(x), 0, 0, -1)};
}

SetMembers SparseMembers(NodeContext& node, int64_t first_input) {
  Builder& b = node.builder();
  const Sparse x = SparseInput(node, first_input);
  RequireBatchOfSets(x.shape->dim(0));
  Value* batch_shape = b.Slice(x.shape, 0, 0, -1);
  return {OffsetsOf(b, b.Slice(x.coordinates, 1, 0, -1), batch_shape), x.values, batch_shape};
}

// For each distinct member, where it first and last occurs; sorted by set and then by value.
struct Occurrences {
  Value* firsts;
  Value* lasts;
};

Occurrences DistinctMembers(Builder& b, Value* sets, Value* values) {
  Value* keys = values->dtype() == DType::kString
                    ? FindUnique(b, values, UniqueOrder::kRising).codes
                    : b.Int64(values);
  Value* members = AsCoordinates(b, {sets, keys});
  Value* order = LexicalOrder(b, members);
  const PointGroups groups = GroupsOfPoints(b, b.Gather(members, order));
  return {b.Gather(order, groups.starts), b.Gather(order, b.Sub(groups.ends, 1))};
}

Value* IsInResult(NodeContext& node, Value* is_in_left, Value* is_in_right) {
  Builder& b = node.builder();
  const std::string operation = absl::AsciiStrToLower(node.attr<std::string>("set_operation"));
  if (operation == "union") return b.Or(is_in_left, is_in_right);
  if (operation == "intersection") return b.And(is_in_left, is_in_right);
  if (operation == "a-b") return b.Not(is_in_right);
  if (operation == "b-a") return b.Not(is_in_left);
  FailInvalid("there is no set operation '", operation, "'");
}

Values SetOperation(NodeContext& node, const SetMembers& left, const SetMembers& right) {
  Builder& b = node.builder();
  Value* batch_shape = b.Refine(left.batch_shape, right.batch_shape->type.shape);
  Value* all_sets = b.Concat({left.sets, right.sets});
  Value* all_values = b.Concat({left.values, right.values});
  const Occurrences found = DistinctMembers(b, all_sets, all_values);
  Value* left_count = RowCount(b, left.values);
  Value* is_kept =
      IsInResult(node, b.Less(found.firsts, left_count), b.Not(b.Less(found.lasts, left_count)));
  Value* kept = b.Gather(found.firsts, TruePositions(b, is_kept));
  Value* sets = b.Gather(all_sets, kept);
  Value* places = RunsOf(b, sets).places;
  return {AsCoordinates(b, {CoordinatesOf(b, sets, batch_shape), places}),
          b.Gather(all_values, kept), b.Concat({batch_shape, CountToHold(b, places)})};
}

Value* SetSize(NodeContext& node) {
  Builder& b = node.builder();
  const SetMembers x = SparseMembers(node, 0);
  Value* sets = b.Gather(x.sets, DistinctMembers(b, x.sets, x.values).firsts);
  return b.Cast(Tally(node, x.batch_shape, CoordinatesOf(b, sets, x.batch_shape)), DType::kInt32);
}

}  // namespace

void RegisterSetOperations(Registry& registry) {
  registry.Add("DenseToDenseSetOperation", [](NodeContext& node) {
    node.input_of_rank(1, node.input(0)->rank());
    const SetMembers left = DenseMembers(node, 0);
    return SetOperation(node, left, DenseMembers(node, 1));
  });
  registry.Add("DenseToSparseSetOperation", [](NodeContext& node) {
    const SetMembers left = DenseMembers(node, 0);
    return SetOperation(node, left, SparseMembers(node, 1));
  });
  registry.Add("SparseToSparseSetOperation", [](NodeContext& node) {
    const SetMembers left = SparseMembers(node, 0);
    return SetOperation(node, left, SparseMembers(node, 3));
  });
  registry.Add("SetSize", SetSize);
}

}  // namespace tf2onnx
