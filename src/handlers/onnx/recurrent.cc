#include "handlers/onnx/recurrent.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/limits.h"
#include "handlers/onnx/arguments.h"
#include "handlers/onnx/cell_activations.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/opaque_ops.h"

namespace tf2onnx {
namespace {

Value* ReversedUpTo(Builder& b, Value* x, Value* lengths, int64_t time_axis) {
  b.Refine(lengths, Dims{x->dim(1 - time_axis).is_static() ? x->dim(1 - time_axis) : Dim()});
  return Opaque(b, "ReverseSequence", {x, lengths}, x->type,
                {{"time_axis", time_axis}, {"batch_axis", 1 - time_axis}});
}

Value* ReverseSequence(NodeContext& node) {
  const int64_t time_axis = node.attr<int64_t>("time_axis");
  if ((time_axis != 0 && time_axis != 1) || node.attr<int64_t>("batch_axis") != 1 - time_axis ||
      node.input(0)->rank() < 2)
    FailInvalid("time and batch must be its first two axes");
  return ReversedUpTo(node.builder(), node.input(0), node.input(1), time_axis);
}

int64_t GateCountOf(const NodeContext& node) {
  return node.op().ends_with("LSTM") ? 4 : node.op() == "GRU" ? 3 : 1;
}

// One direction of an LSTM, GRU or RNN. All that does not depend on the state is computed for all
// steps at once, so that a step is one product and a few elementwise ops.
class Cell {
 public:
  Cell(const NodeContext& node, const CellActivations& activations, int64_t direction,
       const CellProductOf& rounding)
      : node_(node),
        b_(node.builder()),
        activations_(activations),
        direction_(direction),
        gates_(GateCountOf(node)),
        rounds_(rounding != nullptr),
        resets_product_(gates_ == 3 && node.flag("linear_before_reset")) {
    if (node.input(2)->rank() != 3) FailInvalid("its recurrence weights need 3 axes");
    const Dim size = node.has_attr("hidden_size") ? Dim(node.attr<int64_t>("hidden_size"))
                                                  : node.input(2)->dim(2);
    if (!size.is_static()) Fail(ErrorKind::kNotStatic, "its hidden size must be known");
    size_ = size.value();
    if (size_ < 1 || size_ > kLargestSize) FailInvalid("its hidden size is ", size_);
    Value* recurrence = Own(2, {Dim(), size_ * gates_, size_});
    const int64_t at_once = gates_ == 3 && !resets_product_ ? 2 : gates_;
    Value* weights = Own(1, {Dim(), size_ * gates_, Dim()});
    input_product_ = rounds_ ? rounding(1, direction) : ProductWith(weights);
    state_product_ =
        rounds_ ? rounding(2, direction) : ProductWith(b_.Slice(recurrence, 0, 0, at_once * size_));
    if (at_once < gates_)
      late_product_ = ProductWith(b_.Slice(recurrence, 0, 2 * size_, 3 * size_));
    if (Value* biases = Own(3, {Dim(), size_ * 2 * gates_})) {
      input_bias_ = Gates(b_, biases, 0, gates_);
      state_bias_ = Gates(b_, biases, gates_, 2 * gates_);
      if (!resets_product_) input_bias_ = b_.Add(input_bias_, std::exchange(state_bias_, nullptr));
    }
    if (gates_ == 4) peepholes_ = Own(7, {Dim(), size_ * 3});
  }

  // Returns the final states, then the hidden state of every step. `x` is time-major.
  Values Run(Value* x, bool is_reversed) const {
    Value* lengths = node_.optional_input(4);
    const Values first = FirstStates(x);
    const Dims state_dims = first[0]->dims();
    if (is_reversed && lengths != nullptr) x = ReversedUpTo(b_, x, lengths, 0);
    const bool runs_backwards = is_reversed && lengths == nullptr;
    const bool hides_padding = rounds_ && lengths != nullptr;
    if (hides_padding) x = ZerosPastLongest(x, lengths);
    Value* driven = Biased(b_, input_product_(b_, x), input_bias_);
    const auto step_at = [&](Builder& b, Value* turn, Value* input, const Values& states) {
      Values seen = states;
      // ONNX Runtime reads the states from its output, which has zeros past a row's end.
      if (hides_padding && !node_.source().output(0)->name.empty())
        seen[0] = b.Where(b.Unsqueeze(b.Less(b.Int64(lengths), turn), {1}), 0, states[0]);
      LoopStep step = {Step(b, input, seen)};
      step.stacked = {step.carried[0]};
      if (lengths != nullptr) {
        Value* runs = b.Unsqueeze(b.Less(turn, b.Int64(lengths)), {1});
        step.stacked[0] = b.Where(runs, step.stacked[0], 0);
        for (size_t i = 0; i < states.size(); ++i)
          step.carried[i] = b.Where(runs, step.carried[i], states[i]);
      }
      for (Value*& state : step.carried) state = b.Refine(state, state_dims);
      step.stacked[0] = b.Refine(step.stacked[0], state_dims);
      if (!node_.Needs(0)) step.stacked.clear();
      return step;
    };
    Values results = IsWrittenOut(x->dim(0)) ? WrittenOut(driven, first, runs_backwards, step_at)
                                             : Looped(driven, first, runs_backwards, step_at);
    for (size_t i = 0; lengths != nullptr && i < first.size(); ++i) {
      // ONNX Runtime gives zeros for a row without steps.
      results[i] = b_.Where(b_.Unsqueeze(b_.Less(0, lengths), {1}), results[i], 0);
    }
    if (!node_.Needs(0)) return results;
    Value*& sequence = results.back();
    b_.Refine(sequence, Dims{x->dim(0), state_dims[0], size_});
    if (is_reversed && lengths != nullptr) sequence = ReversedUpTo(b_, sequence, lengths, 0);
    return results;
  }

 private:
  using StepAt = std::function<LoopStep(Builder&, Value* turn, Value* input, const Values& states)>;

  CellProduct ProductWith(Value* weights) const {
    Value* columns = b_.Transpose(weights, {1, 0});
    return [columns](Builder& b, Value* x) { return b.Op("MatMul", {x, columns}); };
  }

  Value* ZerosPastLongest(Value* x, Value* lengths) const {
    Value* longest = b_.Int64(b_.Reduce("ReduceMax", lengths, {0}, false));
    return b_.Where(b_.Unsqueeze(b_.Less(b_.Iota(SizeAlong(b_, x, 0)), longest), {1, 2}), x, 0);
  }

  // TFLite's GPU delegate has no loops. But XNNPACK packs the weights anew for each step that is
  // written out, and once those copies outgrow the cache a loop is faster. Where the data is
  // rounded, a step from a constant state would store the weights again in another form.
  bool IsWrittenOut(const Dim& steps) const {
    constexpr int64_t kMostSteps = 128;
    constexpr double kMostWeights = 1 << 20;
    if (!steps.is_static() || steps.value() < 1) return false;
    return steps.Is(1) ||
           (node_.target().runtime == Runtime::kLiteRt && !rounds_ && steps.value() <= kMostSteps &&
            static_cast<double>(steps.value() * gates_ * size_) * static_cast<double>(size_) <=
                kMostWeights);
  }

  Values WrittenOut(Value* driven, Values states, bool backwards, const StepAt& step_at) const {
    const int64_t count = driven->dim(0).value();
    Values rows;
    for (int64_t turn = 0; turn < count; ++turn) {
      const int64_t time = backwards ? count - 1 - turn : turn;
      Value* input = b_.Squeeze(b_.Slice(driven, 0, time, time + 1), {0});
      const LoopStep step = step_at(b_, b_.Scalar(DType::kInt64, turn), input, states);
      states = step.carried;
      for (Value* row : step.stacked) rows.push_back(b_.Unsqueeze(row, {0}));
    }
    if (backwards) std::ranges::reverse(rows);
    if (!rows.empty()) states.push_back(b_.Concat(rows));
    return states;
  }

  Values Looped(Value* driven, const Values& first, bool backwards, const StepAt& step_at) const {
    Value* count = SizeAlong(b_, driven, 0);
    Value* last = b_.Sub(count, 1);
    Values results =
        BuildLoop(b_, {count, first}, [&](Builder& b, Value* turn, const Values& states) {
          return step_at(b, turn, b.Gather(driven, backwards ? b.Sub(last, turn) : turn), states);
        });
    if (backwards && node_.Needs(0)) {
      // TFLite's slices copy element by element, and its Gather copies whole rows.
      results.back() = b_.Gather(results.back(), b_.Sub(last, b_.Iota(count)));
    }
    return results;
  }

  Values FirstStates(Value* x) const {
    Values states;
    Shape shape = Dims{x->dim(1), size_};
    for (const int64_t i : gates_ == 4 ? Ints{5, 6} : Ints{5}) {
      Value* state = node_.optional_input(i);
      state = state != nullptr ? Taken(b_.Refine(state, Dims(3)), node_.flag("layout") ? 1 : 0)
                               : b_.Expand(b_.Scalar(x->dtype(), 0),
                                           b_.Concat({b_.Sizes(x, {1}), b_.Vector({size_})}));
      shape = Merge(shape, state->type.shape);
      states.push_back(state);
    }
    for (Value*& state : states) state = b_.Refine(state, shape);
    return states;
  }

  Value* Taken(Value* x, int64_t axis) const {
    if (x->dim(axis).is_static() && x->dim(axis).value() <= direction_)
      FailInvalid("an input lacks a direction");
    if (!x->dim(axis).is_static()) return b_.Gather(x, b_.Scalar(DType::kInt64, direction_), axis);
    return b_.Squeeze(b_.Slice(x, axis, direction_, direction_ + 1), {axis});
  }

  Value* Own(int64_t input, const Dims& dims) const {
    Value* all = node_.optional_input(input);
    return all != nullptr ? Taken(b_.Refine(all, dims), 0) : nullptr;
  }

  Value* Gates(Builder& b, Value* x, int64_t begin, int64_t end) const {
    return b.Slice(x, x->rank() - 1, begin * size_, end * size_);
  }

  static Value* Biased(Builder& b, Value* x, Value* bias) {
    return bias != nullptr ? b.Add(x, bias) : x;
  }

  Value* Activated(Builder& b, Value* x, int64_t which) const {
    if (node_.has_attr("clip") && which < 2)
      x = b.Clip(x, -node_.attr<float>("clip"), node_.attr<float>("clip"));
    return activations_.Apply(b, direction_ * std::max<int64_t>(gates_ - 1, 1) + which, x);
  }

  Values Step(Builder& b, Value* driven, const Values& states) const {
    Value* recurred = Biased(b, state_product_(b, states[0]), state_bias_);
    if (gates_ == 3) return {GruStep(b, driven, recurred, states[0])};
    Value* sums = b.Add(driven, recurred);
    return gates_ == 1 ? Values{Activated(b, sums, 0)} : LstmStep(b, sums, states[1]);
  }

  Value* GruStep(Builder& b, Value* driven, Value* recurred, Value* h) const {
    Value* gates = Activated(b, b.Add(Gates(b, driven, 0, 2), Gates(b, recurred, 0, 2)), 0);
    Value* update = Gates(b, gates, 0, 1);
    Value* reset = Gates(b, gates, 1, 2);
    Value* past = resets_product_ ? b.Mul(reset, Gates(b, recurred, 2, 3))
                                  : late_product_(b, b.Mul(reset, h));
    Value* fresh = Activated(b, b.Add(Gates(b, driven, 2, 3), past), 1);
    return b.Add(b.Mul(b.Sub(1, update), fresh), b.Mul(update, h));
  }

  Values LstmStep(Builder& b, Value* sums, Value* c) const {
    Value* all = peepholes_ == nullptr ? Activated(b, Gates(b, sums, 0, 3), 0) : nullptr;
    const auto gate = [&](int64_t i, Value* peeped) {
      if (all != nullptr) return Gates(b, all, i, i + 1);
      Value* glimpse = b.Mul(peeped, Gates(b_, peepholes_, i, i + 1));
      return Activated(b, b.Add(Gates(b, sums, i, i + 1), glimpse), 0);
    };
    Value* enters = gate(0, c);
    Value* stays = node_.flag("input_forget") ? b.Sub(1, enters) : gate(2, c);
    c = b.Add(b.Mul(stays, c), b.Mul(enters, Activated(b, Gates(b, sums, 3, 4), 1)));
    return {b.Mul(gate(1, c), Activated(b, c, 2)), c};
  }

  const NodeContext& node_;
  Builder& b_;
  const CellActivations& activations_;
  int64_t direction_;
  int64_t gates_;
  // Whether the products round their data to its own range.
  bool rounds_;
  // For a GRU: whether the reset gate scales the product with the state, and not the state.
  bool resets_product_;
  int64_t size_ = 0;
  CellProduct input_product_;
  CellProduct state_product_;
  // These may be null. The first is for the product of a GRU that has to wait for the reset gate.
  CellProduct late_product_;
  Value* input_bias_ = nullptr;
  Value* state_bias_ = nullptr;
  Value* peepholes_ = nullptr;
};

Values AllDirections(NodeContext& node, const CellProductOf& rounding) {
  Builder& b = node.builder();
  const auto direction = node.attr_or<std::string>("direction", "forward");
  if (!IsOneOf(direction, {"forward", "reverse", "bidirectional"}))
    FailInvalid("its direction is '", direction, "'");
  const bool batch_first = node.flag("layout");
  Value* x = b.Transpose(node.input(0), batch_first ? Ints{1, 0, 2} : Ints{0, 1, 2});
  const bool has_two = direction == "bidirectional";
  const CellActivations activations(node, GateCountOf(node), has_two ? 2 : 1);
  std::vector<Values> runs = {Cell(node, activations, 0, rounding).Run(x, direction == "reverse")};
  if (has_two) runs.push_back(Cell(node, activations, 1, rounding).Run(x, /*is_reversed=*/true));
  const auto joined = [&](size_t result, int64_t axis) {
    Values parts;
    for (const Values& run : runs) parts.push_back(b.Unsqueeze(run[result], {axis}));
    return b.Concat(parts, axis);
  };
  const size_t states = GateCountOf(node) == 4 ? 2 : 1;
  Values results = {node.Needs(0) ? joined(states, 1) : nullptr};
  if (batch_first && node.Needs(0)) results[0] = b.Transpose(results[0], {2, 0, 1, 3});
  for (size_t i = 0; i < states; ++i) results.push_back(joined(i, batch_first ? 1 : 0));
  return results;
}

Values Recurrent(NodeContext& node) { return AllDirections(node, nullptr); }

}  // namespace

Values RoundingLstm(NodeContext& node, const CellProductOf& product_of) {
  return AllDirections(node, product_of);
}

void RegisterOnnxRecurrent(Registry& registry) {
  registry.Add("ReverseSequence", ReverseSequence);
  registry.Add({"GRU", "LSTM", "RNN"}, Recurrent);
  registry.Limit({"GRU", "LSTM", "RNN"},
                 "Affine, ScaledTanh and ThresholdedRelu need their parameters");
  registry.ComputeHalvesInFloat32({"GRU", "LSTM", "RNN"});
}

}  // namespace tf2onnx
