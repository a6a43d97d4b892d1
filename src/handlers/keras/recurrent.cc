// LSTM, GRU, SimpleRNN and ConvLSTM. Keras orders an LSTM's gates as input, forget, cell, output,
// and a GRU's as update, reset, hidden.

#include "absl/strings/match.h"
#include "base/limits.h"
#include "handlers/keras/activations.h"
#include "handlers/keras/convolutions.h"
#include "handlers/keras/families.h"
#include "handlers/keras/recurrent_steps.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

// Nothing where ONNX's recurrent ops lack it.
std::optional<Activation> GateActivation(const LayerCall& call, const Argument& setting) {
  static const std::map<std::string, Activation> kByName = {
      {"linear", {"Affine", {1}, {0}}}, {"relu", {"Relu"}},    {"sigmoid", {"Sigmoid"}},
      {"softsign", {"Softsign"}},       {"elu", {"Elu", {1}}}, {"tanh", {"Tanh"}}};
  if (!setting.is_text()) return std::nullopt;
  if (setting.text() == "hard_sigmoid")
    return Activation{"HardSigmoid", {HardSigmoidSlope(call.version())}, {0.5F}};
  const auto found = kByName.find(setting.text());
  return found != kByName.end() ? std::optional(found->second) : std::nullopt;
}

class RecurrentCall {
 public:
  explicit RecurrentCall(LayerCall& call)
      : call_(call),
        b_(call.builder()),
        is_lstm_(absl::StrContains(call.op(), "LSTM")),
        gate_count_(is_lstm_             ? 4
                    : call.op() == "GRU" ? 3
                                         : 1),
        activation_(call.setting("activation")),
        gating_(call.setting("recurrent_activation")),
        resets_after_(call.setting("reset_after").flag()) {
    call.Ignore(
        {"implementation", "stateful", "unit_forget_bias", "unroll", "use_bias", "use_cudnn"});
    if (call.op().starts_with("Conv")) image_.emplace(call);
    const Argument units = call.setting(image_ ? "filters" : "units");
    units_ = units.integer();
    if (units_ < 1 || units_ > kLongestIndexList) units.Reject("1 or more");
  }

  Values Run() {
    ReadInputs();
    ReadWeights();
    const std::optional<RecurrentLayer> layer = AsOneOp();
    Values results = layer ? StepsAsOneOp(b_, *layer, inputs_) : AsLoop();
    for (size_t i = 0; i < results.size(); ++i) {
      const bool has_time = i == 0 && inputs_.returns_sequence;
      results[i] =
          b_.Cast(has_time ? SwappedWithTime(results[i]) : results[i], call_.policy().compute);
      if (image_ && image_->has_channels_first()) results[i] = MovedChannels(results[i], false);
    }
    results.resize(call_.setting("return_state").flag() ? results.size() : 1);
    return results;
  }

 private:
  Value* SwappedWithTime(Value* x) {
    if (call_.setting("time_major").flag()) return x;
    Ints order = Iota(0, x->rank());
    std::swap(order.at(0), order.at(1));
    return b_.Transpose(x, order);
  }

  // Between the end and the place before the spatial axes.
  Value* MovedChannels(Value* x, bool to_end) {
    const int64_t place = NormalizeAxis(-image_->spatial_count() - 1, x->rank());
    Ints order = Iota(0, x->rank());
    std::rotate(order.begin() + place, order.begin() + place + 1, order.end());
    return b_.Transpose(x, to_end ? order : Inverse(order));
  }

  Value* Working(Value* x) { return InWorkingPrecision(b_, b_.Cast(x, call_.policy().compute)); }

  Value* Prepared(Value* x, int64_t rank) {
    if (x->has_rank() && x->rank() != rank)
      FailInvalid("it takes ", rank, " axes, but is given ", ToString(x->type));
    x = Working(b_.Refine(x, Dims(rank)));
    return image_ && image_->has_channels_first() ? MovedChannels(x, true) : x;
  }

  // Before Keras 3, the initial states may follow the sequence.
  void ReadInputs() {
    if (!IsFloat(call_.policy().compute)) call_.setting("dtype").Reject("a float type");
    const Argument first = call_.argument(0, call_.is_keras3() ? "sequences" : "inputs");
    Values given = first.tensors();
    std::ranges::copy(call_.argument(1, "initial_state").tensors(), std::back_inserter(given));
    std::erase(given, nullptr);
    const size_t state_count = is_lstm_ ? 2 : 1;
    if (given.size() != 1 && given.size() != 1 + state_count)
      FailInvalid("it is given the wrong number of states");
    const int64_t state_rank = 2 + (image_ ? image_->spatial_count() : 0);
    inputs_.sequence = SwappedWithTime(Prepared(given[0], state_rank + 1));
    inputs_.initial.resize(state_count);
    for (size_t i = 1; i < given.size(); ++i) {
      Dims shape(state_rank);
      shape.back() = units_;
      inputs_.initial[i - 1] = b_.Refine(Prepared(given[i], state_rank), shape);
    }
    if (const Values masks = call_.argument(2, "mask").tensors();
        !masks.empty() && masks[0] != nullptr)
      inputs_.mask = SwappedWithTime(StepMask(masks[0]));
    inputs_.goes_backwards = call_.setting("go_backwards").flag();
    inputs_.returns_sequence = call_.setting("return_sequences").flag();
    inputs_.masked_steps_give_zeros = call_.setting("zero_output_for_mask").flag();
    // Keras once repeated the state.
    if (call_.version().is_standalone && call_.version() < KerasVersion{2, 2, 5})
      inputs_.before_first = inputs_.initial[0];
  }

  Value* StepMask(Value* mask) {
    while (mask->rank() > 2 && mask->dim(-1).Is(1)) mask = b_.Squeeze(mask, {mask->rank() - 1});
    if (mask->rank() != 2)
      FailUnsupported("its mask is ", ToString(mask->type), ", and not one flag for each step");
    return b_.Cast(mask, DType::kBool);
  }

  void ReadWeights() {
    const int64_t columns = gate_count_ * units_;
    const auto shape = [&](const Dim& rows) {
      return image_ ? Sliding(call_, *image_).KernelShape(rows, columns) : Dims{rows, columns};
    };
    kernel_ = Working(call_.weight("kernel", shape(inputs_.sequence->dim(-1))));
    recurrent_kernel_ = Working(call_.weight("recurrent_kernel", shape(units_)));
    if (!call_.has_weight("bias")) return;
    bias_ = Working(call_.weight("bias", resets_after_ ? Dims{2, columns} : Dims{columns}));
    if (!resets_after_) return;
    recurrent_bias_ = b_.Gather(bias_, b_.Scalar(DType::kInt64, 1));
    bias_ = b_.Gather(bias_, b_.Scalar(DType::kInt64, 0));
  }

  // The columns of `count` gates; null for null.
  Value* Gates(Builder& b, Value* x, int64_t first, int64_t count = 1) const {
    return x != nullptr ? b.Slice(x, x->rank() - 1, first * units_, (first + count) * units_)
                        : nullptr;
  }

  std::optional<RecurrentLayer> AsOneOp() {
    const Target& target = call_.node().target();
    const std::optional<Activation> activation = GateActivation(call_, activation_);
    const std::optional<Activation> gating =
        gate_count_ > 1 ? GateActivation(call_, gating_) : activation;
    const bool takes_masks = target.opset >= 11 && target.runtime == Runtime::kOnnxRuntime;
    if (image_ || !activation || !gating || kernel_->dtype() != DType::kFloat32 ||
        (inputs_.mask != nullptr && !takes_masks))
      return std::nullopt;
    RecurrentLayer layer = {.op = gate_count_ == 1 ? "RNN" : call_.op(),
                            .hidden_size = units_,
                            .linear_before_reset = resets_after_};
    layer.activations.assign(is_lstm_ ? 3 : gate_count_ == 3 ? 2 : 1, *activation);
    layer.activations[0] = *gating;
    std::vector<std::string> names;
    names.reserve(layer.activations.size());
    for (const Activation& each : layer.activations) names.push_back(each.name);
    if (WhyCantRun(layer.op, names, false, target.runtime)) return std::nullopt;
    for (const int64_t gate : is_lstm_ ? Ints{0, 3, 1, 2} : Iota(0, gate_count_)) {
      layer.gates.push_back({b_.Transpose(Gates(b_, kernel_, gate), {1, 0}),
                             b_.Transpose(Gates(b_, recurrent_kernel_, gate), {1, 0}),
                             Gates(b_, bias_, gate), Gates(b_, recurrent_bias_, gate)});
    }
    return layer;
  }

  // The inputs of all steps meet their kernel at once, before the loop.
  Values AsLoop() {
    Value*& x = inputs_.sequence;
    if (image_) {
      Value* y = Convolved(call_, *image_, Sliding(call_, *image_), AsRows(b_, x, 2), kernel_);
      x = b_.Reshape(y, b_.Concat({b_.Sizes(x, {0, 1}), RowShape(b_, y)}));
    } else {
      x = b_.Op("MatMul", {x, kernel_});
    }
    if (bias_ != nullptr) x = b_.Add(x, bias_);
    for (Value*& state : inputs_.initial) {
      if (state == nullptr)
        state = b_.Expand(b_.Scalar(x->dtype(), 0),
                          b_.Concat({b_.Sizes(x, Iota(1, x->rank() - 1)), b_.Vector({units_})}));
    }
    return StepsAsLoop(
        b_,
        [&](Builder& inner, Value* step, const Values& states) {
          NodeContext context = call_.node().With(call_.node().inputs(), inner);
          LayerCall call(context);
          return NextStates(call, step, states);
        },
        inputs_);
  }

  // `call` builds inside the loop.
  Values NextStates(LayerCall& call, Value* x, const Values& states) const {
    Builder& b = call.builder();
    const auto gate = [&](Value* sums, int64_t which) {
      return Activate(call, gating_, Gates(b, sums, which));
    };
    const auto times_kernel = [&](Value* state, int64_t first, int64_t count) {
      Value* kernel = b.Local(Gates(b_, recurrent_kernel_, first, count));
      if (!image_) return b.Op("MatMul", {state, kernel});
      const ImageLayout layout(call);
      return Convolved(call, layout, Sliding(call, layout).InPlace(), state, kernel);
    };
    Value* hidden = states[0];
    if (gate_count_ != 3) {
      Value* sums = b.Add(x, times_kernel(hidden, 0, gate_count_));
      if (!is_lstm_) return {Activate(call, activation_, sums)};
      Value* cell = b.Add(b.Mul(gate(sums, 1), states[1]),
                          b.Mul(gate(sums, 0), Activate(call, activation_, Gates(b, sums, 2))));
      return {b.Mul(gate(sums, 3), Activate(call, activation_, cell)), cell};
    }
    Value* recurrent = times_kernel(hidden, 0, resets_after_ ? 3 : 2);
    if (recurrent_bias_ != nullptr) recurrent = b.Add(recurrent, recurrent_bias_);
    Value* sums = b.Add(Gates(b, x, 0, 2), Gates(b, recurrent, 0, 2));
    Value* update = gate(sums, 0);
    Value* reset = gate(sums, 1);
    Value* carried = resets_after_ ? b.Mul(reset, Gates(b, recurrent, 2))
                                   : times_kernel(b.Mul(reset, hidden), 2, 1);
    Value* candidate = Activate(call, activation_, b.Add(Gates(b, x, 2), carried));
    return {b.Add(b.Mul(update, hidden), b.Mul(b.Sub(1, update), candidate))};
  }

  LayerCall& call_;
  Builder& b_;
  bool is_lstm_;
  int64_t gate_count_;
  Argument activation_;
  Argument gating_;
  bool resets_after_;
  std::optional<ImageLayout> image_;
  int64_t units_ = 0;
  StepInputs inputs_;
  Value* kernel_ = nullptr;
  Value* recurrent_kernel_ = nullptr;
  Value* bias_ = nullptr;
  Value* recurrent_bias_ = nullptr;
};

}  // namespace

void RegisterKerasRecurrent(Registry& registry) {
  AddLayer(registry, {"ConvLSTM1D", "ConvLSTM2D", "ConvLSTM3D", "GRU", "LSTM", "SimpleRNN"},
           [](LayerCall& call) { return RecurrentCall(call).Run(); });
  registry.Limit({"ConvLSTM1D", "ConvLSTM2D", "ConvLSTM3D"},
                 "not stateful; a mask has one flag for each step");
}

}  // namespace tf2onnx
