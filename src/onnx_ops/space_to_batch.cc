#include "onnx_ops/space_to_batch.h"

#include <algorithm>

#include "ir/axes.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

void CheckArguments(Builder& builder, const Value* x, const Ints& block, Value* margins) {
  if (x->rank() <= std::ssize(block) || std::ranges::any_of(block, [](auto n) { return n < 1; })) {
    FailInvalid("the block shape ", ToString(block), " does not fit ", ToString(x->type));
  }
  builder.Refine(margins, Dims{std::ssize(block), 2});
}

Dims Margins(const Value* margins, size_t count) {
  return ElementsOf(margins).value_or(Dims(2 * count));
}

Value* Column(Builder& builder, Value* margins, int64_t column) {
  return builder.Gather(builder.Int64(margins), builder.Scalar(DType::kInt64, column), 1);
}

}  // namespace

Value* ToOnnxPads(Builder& builder, Value* paddings) {
  return builder.Reshape(builder.Transpose(builder.Int64(paddings), {1, 0}), Ints{-1});
}

Value* SpaceToBatch(Builder& builder, Value* x, const Ints& block, Value* paddings) {
  CheckArguments(builder, x, block, paddings);
  const Dims pads = Margins(paddings, block.size());
  Dims dims = x->dims();
  dims[0] = dims[0] * ElementCount(block);
  for (size_t i = 0; i < block.size(); ++i) {
    const Dim padded = dims[1 + i] + pads[2 * i] + pads[2 * i + 1];
    dims[1 + i] = padded.DividedExactlyBy(block[i]);
    if (padded.is_static() && !dims[1 + i].IsNonNegative()) {
      FailInvalid("the padded size ", padded.value(), " is not a multiple of ", block[i]);
    }
  }
  return builder.Raw("SpaceToBatch", {x, paddings}, {{"block", block}}, {{x->dtype(), dims}})
      ->output();
}

Value* ExpandSpaceToBatch(Builder& builder, const Node& node) {
  const Ints& block = node.attributes.Get<Ints>("block");
  const int64_t count = std::ssize(block);
  const int64_t rank = node.input(0)->rank();
  Value* all_paddings =
      builder.Pad(builder.Int64(node.input(1)), builder.Vector({1, 0, rank - count - 1, 0}));
  Value* x = builder.Pad(node.input(0), ToOnnxPads(builder, all_paddings));

  Value* batch = builder.Sizes(x, {0});
  Values split = {batch};
  Values joined = {builder.Mul(batch, ElementCount(block))};
  Ints within_block;
  Ints others = {0};
  for (int64_t i = 0; i < count; ++i) {
    joined.push_back(builder.Div(builder.Sizes(x, {1 + i}), block[i]));
    split.insert(split.end(), {joined.back(), builder.Vector({block[i]})});
    others.push_back(1 + 2 * i);
    within_block.push_back(2 + 2 * i);
  }
  split.push_back(builder.Sizes(x, Iota(1 + count, rank)));
  joined.push_back(split.back());
  Ints perm = within_block;
  perm.insert(perm.end(), others.begin(), others.end());
  for (const int64_t axis : Iota(1 + 2 * count, rank + count)) perm.push_back(axis);
  x = builder.Transpose(builder.Reshape(x, builder.Concat(split)), perm);
  return builder.Reshape(x, builder.Concat(joined));
}

Value* BatchToSpace(Builder& builder, Value* x, const Ints& block, Value* crops) {
  CheckArguments(builder, x, block, crops);
  const int64_t count = std::ssize(block);
  const int64_t rank = x->rank();
  Value* batch = builder.Div(builder.Sizes(x, {0}), ElementCount(block));
  Value* split = builder.Concat({builder.Vector(block), batch, builder.Sizes(x, Iota(1, rank))});
  Value* spatial = builder.Mul(builder.Sizes(x, Iota(1, 1 + count)), builder.Vector(block));
  Value* joined = builder.Concat({batch, spatial, builder.Sizes(x, Iota(1 + count, rank))});
  Ints perm = {count};
  for (int64_t i = 0; i < count; ++i) perm.insert(perm.end(), {count + 1 + i, i});
  for (const int64_t axis : Iota(1 + 2 * count, rank + count)) perm.push_back(axis);
  x = builder.Reshape(builder.Transpose(builder.Reshape(x, split), perm), joined);
  return builder.Slice(x, Column(builder, crops, 0),
                       builder.Sub(spatial, Column(builder, crops, 1)), Iota(1, 1 + count));
}

}  // namespace tf2onnx
