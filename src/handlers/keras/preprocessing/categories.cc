// CategoryEncoding and Discretization.
#include "handlers/keras/preprocessing/categories.h"

#include <cmath>

#include "base/limits.h"
#include "handlers/keras/preprocessing/parts.h"

namespace tf2onnx {
namespace {

// It adds an axis of `depth`.
Value* CategoryHits(Builder& b, Value* ids, int64_t depth) {
  return b.Equal(b.Unsqueeze(ids, {ids->rank()}), b.Iota(b.Vector({depth})));
}

Value* CategoryCounts(LayerCall& call, Value* ids, const CategoryVectors& how) {
  Builder& b = call.builder();
  const DType dtype = how.dtype == DType::kFloat64 ? how.dtype : DType::kFloat32;
  Value* weights = how.weights != nullptr ? b.Cast(how.weights, dtype) : nullptr;
  // Comparing takes fewer nodes than scattering, but memory for each pair of element and category.
  constexpr int64_t kMostToCompare = 64;
  if (how.depth > kMostToCompare && ids->rank() <= 2) {
    if (weights == nullptr) weights = b.Constant(Tensor::FromDoubles(dtype, {0}, {}));
    Value* counted = b.Where(b.Less(ids, 0), how.depth, ids);
    return call.Tf("DenseBincount", {counted, b.Scalar(DType::kInt64, how.depth), weights}, {},
                   dtype);
  }
  Value* hits = b.Cast(CategoryHits(b, ids, how.depth), dtype);
  if (weights != nullptr) hits = b.Mul(hits, b.Unsqueeze(weights, {weights->rank()}));
  const int64_t last = ids->rank() - 1;
  return b.Reduce("ReduceSum", hits, {how.counts_last_axis ? last : std::min<int64_t>(last, 1)},
                  false);
}

Value* CategoryEncodingLayer(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = NumbersAsGiven(call);
  CategoryVectors how;
  how.mode = OutputModeOf(call);
  if (how.mode == "int" || how.mode == "tf_idf")
    call.setting("output_mode").Reject("one_hot, multi_hot or count");
  how.depth = SizeSetting(call.setting("num_tokens"), INT32_MAX);
  how.dtype = call.is_keras3() ? call.policy().variable : call.policy().compute;
  how.drops_only_axis = !call.is_keras3();
  how.keeps_last_axis = call.is_keras3() && !call.version().IsAtLeast(3, 4);
  if (Value* weights = call.argument(1, "count_weights").optional_tensor()) {
    if (how.mode != "count" || !IsNumberOrBool(weights->dtype()) ||
        !Compatible(weights->type.shape, x->type.shape)) {
      FailUnsupported("its count_weights need the mode 'count', and the shape of its input");
    }
    how.weights = b.Cast(weights, call.policy().compute);
  }
  return AsCategoryVectors(call, call.is_keras3() ? x : call.Autocast(x), how);
}

// Keras 2 stores values and how often each occurred, and finds the quantiles again when it loads
// them.
std::vector<float> BoundariesOfSummary(LayerCall& call) {
  const Tensor* summary = call.stored_weight("summary", Dims{2, Dim()})->constant();
  if (summary == nullptr || !IsFloat(summary->dtype())) FailInvalid("its summary must hold floats");
  const std::vector<double> rows = summary->ToDoubles();
  const int64_t count = summary->shape()[1];
  const int64_t bins = SizeSetting(call.setting("num_bins"), kLongestIndexList);
  const double step = 1.0 / static_cast<double>(bins);
  if (static_cast<double>(count) * step < 1)
    return {rows.begin(), rows.begin() + std::max<int64_t>(count - 1, 0)};
  std::vector<float> shares(count);
  float total = 0;
  for (int64_t i = 0; i < count; ++i) shares[i] = total += static_cast<float>(rows[count + i]);
  for (float& share : shares) share /= total;
  if (!std::isnormal(total) || !std::ranges::is_sorted(shares))
    FailInvalid("its summary has impossible counts");
  // The count is that of NumPy's arange(0, 1, step), less one. Rounding can make it `bins`.
  std::vector<float> boundaries(static_cast<int64_t>(std::ceil(1 / step)) - 1);
  for (size_t i = 0; i < boundaries.size(); ++i) {
    const double share = step + static_cast<double>(i) * step;
    const int64_t next = std::ranges::upper_bound(shares, share) - shares.begin();
    double value = rows[std::max<int64_t>(next - 1, 0)];
    if (next > 0 && next < count) {
      const double before = shares[next - 1];
      value += (rows[next] - value) / (shares[next] - before) * (share - before);
    }
    boundaries[i] = static_cast<float>(value);
  }
  return boundaries;
}

std::vector<float> BinBoundaries(LayerCall& call) {
  call.Ignore({"epsilon", "num_bins"});
  if (call.has_weight("summary")) return BoundariesOfSummary(call);
  const Argument given = call.setting("bin_boundaries");
  const Tensor* numbers = given.is_none() ? nullptr : given.tensor(DType::kFloat32)->constant();
  if (numbers == nullptr || numbers->rank() != 1 || !IsNumberOrBool(numbers->dtype()))
    given.Reject("a list of numbers, as adapt() makes it");
  const std::vector<double> boundaries = numbers->ToDoubles();
  return {boundaries.begin(), boundaries.end()};
}

Value* DiscretizationLayer(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = NumbersAsGiven(call);
  if (!call.is_keras3()) x = call.Autocast(x);
  if (call.is_keras3() || x->dtype() != DType::kFloat64) x = b.Cast(x, DType::kFloat32);
  const std::vector<float> boundaries = BinBoundaries(call);
  Value* bins = call.Tf("Bucketize", {x}, {{"boundaries", boundaries}}, DType::kInt32);
  CategoryVectors how;
  how.mode = OutputModeOf(call);
  how.dtype = call.policy().compute;
  if (how.mode == "tf_idf") call.setting("output_mode").Reject("int, one_hot, multi_hot or count");
  if (how.mode == "int") {
    if (call.version().IsAtLeast(3, 12)) return bins;
    const bool is_honoured = call.is_keras3() ? IsNumberOrBool(how.dtype) : IsInteger(how.dtype);
    return b.Cast(bins, is_honoured ? how.dtype : DType::kInt64);
  }
  how.depth = std::ssize(boundaries) + 1;
  how.drops_only_axis = !call.is_keras3();
  how.keeps_last_axis = how.counts_last_axis = call.is_keras3() && !call.version().IsAtLeast(3, 4);
  return AsCategoryVectors(call, bins, how);
}

}  // namespace

std::string OutputModeOf(LayerCall& call) {
  // A sparse result has the same elements.
  call.Ignore({"sparse"});
  const Argument mode = call.setting("output_mode");
  if (mode.json() == "binary") return "multi_hot";
  if (mode.json() == "tf-idf") return "tf_idf";
  return mode.one_of({"int", "one_hot", "multi_hot", "count", "tf_idf"});
}

Value* AsCategoryVectors(LayerCall& call, Value* ids, const CategoryVectors& how) {
  Builder& b = call.builder();
  if (!IsNumberOrBool(how.dtype)) FailUnsupported("its dtype must be one of numbers");
  ids = b.Int64(ids->rank() == 0 ? b.Unsqueeze(ids, {0}) : ids);
  if (how.mode == "one_hot") {
    if (ids->dim(-1).Is(1) && !how.keeps_last_axis && (ids->rank() > 1 || how.drops_only_axis))
      ids = b.Squeeze(ids, {ids->rank() - 1});
    return b.Cast(CategoryHits(b, ids, how.depth), how.dtype);
  }
  Value* counts = CategoryCounts(call, ids, how);
  return b.Cast(how.mode == "multi_hot" ? b.Min(counts, 1) : counts, how.dtype);
}

void RegisterKerasCategories(Registry& registry) {
  AddLayer(registry, "CategoryEncoding", CategoryEncodingLayer);
  AddLayer(registry, "Discretization", DiscretizationLayer);
}

}  // namespace tf2onnx
