#include "absl/strings/ascii.h"
#include "handlers/onnx/arguments.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/opaque_ops.h"

namespace tf2onnx {
namespace {

Value* ReversedUpTo(Builder& b, Value* x, Value* lengths, int64_t time_axis) {
  if (lengths == nullptr) return Reversed(b, x, {time_axis});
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

// One direction of an LSTM, GRU or RNN.
class Cell {
 public:
  Cell(const NodeContext& node, int64_t direction)
      : node_(node),
        b_(node.builder()),
        direction_(direction),
        gates_(node.op() == "LSTM"  ? 4
               : node.op() == "GRU" ? 3
                                    : 1) {
    Value* recurrence = Own(2, Dims(3));
    if (!recurrence->dim(1).is_static())
      Fail(ErrorKind::kNotStatic, "its hidden size must be known");
    size_ = recurrence->dim(1).value();
    recurrence_ = b_.Transpose(b_.Refine(recurrence, Dims{Dim(size_) * gates_, size_}), {1, 0});
    Value* biases = Own(3, {Dim(), Dim(size_) * 2 * gates_});
    if (biases == nullptr)
      biases = b_.Expand(b_.Scalar(recurrence->dtype(), 0), b_.Vector({2 * gates_ * size_}));
    input_bias_ = Gates(b_, biases, 0, gates_);
    state_bias_ = Gates(b_, biases, gates_, 2 * gates_);
    peepholes_ = Own(7, {Dim(), Dim(size_) * 3});
  }

  // Returns the final states, then the hidden state of every step. `x` is time-major.
  Values Run(Value* x, bool is_reversed) const {
    Value* lengths = node_.optional_input(4);
    if (is_reversed) x = ReversedUpTo(b_, x, lengths, 0);
    Value* weights = b_.Transpose(Own(1, {Dim(), Dim(size_) * gates_, Dim()}), {1, 0});
    Value* driven = b_.Add(b_.Op("MatMul", {x, weights}), input_bias_);
    const Dims state_dims = {x->dim(1), size_};
    LoopStart start = {SizeAlong(b_, x, 0)};
    for (const int64_t i : gates_ == 4 ? Ints{5, 6} : Ints{5}) {
      Value* state = node_.optional_input(i);
      state = state != nullptr ? Taken(b_.Refine(state, Dims(3)), node_.flag("layout") ? 1 : 0)
                               : b_.Expand(b_.Scalar(x->dtype(), 0),
                                           b_.Concat({b_.Sizes(x, {1}), b_.Vector({size_})}));
      start.carried.push_back(b_.Refine(state, state_dims));
    }
    Values results = BuildLoop(b_, start, [&](Builder& b, Value* turn, const Values& states) {
      LoopStep step = {Step(b, b.Gather(driven, turn), states)};
      step.stacked = {step.carried[0]};
      if (lengths == nullptr) return step;
      Value* runs = b.Unsqueeze(b.Less(turn, b.Int64(lengths)), {1});
      step.stacked[0] = b.Where(runs, step.stacked[0], 0);
      for (size_t i = 0; i < states.size(); ++i)
        step.carried[i] = b.Where(runs, step.carried[i], states[i]);
      return step;
    });
    Value*& sequence = results.back();
    b_.Refine(sequence, Dims{x->dim(0), x->dim(1), size_});
    if (is_reversed) sequence = ReversedUpTo(b_, sequence, lengths, 0);
    for (size_t i = 0; lengths != nullptr && i + 1 < results.size(); ++i) {
      // ONNX Runtime gives zeros for a row without steps.
      results[i] = b_.Where(b_.Unsqueeze(b_.Less(0, lengths), {1}), results[i], 0);
    }
    return results;
  }

 private:
  Value* Taken(Value* x, int64_t axis) const {
    if (x->dim(axis).is_static() && x->dim(axis).value() <= direction_)
      FailInvalid("an input lacks a direction");
    return b_.Gather(x, b_.Scalar(DType::kInt64, direction_), axis);
  }

  Value* Own(int64_t input, const Dims& dims) const {
    Value* all = node_.optional_input(input);
    return all != nullptr ? Taken(b_.Refine(all, dims), 0) : nullptr;
  }

  Value* Gates(Builder& b, Value* x, int64_t begin, int64_t end) const {
    return b.Slice(x, x->rank() - 1, begin * size_, end * size_);
  }

  Value* Activated(Builder& b, Value* x, int64_t which) const {
    if (node_.has_attr("clip") && which < 2)
      x = b.Clip(x, -node_.attr<float>("clip"), node_.attr<float>("clip"));
    if (!node_.has_attr("activations"))
      return b.Op(which == 0 && gates_ > 1 ? "Sigmoid" : "Tanh", {x});
    const auto& names = node_.attr<std::vector<std::string>>("activations");
    const size_t place = direction_ * std::max<int64_t>(gates_ - 1, 1) + which;
    if (place >= names.size()) FailInvalid("its activations are too few");
    for (const char* op : {"Relu", "Sigmoid", "Softplus", "Softsign", "Tanh"}) {
      if (absl::AsciiStrToLower(names[place]) == absl::AsciiStrToLower(op)) return b.Op(op, {x});
    }
    const auto is_hard = [](const std::string& name) {
      return absl::AsciiStrToLower(name) == "hardsigmoid";
    };
    if (!is_hard(names[place]))
      FailUnsupported("the activation ", names[place], " is not supported");
    // Only the activations that have parameters take theirs from the lists.
    const size_t turn = std::ranges::count_if(std::span(names).first(place), is_hard);
    return b.Op("HardSigmoid", {x},
                {{"alpha", Parameter("activation_alpha", turn, 0.2F)},
                 {"beta", Parameter("activation_beta", turn, 0.5F)}});
  }

  float Parameter(const char* list, size_t turn, float usual) const {
    if (!node_.has_attr(list)) return usual;
    const auto& values = node_.attr<std::vector<float>>(list);
    return turn < values.size() ? values[turn] : usual;
  }

  Values Step(Builder& b, Value* driven, const Values& states) const {
    Value* h = states[0];
    const auto recurred = [&](Value* x, int64_t begin, int64_t end) {
      return b.Add(b.Op("MatMul", {x, Gates(b_, recurrence_, begin, end)}),
                   Gates(b_, state_bias_, begin, end));
    };
    const int64_t plain = gates_ == 3 ? 2 : gates_;
    Value* sums = b.Add(Gates(b, driven, 0, plain), recurred(h, 0, plain));
    const auto gate = [&](int64_t i, Value* peeped) {
      Value* sum = Gates(b, sums, i, i + 1);
      if (peepholes_ != nullptr) sum = b.Add(sum, b.Mul(peeped, Gates(b_, peepholes_, i, i + 1)));
      return Activated(b, sum, 0);
    };
    if (gates_ == 1) return {gate(0, nullptr)};
    if (gates_ == 3) {
      Value* update = gate(0, nullptr);
      Value* reset = gate(1, nullptr);
      Value* past = node_.flag("linear_before_reset") ? b.Mul(reset, recurred(h, 2, 3))
                                                      : recurred(b.Mul(reset, h), 2, 3);
      Value* fresh = Activated(b, b.Add(Gates(b, driven, 2, 3), past), 1);
      return {b.Add(b.Mul(b.Sub(1, update), fresh), b.Mul(update, h))};
    }
    Value* c = states[1];
    Value* enters = gate(0, c);
    Value* stays = node_.flag("input_forget") ? b.Sub(1, enters) : gate(2, c);
    c = b.Add(b.Mul(stays, c), b.Mul(enters, Activated(b, Gates(b, sums, 3, 4), 1)));
    return {b.Mul(gate(1, c), Activated(b, c, 2)), c};
  }

  const NodeContext& node_;
  Builder& b_;
  int64_t direction_;
  int64_t gates_;
  int64_t size_ = 0;
  Value* recurrence_;
  Value* input_bias_;
  Value* state_bias_;
  Value* peepholes_;
};

Values Recurrent(NodeContext& node) {
  Builder& b = node.builder();
  const std::string& direction = node.attr<std::string>("direction");
  if (!IsOneOf(direction, {"forward", "reverse", "bidirectional"}))
    FailInvalid("its direction is '", direction, "'");
  const bool batch_first = node.flag("layout");
  Value* x = b.Transpose(node.input(0), batch_first ? Ints{1, 0, 2} : Ints{0, 1, 2});
  std::vector<Values> runs = {Cell(node, 0).Run(x, direction == "reverse")};
  if (direction == "bidirectional") runs.push_back(Cell(node, 1).Run(x, /*is_reversed=*/true));
  const auto joined = [&](size_t result, int64_t axis) {
    Values parts;
    for (const Values& run : runs) parts.push_back(b.Unsqueeze(run[result], {axis}));
    return b.Concat(parts, axis);
  };
  const size_t states = runs[0].size() - 1;
  Values results = {batch_first ? b.Transpose(joined(states, 1), {2, 0, 1, 3}) : joined(states, 1)};
  for (size_t i = 0; i < states; ++i) results.push_back(joined(i, batch_first ? 1 : 0));
  return results;
}

}  // namespace

void RegisterOnnxRecurrent(Registry& registry) {
  registry.Add("ReverseSequence", ReverseSequence);
  registry.Add({"GRU", "LSTM", "RNN"}, Recurrent);
  registry.Limit({"GRU", "LSTM", "RNN"}, "no activations with parameters but HardSigmoid");
  registry.ComputeHalvesInFloat32({"GRU", "LSTM", "RNN"});
  registry.NotIn(Runtime::kLiteRt, {"GRU", "LSTM", "RNN"});
}

}  // namespace tf2onnx
