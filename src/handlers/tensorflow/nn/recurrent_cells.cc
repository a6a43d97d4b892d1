// The fused cells of tf.contrib.rnn. They are written out, and the optimizer makes an LSTM or GRU
// of a loop around them, as it does for any other cell.
#include "handlers/registry.h"
#include "ir/axes.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/recurrent.h"

namespace tf2onnx {
namespace {

Value* Dense(Builder& b, const Values& inputs, Value* weights, Value* bias) {
  return b.Add(b.Op("MatMul", {b.Concat(inputs, 1), weights}), bias);
}

Values Gates(Builder& b, Value* packed, int64_t count) {
  return b.MultiOp("Split", {packed}, {{"axis", 1}, {"num_outputs", count}}, count);
}

// The inputs from `first` on are the weights, the three peepholes and the bias.
Values LstmStep(Builder& b, const NodeContext& node, Value* x, Value* cell, Value* hidden,
                int64_t first) {
  Values sums = Gates(b, Dense(b, {x, hidden}, node.input(first), node.input(first + 4)), 4);
  if (node.op() == "BlockLSTMV2") std::swap(sums[1], sums[2]);
  const auto gate = [&](Value* sum, Value* peeped, int64_t peephole) {
    if (node.attr<bool>("use_peephole"))
      sum = b.Add(sum, b.Mul(peeped, node.input(first + peephole)));
    return b.Op("Sigmoid", {sum});
  };
  Value* input = gate(sums[0], cell, 1);
  Value* candidate = b.Op("Tanh", {sums[1]});
  Value* forget = gate(b.Add(sums[2], node.attr_or("forget_bias", 0.0F)), cell, 2);
  Value* next = b.Add(b.Mul(input, candidate), b.Mul(forget, cell));
  if (const float limit = node.attr<float>("cell_clip"); limit > 0)
    next = b.Clip(next, -limit, limit);
  Value* output = gate(sums[3], next, 3);
  Value* squashed = b.Op("Tanh", {next});
  return {input, next, forget, output, candidate, squashed, b.Mul(output, squashed)};
}

Values LstmBlockCell(NodeContext& node) {
  return LstmStep(node.builder(), node, node.input_of_rank(0, 2), node.input_of_rank(1, 2),
                  node.input_of_rank(2, 2), 3);
}

Values BlockLstm(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input_of_rank(1, 3);
  const LoopStart start = {node.input(0), {node.input_of_rank(2, 2), node.input_of_rank(3, 2)}};
  Values results = BuildLoop(b, start, [&](Builder& body, Value* step, const Values& state) {
    const Values parts = LstmStep(body, node, body.Gather(x, step), state[0], state[1], 4);
    return LoopStep{{parts[1], parts[6]}, parts};
  });
  results.erase(results.begin(), results.begin() + 2);
  Value* shape = b.Concat({b.Sizes(x, {0, 1}), b.Sizes(start.carried[0], {1})});
  for (Value*& rows : results) {
    if (!rows->dim(0).SameAs(x->dim(0))) {
      rows = b.Pad(rows, b.Concat({b.Vector({0, 0, 0}), b.Sub(shape, b.ShapeOf(rows))}));
    }
    rows = b.Refine(rows, Dims{x->dim(0), x->dim(1), start.carried[0]->dim(1)});
  }
  return results;
}

Values GruBlockCell(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input_of_rank(0, 2);
  Value* hidden = node.input_of_rank(1, 2);
  const Values gates =
      Gates(b, b.Op("Sigmoid", {Dense(b, {x, hidden}, node.input(2), node.input(4))}), 2);
  Value* candidate =
      b.Op("Tanh", {Dense(b, {x, b.Mul(gates[0], hidden)}, node.input(3), node.input(5))});
  return {gates[0], gates[1], candidate,
          b.Add(b.Mul(gates[1], hidden), b.Mul(b.Sub(1, gates[1]), candidate))};
}

Value* ReverseSequence(NodeContext& node) {
  Value* x = node.input(0);
  const int64_t time_axis =
      NormalizeAxis(node.attr<int64_t>("seq_dim"), x->has_rank() ? x->rank() : kMaxRank);
  const int64_t batch_axis =
      NormalizeAxis(node.attr<int64_t>("batch_dim"), x->has_rank() ? x->rank() : kMaxRank);
  if (time_axis == batch_axis) FailInvalid("its seq_dim and batch_dim are the same");
  return ReverseSteps(node.builder(), x, node.input_of_rank(1, 1), time_axis, batch_axis);
}

}  // namespace

void RegisterRecurrentCells(Registry& registry) {
  registry.Add("LSTMBlockCell", LstmBlockCell);
  registry.Add({"BlockLSTM", "BlockLSTMV2"}, BlockLstm);
  registry.Add("GRUBlockCell", GruBlockCell);
  registry.Add("ReverseSequence", ReverseSequence);
}

}  // namespace tf2onnx
