// CudnnRNN keeps all its weights in one vector: first the matrices of each layer and direction,
// those for the input before those for the state, and then the biases in the same order.

#include "base/checked_math.h"
#include "base/limits.h"
#include "handlers/registry.h"
#include "ir/axes.h"
#include "onnx_ops/recurrent.h"

namespace tf2onnx {
namespace {

struct Mode {
  const char* op;
  // For each of ONNX's gates, its place among cuDNN's.
  Ints gate_order;
  std::vector<Activation> activations;
};

Mode CellOf(const NodeContext& node) {
  const auto& name = node.attr<std::string>("rnn_mode");
  if (name == "lstm") return {"LSTM", {0, 3, 1, 2}};
  if (name == "gru") return {"GRU", {1, 0, 2}};
  if (name == "rnn_tanh") return {"RNN", {0}};
  if (name == "rnn_relu") return {"RNN", {0}, {{"Relu"}}};
  FailInvalid("there is no rnn_mode '", name, "'");
}

int64_t StaticSize(const Value* value, int64_t axis, std::string_view what) {
  if (!value->dim(axis).is_static()) Fail(ErrorKind::kNotStatic, "its ", what, " must be known");
  return value->dim(axis).value();
}

class ParameterReader {
 public:
  ParameterReader(Builder& b, Value* all, int64_t position)
      : b_(b), all_(all), position_(position) {}

  Value* Next(const Ints& shape) {
    const int64_t begin = std::exchange(position_, CheckedAdd(position_, ElementCount(shape)));
    return b_.Reshape(b_.Slice(all_, 0, begin, position_), shape);
  }

 private:
  Builder& b_;
  Value* all_;
  int64_t position_;
};

void RequirePlainInference(const NodeContext& node) {
  if (node.attr<std::string>("input_mode") != "linear_input")
    FailUnsupported("input_mode must be linear_input");
  if (node.attr_or<int64_t>("num_proj", 0) != 0) FailUnsupported("num_proj is not supported");
  if (node.attr<bool>("is_training") && node.attr<float>("dropout") != 0) {
    FailUnsupported("it applies dropout; export the model for inference");
  }
}

Values CudnnRnn(NodeContext& node) {
  RequirePlainInference(node);
  Builder& b = node.builder();
  const Mode mode = CellOf(node);
  const bool has_cell = mode.gate_order.size() == 4;
  const Ints to_time_major = node.attr_or("time_major", true) ? Ints{0, 1, 2} : Ints{1, 0, 2};
  Value* x = b.Transpose(node.input_of_rank(0, 3), to_time_major);
  Values initial = {b.Transpose(node.input_of_rank(1, 3), to_time_major)};
  if (has_cell) initial.push_back(b.Transpose(node.input_of_rank(2, 3), to_time_major));
  const int64_t directions = node.attr<std::string>("direction") == "bidirectional" ? 2 : 1;
  const int64_t passes = StaticSize(initial[0], 0, "number of layers");
  const int64_t size = StaticSize(initial[0], 2, "hidden size");
  if (passes == 0 || passes > kMostUnrolledSteps || passes % directions != 0)
    FailInvalid("it has ", passes, " initial states");
  const int64_t gates = std::ssize(mode.gate_order);
  const int64_t widths = CheckedAdd(CheckedMul(directions, StaticSize(x, 2, "input size")),
                                    CheckedMul((passes - directions) * directions + passes, size));
  ParameterReader matrices(b, node.input_of_rank(3, 1), 0);
  ParameterReader biases(b, node.input(3), CheckedMul(CheckedMul(gates, size), widths));

  std::vector<Values> last(initial.size());
  Values outputs;
  for (int64_t pass = 0; pass < passes; ++pass) {
    std::vector<GateWeights> weights(gates);
    for (GateWeights& gate : weights) gate.input = matrices.Next({size, x->dim(2).value()});
    for (GateWeights& gate : weights) gate.state = matrices.Next({size, size});
    for (GateWeights& gate : weights) gate.input_bias = biases.Next({size});
    for (GateWeights& gate : weights) gate.state_bias = biases.Next({size});
    RecurrentLayer layer = {mode.op,
                            size,
                            Pick(weights, mode.gate_order),
                            mode.activations,
                            /*linear_before_reset=*/gates == 3,
                            pass % directions == 1,
                            x,
                            node.input_count() > 4 ? node.input_of_rank(4, 1) : nullptr};
    for (Value* states : initial)
      layer.initial.push_back(b.Gather(states, b.Scalar(DType::kInt64, pass)));
    const Values results = BuildRecurrent(b, layer);
    for (size_t i = 0; i < last.size(); ++i) last[i].push_back(b.Unsqueeze(results[1 + i], {0}));
    outputs.push_back(results[0]);
    if (std::ssize(outputs) == directions) x = b.Concat(std::exchange(outputs, {}), 2);
  }
  Values results = {b.Transpose(x, to_time_major)};
  for (const Values& states : last) results.push_back(b.Transpose(b.Concat(states), to_time_major));
  return results;
}

}  // namespace

void RegisterCudnn(Registry& registry) {
  const OpNames ops = {"CudnnRNN", "CudnnRNNV2", "CudnnRNNV3"};
  registry.Add(ops, CudnnRnn);
  registry.Limit(
      ops, "linear_input only; no projection or dropout; the sizes of the layers must be static");
}

}  // namespace tf2onnx
