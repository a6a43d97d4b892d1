#include "optimizer/fusion/row_means.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "ir/match.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/tensor_movement.h"

namespace tf2onnx {
namespace {

// In a shorter row, all numbers may be close to each other by chance.
constexpr int64_t kShortestRow = 8;

// Allows up to four standard deviations, at which mean(x^2) - mean(x)^2 loses about one digit.
bool HasSmallMean(std::span<const float> row) {
  const auto count = static_cast<float>(row.size());
  const float mean = std::reduce(row.begin(), row.end()) / count;
  const float squares = std::transform_reduce(row.begin(), row.end(), row.begin(), 0.F) / count;
  return mean * mean <= 16 * (squares - mean * mean);
}

// Also checks the sum of the rows: a MatMul gives a multiple of it if all its inputs are alike.
bool RowsHaveSmallMeans(const Tensor& tensor) {
  if (tensor.rank() == 0 || tensor.shape().back() < kShortestRow) return false;
  if (const Tensor* repeated = tensor.splat_element()) return repeated->ToDoubles()[0] == 0;
  if (tensor.dtype() != DType::kFloat32) return false;
  std::vector<float> row(tensor.shape().back());
  std::vector<float> sum(row.size());
  size_t filled = 0;
  bool are_small = true;
  tensor.ReadInPieces([&](std::string_view piece) {
    while (are_small && !piece.empty()) {
      const size_t taken = piece.copy(reinterpret_cast<char*>(row.data()) + filled,
                                      row.size() * sizeof(float) - filled);
      piece.remove_prefix(taken);
      filled = (filled + taken) % (row.size() * sizeof(float));
      if (filled != 0) return;
      are_small = HasSmallMean(row);
      std::ranges::transform(sum, row, sum.begin(), std::plus());
    }
  });
  return are_small && HasSmallMean(sum);
}

bool KeepsRows(const Node& node) {
  const Value* x = node.input(0);
  if (!x->has_rank() || x->rank() == 0 || !x->dim(-1).SameAs(node.output()->dim(-1))) return false;
  if (node.op == "Transpose") return node.attributes.Get<Ints>("perm").back() == x->rank() - 1;
  if (node.op == "Gather") {
    const auto axis = node.attributes.GetOr<int64_t>("axis", 0);
    return axis != -1 && axis != x->rank() - 1;
  }
  return IsReshaping(node.op) || IsOneOf(node.op, {"Cast", "Expand", "Slice", "Tile"});
}

// The Conv with constant weights and no groups whose channels this Transpose moves last, or null.
const Node* ChannelsLastConv(const Node& node) {
  if (node.op != "Transpose" || node.attributes.Get<Ints>("perm").back() != 1) return nullptr;
  const Node* conv = MadeBy(node.input(0), "Conv");
  const Tensor* kernel = conv != nullptr ? conv->input(1)->constant() : nullptr;
  return kernel != nullptr && kernel->size() > 0 && !conv->attributes.Has("group") ? conv : nullptr;
}

}  // namespace

bool RowMeans::AreSmall(const Value* x, int depth) {
  constexpr int kDeepest = 24;
  if (const auto found = known_.find(x); found != known_.end()) return found->second;
  if (depth > kDeepest || x->producer() == nullptr || !x->has_rank() || x->rank() == 0)
    return false;
  const bool are_small = x->constant() != nullptr ? RowsHaveSmallMeans(*x->constant())
                                                  : FollowFrom(*x->producer(), depth);
  return known_[x] = are_small;
}

bool RowMeans::FollowFrom(const Node& node, int depth) {
  const auto are_small = [&](const Value* x) { return AreSmall(x, depth + 1); };
  if (node.output_count() != 1 || node.optional_input(0) == nullptr) return false;
  if (node.op == "MatMul") {
    return node.input(1)->constant() != nullptr && node.input(1)->rank() == 2 &&
           are_small(node.input(1));
  }
  if (const Node* conv = ChannelsLastConv(node)) {
    const Tensor& kernel = *conv->input(1)->constant();
    const int64_t channels = kernel.shape()[0];
    const Tensor rows = Transposed(kernel.Reshaped({channels, kernel.size() / channels}), {1, 0});
    return RowsHaveSmallMeans(rows) &&
           (conv->optional_input(2) == nullptr || are_small(conv->input(2)));
  }
  if (node.op == "LayerNormalization") {
    return node.attributes.Get<int64_t>("axis") == -1 &&
           node.output()->dim(-1).value() >= kShortestRow &&
           (node.optional_input(2) == nullptr || are_small(node.input(2)));
  }
  if (IsOneOf(node.op, {"Add", "Sub", "Concat"}))
    return std::ranges::all_of(node.inputs(), are_small);
  if (node.op == "Mul") {
    const std::optional<ConstantOperand> scaled = MatchConstantOperand(node);
    return scaled && ConstantScalar(scaled->constant) && are_small(scaled->variable);
  }
  return KeepsRows(node) && are_small(node.input(0));
}

}  // namespace tf2onnx
