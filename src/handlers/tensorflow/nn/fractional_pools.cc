// Pools whose windows have two neighbouring lengths, in a random order.
#include <vector>

#include "handlers/registry.h"
#include "handlers/tensorflow/nn/axis_windows.h"
#include "handlers/tensorflow/random/philox.h"
#include "handlers/tensorflow/random/random.h"
#include "ir/match.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx {
namespace {

// At least `count` random words. A deterministic op starts from its seeds on each run.
Value* PoolingWords(NodeContext& node, Value* count) {
  Builder& b = node.builder();
  if (!node.attr<bool>("deterministic")) {
    return b.Int64(b.Mul(UniformNoise(node, count, DType::kFloat64), kWordRange));
  }
  const auto words = [&](const Ints& numbers) {
    return b.Constant(Tensor::FromInts(DType::kUInt64, {std::ssize(numbers)}, numbers));
  };
  NodeContext seeded =
      node.With({node.input(0), words({node.attr<int64_t>("seed")}),
                 words({0, node.attr<int64_t>("seed2")}), b.Scalar(DType::kInt32, Philox::kId)},
                b);
  return Philox::FromKeyInputs(seeded).Stream(count);
}

// Evenly spaced borders, all moved by one random fraction of a window.
Value* ShiftedBorders(Builder& b, Value* size, Value* count, Value* words) {
  const auto real = [&](Value* x) { return b.Cast(x, DType::kFloat64); };
  Value* ratio = b.Div(real(size), real(count));
  Value* shortest = b.Div(size, count);
  Value* most =
      b.Min(b.Sub(b.Div(real(b.Add(shortest, 2)), ratio), 1),
            b.Sub(b.Div(real(b.Sub(b.Add(size, 1), shortest)), ratio), real(b.Sub(count, 1))));
  Value* shift = b.Mul(UnitFloats(b, b.Slice(words, 0, 0, 2), DType::kFloat64), most);
  Value* inner = b.Mul(ratio, b.Add(real(b.Add(b.Iota(b.Sub(count, 1)), 1)), shift));
  return b.Concat({b.Vector({0}), b.Sub(b.Int64(b.Op("Ceil", {inner})), 1), size});
}

// The longer windows start in front, and each in turn swaps with a random later one.
Value* ShuffledBorders(Builder& outer, Value* size, Value* count, Value* words) {
  Value* numbers = outer.Iota(count);
  const LoopBody swap = [&](Builder& b, Value* i, const Values& carried) {
    Value* other = b.Add(i, b.Binary("Mod", b.Gather(words, i), b.Sub(count, i)));
    Value* order =
        b.Where(b.Equal(numbers, i), other, b.Where(b.Equal(numbers, other), i, numbers));
    return LoopStep{.carried = {b.Gather(carried[0], order)}};
  };
  Value* is_longer = outer.Less(numbers, outer.Binary("Mod", size, count));
  Value* lengths = outer.Add(outer.Div(size, count), outer.Int64(is_longer));
  return SplitsOf(outer, BuildLoop(outer, {.trip_count = count, .carried = {lengths}}, swap)[0]);
}

Values FractionalPool(NodeContext& node) {
  Builder& b = node.builder();
  const auto& ratios = node.attr<std::vector<float>>("pooling_ratio");
  if (ratios.size() != 4 || ratios[0] != 1 || ratios[3] != 1 ||
      !(ratios[1] >= 1 && ratios[2] >= 1)) {
    FailInvalid("its pooling_ratio must be 1 for the batch and the channels, and else at least 1");
  }
  Value* x = node.input_of_rank(0, 4);
  const bool is_shifted = node.attr<bool>("pseudo_random");
  const bool averages = node.op() == "FractionalAvgPool";
  Value* words =
      PoolingWords(node, b.Add(b.Add(b.Sizes(x, {1}), b.Sizes(x, {2})), 2 * kWordsPerBlock));
  Values results = {x};
  Value* areas = b.Scalar(x->dtype(), 1);
  for (const int64_t axis : {1, 2}) {
    Value* size = b.Sizes(x, {axis});
    Value* count = b.Int64(b.Div(b.Cast(size, DType::kFloat32), ratios[axis]));
    if (ConstantScalar(count) == 0) FailInvalid("its pooling_ratio is above the size of its input");
    Value* borders = (is_shifted ? ShiftedBorders : ShuffledBorders)(b, size, count, words);
    Value* blocks =
        is_shifted ? b.Vector({1}) : b.Div(b.Add(count, kWordsPerBlock - 1), kWordsPerBlock);
    words = RowsBetween(b, words, b.Mul(blocks, kWordsPerBlock), b.Vector({kToTheEnd}));

    Value* starts = b.Unsqueeze(b.Slice(borders, 0, 0, -1), {1});
    Value* ends = b.Unsqueeze(b.Slice(borders, 0, 1, kToTheEnd), {1});
    if (node.attr<bool>("overlapping")) ends = b.Min(b.Add(ends, 1), size);
    Value* positions = b.Add(starts, b.Iota(b.Add(b.Div(size, count), 2)));
    if (averages) {
      results[0] = SumsAt(b, results[0], b.Where(b.Less(positions, ends), positions, -1), axis);
      areas =
          b.Mul(areas, Along(b, b.Cast(b.Squeeze(b.Sub(ends, starts), {1}), x->dtype()), axis, 4));
    } else {
      Value* patches = b.Gather(results[0], b.Min(positions, b.Sub(ends, 1)), axis);
      results[0] = node.LowerAs(Dialect::kTensorFlow, "Max", {patches, b.Vector({axis + 1})})[0];
    }
    results.push_back(borders);
  }
  if (averages) results[0] = b.Div(results[0], areas);
  return results;
}

}  // namespace

void RegisterFractionalPools(Registry& registry) {
  registry.Add({"FractionalAvgPool", "FractionalMaxPool"}, FractionalPool);
  registry.Limit({"FractionalAvgPool", "FractionalMaxPool"},
                 "without a seed, the windows match only in distribution");
}

}  // namespace tf2onnx
