// Attention. Where all of a query's keys are masked, the result differs between the releases of
// Keras, and we follow the one that wrote the file.

#include "handlers/keras/activations.h"
#include "handlers/keras/dense.h"
#include "handlers/keras/families.h"
#include "handlers/keras/image_layout.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

// Either may be null.
Value* Both(Builder& b, Value* mask, Value* other) {
  return mask == nullptr ? other : other == nullptr ? mask : b.And(mask, other);
}

// As bools, with a new axis at this place from the end. Null stays null.
Value* SpreadMask(Builder& b, Value* mask, int64_t from_end) {
  if (mask == nullptr) return nullptr;
  return b.Unsqueeze(b.Cast(mask, DType::kBool), {NormalizeAxis(from_end, mask->rank() + 1)});
}

// [queries, keys]: how many places each query is after each key.
Value* Distances(Builder& b, Value* query_count, Value* key_count) {
  return b.Sub(b.Unsqueeze(b.Iota(query_count), {1}), b.Iota(key_count));
}

// The einsum equations of attention over some axes of [batch, ..., heads, depth].
struct AttentionEquations {
  AttentionEquations(const Ints& axes, int64_t rank) {
    std::string query;
    std::string key;
    std::string shared;
    std::string queries;
    std::string keys;
    for (const int64_t axis : Iota(0, rank)) {
      query += static_cast<char>('a' + axis);
      key += Contains(axes, axis) ? static_cast<char>('n' + axis) : query.back();
      if (!Contains(axes, axis) && axis != rank - 1) shared += query.back();
    }
    for (const int64_t axis : axes) {
      queries += query[axis];
      keys += key[axis];
    }
    const std::string scores = shared + queries + keys;
    score = absl::StrCat(query, ",", key, "->", scores);
    combine = absl::StrCat(scores, ",", key, "->", query);
  }

  static constexpr int64_t kMostAxes = 13;
  std::string score;
  std::string combine;
};

class HeadedAttention {
 public:
  explicit HeadedAttention(LayerCall& call)
      : call_(call),
        b_(call.builder()),
        query_(call.Autocast(call.argument(0, "query").tensor())),
        value_(call.Autocast(call.argument(1, "value").tensor())) {
    const Argument key = call.argument(2, "key");
    key_ = key.is_none() ? value_ : call.Autocast(key.tensor());
    if (query_->rank() < 2 || query_->rank() >= AttentionEquations::kMostAxes ||
        value_->rank() != query_->rank() || key_->rank() != query_->rank())
      FailInvalid("its query, value and key must have the same rank, from 2 to 12");
    call.Ignore({"flash_attention", "key_shape", "query_shape", "use_bias", "value_shape"});
  }

  Values Run() {
    const bool is_grouped = call_.op() == "GroupedQueryAttention";
    const int64_t heads = Count(is_grouped ? "num_query_heads" : "num_heads");
    const int64_t key_heads = is_grouped ? Count("num_key_value_heads") : heads;
    const int64_t key_depth = Count(is_grouped ? "head_dim" : "key_dim");
    const int64_t value_depth = call_.setting("value_dim").integer(key_depth);
    if (heads % key_heads != 0)
      call_.setting("num_key_value_heads").Reject("a divisor of the query's heads");
    const auto for_each_head = [&](const char* name, Value* x, int64_t depth) {
      return RepeatedAlong(b_, Projected(call_, name, x, 1, {key_heads, depth}), x->rank() - 1,
                           heads / key_heads);
    };
    Value* query = Projected(call_, "query", query_, 1, {heads, key_depth});
    const Ints axes = AttendedAxes();
    const AttentionEquations equations(axes, query->rank());
    Value* scores = call_.Tf(
        "Einsum", {b_.Mul(query, 1 / std::sqrt(key_depth)), for_each_head("key", key_, key_depth)},
        {{"equation", equations.score}});
    Value* weights = WeightsFrom(scores, std::ssize(axes));
    Value* y = call_.Tf("Einsum", {weights, for_each_head("value", value_, value_depth)},
                        {{"equation", equations.combine}});
    if (call_.setting("use_gate").flag())
      y = b_.Mul(y,
                 call_.Tf("Sigmoid", {Projected(call_, "gate", query_, 1, {heads, value_depth})}));
    const Ints sizes = call_.setting("output_shape").integers();
    y = Projected(call_, "output", y, 2, sizes.empty() ? Dims{query_->dim(-1)} : ToDims(sizes));
    return ReturnsScores() ? Values{y, weights} : Values{y};
  }

 private:
  int64_t Count(const char* key) {
    const int64_t count = call_.setting(key).integer();
    if (count < 1) call_.setting(key).Reject("1 or more");
    return count;
  }

  bool ReturnsScores() { return call_.argument(7, "return_attention_scores").flag(); }

  Ints AttendedAxes() {
    const Argument stated = call_.setting("attention_axes");
    if (stated.is_none()) return Iota(1, query_->rank() - 1);
    Ints axes = stated.integers();
    for (int64_t& axis : axes) axis = NormalizeAxis(axis, query_->rank());
    if (axes.size() != NormalizeAxes(axes, query_->rank()).size() ||
        Contains(axes, query_->rank() - 1))
      stated.Reject("different axes before the last");
    return axes;
  }

  // Null where all may be attended to.
  Value* Mask() {
    const auto given = [&](int64_t position, const char* name) {
      return call_.argument(position, name).optional_tensor();
    };
    Value* mask = SpreadMask(b_, given(3, "query_mask"), -1);
    mask = Both(b_, mask, SpreadMask(b_, given(4, "value_mask"), -2));
    mask = Both(b_, mask, SpreadMask(b_, given(5, "key_mask"), -2));
    const auto distances = [&] {
      return b_.Unsqueeze(Distances(b_, b_.Sizes(query_, {1}), b_.Sizes(value_, {1})), {0});
    };
    if (call_.argument(9, "use_causal_mask").flag())
      mask = Both(b_, mask, b_.Less(-1, distances()));
    if (const Argument window = call_.setting("sliding_window"); !window.is_none())
      mask = Both(b_, mask, b_.Less(b_.Op("Abs", {distances()}), window.integer()));
    Value* own = given(6, "attention_mask");
    // On its own, a mask of floats once weighted the penalty.
    if (own == nullptr || (mask == nullptr && !call_.version().IsAtLeast(3, 7)))
      return own != nullptr ? own : mask;
    return Both(b_, b_.Cast(own, DType::kBool), mask);
  }

  Value* WeightsFrom(Value* scores, int64_t attended) {
    const int64_t rank = scores->rank();
    const Ints over = Iota(rank - attended, rank);
    Value* mask = Mask();
    while (mask != nullptr && mask->rank() < rank)
      mask = b_.Unsqueeze(mask, {std::max<int64_t>(mask->rank() - 2 * attended, 0)});
    const bool is_robust = call_.setting("softmax_robust_masking").flag();
    const bool is_one_op = call_.version().IsAtLeast(3, 7) &&
                           call_.setting("dropout").number(0) == 0 && !ReturnsScores() &&
                           query_->rank() == 3;
    if (!is_one_op || mask == nullptr) return MaskedSoftmax(call_, scores, over, mask, is_robust);
    Value* kept = b_.Where(mask, InWorkingPrecision(b_, scores), kMaskedScore);
    return b_.Cast(SoftmaxOver(call_, "Softmax", kept, over), scores->dtype());
  }

  LayerCall& call_;
  Builder& b_;
  Value* query_;
  Value* value_;
  Value* key_;
};

Value* SingleHeadScores(LayerCall& call, Value* query, Value* key) {
  Builder& b = call.builder();
  call.Ignore({"use_scale"});
  const auto scaled = [&](Value* x, const Shape& shape) {
    return call.has_weight("scale") ? b.Mul(x, call.weight("scale", shape)) : x;
  };
  const bool is_additive = call.op() == "AdditiveAttention";
  if (!is_additive && call.setting("score_mode").one_of({"dot", "concat"}) == "dot")
    return scaled(call.Tf("BatchMatMulV2", {query, key}, {{"adj_y", true}}), Dims{});
  Value* pairs =
      b.Add(b.Unsqueeze(query, {query->rank() - 1}), b.Unsqueeze(key, {key->rank() - 2}));
  const auto summed = [&](Value* x) { return b.Reduce("ReduceSum", x, {x->rank() - 1}, false); };
  if (is_additive) return summed(scaled(b.Op("Tanh", {pairs}), Dims{query->dim(-1)}));
  return b.Mul(summed(b.Op("Tanh", {scaled(pairs, Dims{})})),
               call.weight("concat_score_weight", Dims{}));
}

Values SingleHeadAttention(LayerCall& call) {
  Builder& b = call.builder();
  const Values inputs = call.inputs();
  if (inputs.size() < 2 || inputs.size() > 3 ||
      std::ranges::min(inputs, {}, &Value::rank)->rank() < 2)
    FailInvalid("it takes a query, a value and perhaps a key, of rank 2 or more");
  Values masks = call.argument(1, "mask").tensors();
  masks.resize(2);
  Value* scores = SingleHeadScores(call, inputs[0], inputs.back());
  Value* mask = SpreadMask(b, masks[1], -2);
  const bool is_always_causal = call.setting("causal").flag();
  if (call.argument(4, "use_causal_mask").flag() || is_always_causal) {
    const int64_t last = scores->rank() - 1;
    mask = Both(b, mask,
                b.Less(-1, Distances(b, b.Sizes(scores, {last - 1}), b.Sizes(scores, {last}))));
  }
  const double penalty = scores->dtype() == DType::kFloat16 ? 65504 : 1e9;
  const bool drops_masked = mask != nullptr && call.version().IsAtLeast(3, 16);
  if (mask != nullptr)
    scores = b.Where(mask, scores, drops_masked ? Operand(-penalty) : b.Sub(scores, penalty));
  Value* weights = call.Tf("Softmax", {scores});
  if (drops_masked) weights = b.Where(mask, weights, 0);
  Value* y = call.Tf("BatchMatMulV2", {weights, inputs[1]});
  if (masks[0] != nullptr) y = b.Where(SpreadMask(b, masks[0], -1), y, 0);
  return call.argument(3, "return_attention_scores").flag() ? Values{y, weights} : Values{y};
}

}  // namespace

void RegisterKerasAttention(Registry& registry) {
  AddLayer(registry, {"AdditiveAttention", "Attention"}, SingleHeadAttention);
  AddLayer(registry, {"GroupedQueryAttention", "MultiHeadAttention"},
           [](LayerCall& call) { return HeadedAttention(call).Run(); });
}

}  // namespace tf2onnx
