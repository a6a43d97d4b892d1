// Feature crosses: in each row of a batch, every combination of one value from each feature.
#include <algorithm>

#include "base/limits.h"
#include "handlers/registry.h"
#include "handlers/tensorflow/common/scattered_writes.h"
#include "handlers/tensorflow/hashing/string_hashes.h"
#include "handlers/tensorflow/text/strings.h"
#include "handlers/tensorflow/text/text_rows.h"
#include "ir/match.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

struct CrossedFeature {
  // Of all rows, in one vector.
  Value* values;
  // How many rows there are, as a vector of one.
  Value* batch;
  // For a dense feature, the length of all rows, as a vector of one. Otherwise null.
  Value* width = nullptr;
  // For any other, where each row starts, and then where the last ends.
  Value* splits = nullptr;
};
using CrossedFeatures = std::vector<CrossedFeature>;

Value* FeatureValues(NodeContext& node, int64_t input, int64_t rank) {
  Value* values = node.input_of_rank(input, rank);
  if (values->dtype() != DType::kString && values->dtype() != DType::kInt64)
    FailInvalid("it takes int64 and strings, not ", ToString(values->type));
  return values;
}

CrossedFeature DenseFeature(NodeContext& node, int64_t input) {
  Builder& b = node.builder();
  Value* matrix = FeatureValues(node, input, 2);
  Value* values = matrix->dim(1).Is(1) ? b.Squeeze(matrix, {1}) : AsVector(b, matrix);
  return {values, RowCount(b, matrix), b.Sizes(matrix, {1})};
}

// The indices, the values and the shape are `stride` inputs apart.
CrossedFeature SparseFeature(NodeContext& node, int64_t input, int64_t stride) {
  Builder& b = node.builder();
  Value* rows = b.Slice(node.input_of_rank(input, 2), 1, 0, 1);
  Value* batch = b.Gather(node.input_of_rank(input + 2 * stride, 1), b.Vector({0}));
  Value* counts = Tally(node, batch, b.RefineAxis(rows, 1, 1));
  return {FeatureValues(node, input + stride, 1), batch, nullptr, SplitsOf(b, counts)};
}

CrossedFeature RaggedFeature(NodeContext& node, int64_t input, int64_t stride) {
  Builder& b = node.builder();
  Value* splits = b.Int64(node.input_of_rank(input + stride, 1));
  return {FeatureValues(node, input, 1), b.Sub(RowCount(b, splits), 1), nullptr, splits};
}

// The crosses in their order, in which the last feature changes fastest.
class CrossLayout {
 public:
  CrossLayout(Builder& b, const CrossedFeatures& features) : b_(b) {
    if (features.empty()) FailInvalid("it has no features");
    if (std::ssize(features) > kMostUnrolledSteps)
      FailUnsupported("it has more than ", kMostUnrolledSteps, " features");
    batch_ = features[0].batch;
    Value* counts = b.Vector({1});
    for (const CrossedFeature& feature : features) counts = b.Mul(counts, CountsOf(feature));
    if (std::ranges::count(features, nullptr, &CrossedFeature::splits) == std::ssize(features)) {
      LayOutEvenly(counts);
    } else {
      splits_ = SplitsOf(b, counts);
      positions_ = PositionsWithin(b, splits_);
      widest_ = CountToHold(b, positions_.places);
    }
    picks_.resize(features.size());
    if (!is_one_to_one_) FindPicks(features);
  }

  // `values` has an element for each value of that feature. The result has one for each cross.
  Value* Picked(size_t feature, Value* values) const {
    return is_one_to_one_ ? values : b_.Gather(values, picks_[feature]);
  }

  Value* splits() const { return splits_; }

  Values AsSparse(Value* crosses) const {
    Value* coordinates = AsCoordinates(b_, {positions_.rows, positions_.places});
    return {coordinates, crosses, b_.Concat({batch_, widest_})};
  }

 private:
  Value* CountsOf(const CrossedFeature& feature) const {
    return feature.splits == nullptr ? feature.width : PieceCounts(b_, feature.splits);
  }

  void LayOutEvenly(Value* count) {
    is_one_to_one_ = ConstantScalar(count) == 1;
    Value* numbers = b_.Iota(b_.Mul(batch_, count));
    // ONNX Runtime rejects a divisor of 0 even where there is nothing to divide.
    Value* rows = b_.Div(numbers, b_.Max(count, 1));
    positions_ = {rows, b_.Sub(numbers, b_.Mul(rows, count))};
    splits_ = b_.Mul(b_.Iota(b_.Add(batch_, 1)), count);
    widest_ = b_.Mul(b_.Min(batch_, 1), count);
  }

  // A cross's place in its row is a number whose digits are the places of its values.
  void FindPicks(const CrossedFeatures& features) {
    Value* rest = positions_.places;
    for (size_t i = features.size(); i-- > 0;) {
      const CrossedFeature& feature = features[i];
      const bool is_dense = feature.splits == nullptr;
      Value* base =
          is_dense ? b_.Max(feature.width, 1) : b_.Gather(CountsOf(feature), positions_.rows);
      Value* starts =
          is_dense ? b_.Mul(positions_.rows, base) : b_.Gather(feature.splits, positions_.rows);
      picks_[i] = b_.Add(starts, b_.Binary("Mod", rest, base));
      rest = b_.Div(rest, base);
    }
  }

  Builder& b_;
  Value* batch_ = nullptr;
  Value* splits_ = nullptr;
  Value* widest_ = nullptr;
  RaggedPositions positions_ = {};
  // Each row has one value of each feature.
  bool is_one_to_one_ = false;
  Values picks_;
};

Value* JoinedCrosses(Builder& b, const CrossedFeatures& features, const CrossLayout& layout,
                     Value* separator) {
  Value* text = nullptr;
  for (size_t i = 0; i < features.size(); ++i) {
    Value* part = layout.Picked(i, b.Cast(features[i].values, DType::kString));
    text = i == 0 ? part : Joined(b, Joined(b, text, separator), part);
  }
  return text;
}

// The features hold their hashes. Without a `key`, the first feature takes its place.
Value* HashedCrosses(const NodeContext& node, const CrossedFeatures& features,
                     const CrossLayout& layout, std::optional<Word> key, Value* buckets) {
  Builder& b = node.builder();
  for (size_t i = 0; i < features.size(); ++i) {
    const Word feature(node, layout.Picked(i, features[i].values));
    key = key ? CrossedWith(*key, feature) : feature;
  }
  Value* divisor = b.Cast(b.Where(b.Less(0, buckets), buckets, INT64_MAX), DType::kUInt64);
  return b.Int64(b.Binary("Mod", b.Squeeze(key->In(b), {0}), divisor));
}

// For SparseCross and RaggedCross, which have the same attributes.
Value* CrossesByAttributes(const NodeContext& node, CrossedFeatures features,
                           const CrossLayout& layout) {
  Builder& b = node.builder();
  if (!node.attr<bool>("hashed_output")) return JoinedCrosses(b, features, layout, Text(b, "_X_"));
  for (CrossedFeature& feature : features) {
    if (feature.values->dtype() == DType::kString)
      feature.values = StringHashes(node, feature.values, {});
  }
  return HashedCrosses(node, features, layout, Word(node.attr<int64_t>("hash_key")),
                       b.Scalar(DType::kInt64, node.attr<int64_t>("num_buckets")));
}

// The sparse features come first. `settings` inputs follow the dense ones.
CrossedFeatures SparseThenDense(NodeContext& node, int64_t settings) {
  const int64_t end = node.input_count() - settings;
  const int64_t sparse = node.attr<int64_t>("N");
  if (end < 0 || sparse < 0 || sparse > end / 3) FailInvalid("its N does not fit its inputs");
  CrossedFeatures features;
  for (int64_t i = 0; i < sparse; ++i) features.push_back(SparseFeature(node, i, sparse));
  for (int64_t i = 3 * sparse; i < end; ++i) features.push_back(DenseFeature(node, i));
  return features;
}

Values SparseCross(NodeContext& node) {
  const CrossedFeatures features = SparseThenDense(node, 0);
  const CrossLayout layout(node.builder(), features);
  return layout.AsSparse(CrossesByAttributes(node, features, layout));
}

Values SparseCrossV2(NodeContext& node) {
  const CrossedFeatures features = SparseThenDense(node, 1);
  const CrossLayout layout(node.builder(), features);
  Value* separator = node.scalar_input(node.input_count() - 1);
  return layout.AsSparse(JoinedCrosses(node.builder(), features, layout, separator));
}

Values SparseCrossHashed(NodeContext& node) {
  Builder& b = node.builder();
  CrossedFeatures features = SparseThenDense(node, 3);
  const CrossLayout layout(b, features);
  const int64_t settings = node.input_count() - 3;
  const bool is_strong = node.ConstantInt(settings + 1, "strong_hash") != 0;
  const HashFunction function =
      is_strong ? KeyedHash(node.ConstantInts(settings + 2, "salt")) : HashFunction();
  for (CrossedFeature& feature : features) {
    if (feature.values->dtype() == DType::kString) {
      feature.values = StringHashes(node, feature.values, function);
    } else if (feature.splits != nullptr) {
      // TensorFlow hashes only the lower half of each int64.
      feature.values = MemoryHashes(node, b.Unsqueeze(feature.values, {1}), 4, function);
    } else if (is_strong) {
      FailUnsupported(
          "with strong_hash, TensorFlow takes a dense integer for a memory address; "
          "give the feature as a sparse tensor");
    }
  }
  return layout.AsSparse(
      HashedCrosses(node, features, layout, std::nullopt, node.scalar_input(settings)));
}

Values RaggedCross(NodeContext& node) {
  const auto& order = node.attr<std::string>("input_order");
  const int64_t ragged = std::ranges::count(order, 'R');
  const int64_t sparse = std::ranges::count(order, 'S');
  const int64_t dense = std::ranges::count(order, 'D');
  if (ragged + sparse + dense != std::ssize(order) ||
      2 * ragged + 3 * sparse + dense != node.input_count()) {
    FailInvalid("its input_order does not fit its inputs");
  }
  CrossedFeatures features;
  int64_t next_ragged = 0;
  int64_t next_sparse = 2 * ragged;
  int64_t next_dense = 2 * ragged + 3 * sparse;
  for (const char kind : order) {
    features.push_back(kind == 'R'   ? RaggedFeature(node, next_ragged++, ragged)
                       : kind == 'S' ? SparseFeature(node, next_sparse++, sparse)
                                     : DenseFeature(node, next_dense++));
  }
  const CrossLayout layout(node.builder(), features);
  return {CrossesByAttributes(node, features, layout),
          node.builder().Cast(layout.splits(), node.output_dtype(1))};
}

}  // namespace

void RegisterCrosses(Registry& registry) {
  registry.Add("RaggedCross", RaggedCross);
  registry.Add("SparseCross", SparseCross);
  registry.Add("SparseCrossHashed", SparseCrossHashed);
  registry.Add("SparseCrossV2", SparseCrossV2);
  registry.Limit({"RaggedCross", "SparseCross", "SparseCrossHashed", "SparseCrossV2"},
                 "sparse features must be in the order of their rows");
  registry.Limit({"RaggedCross", "SparseCross", "SparseCrossHashed"},
                 "hashing strings has the limits of StringToHashBucketFast");
  registry.Limit("SparseCrossHashed",
                 "a constant strong_hash; with it, a constant salt and no dense integers");
}

}  // namespace tf2onnx
