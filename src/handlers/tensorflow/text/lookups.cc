#include "handlers/registry.h"
#include "ir/axes.h"
#include "onnx_ops/integer_bounds.h"
#include "tf_ops/op_roles.h"

namespace tf2onnx {
namespace {

// The index in `keys` of each queried key, or a negative number if it is missing.
Value* Positions(Builder& b, Value* keys, Value* query) {
  if (query->dtype() != DType::kString) query = b.Int64(query);
  // A reverse vocabulary has the keys 0, 1, 2 and so on, often too many to have been folded.
  if (LimitOfCount(keys) != nullptr)
    return b.Where(b.Less(query, b.Op("Size", {keys})), b.Max(query, -1), -1);
  const Tensor* known = keys->constant();
  if (known == nullptr) Fail(ErrorKind::kNotStatic, "the keys of its table must be constant");
  Attributes attributes = {{"values_int64s", Iota(0, known->size())}, {"default_int64", -1}};
  if (known->dtype() == DType::kString) {
    attributes.Set("keys_strings", known->strings());
  } else {
    attributes.Set("keys_int64s", known->ToInts());
  }
  return b.Op("LabelEncoder", {query}, attributes);
}

// Maps keys to indices and gathers the values by those, which works for values of any type and
// shape.
Value* Lookup(NodeContext& node) {
  Builder& b = node.builder();
  Value* keys = node.input_of_rank(0, 1);
  Value* values = node.input(1);
  Value* fallback = node.input(3);
  if (keys->dim(0).Is(0)) {
    return b.Expand(fallback,
                    b.Concat({b.ShapeOf(node.input(2)), b.Sizes(values, Iota(1, values->rank()))}));
  }
  Value* positions = Positions(b, keys, node.input(2));
  Value* is_missing = b.Less(positions, 0);
  Value* found = b.Gather(values, b.Add(positions, b.Int64(is_missing)));
  if (values->rank() > 1) is_missing = b.Unsqueeze(is_missing, {ResolveAxis(-1, is_missing, 1)});
  // A scalar default may be written as a vector of one.
  if (StaticSizes(fallback->type.shape) == Ints{1} && values->rank() == 1)
    fallback = b.Squeeze(fallback, {0});
  return b.Refine(b.Where(is_missing, fallback, found), found->type.shape);
}

}  // namespace

void RegisterLookups(Registry& registry) { registry.Add(kFrozenLookup, Lookup); }

}  // namespace tf2onnx
