#include "optimizer/loops/recurrent_cells.h"

#include <algorithm>

#include "ir/match.h"
#include "optimizer/loops/gate_algebra.h"

namespace tf2onnx {
namespace {

using Pair = std::pair<Value*, Value*>;

// Returns the operands in both orders, if `op` makes the value and broadcasts neither over columns.
std::vector<Pair> Operands(const Value* value, std::string_view op) {
  const Node* node = MadeBy(value, op);
  const auto is_full = [&](const Value* operand) {
    return operand->has_rank() && operand->rank() == 2 &&
           operand->dim(1).Is(1) == value->dim(1).Is(1);
  };
  if (node == nullptr || !std::ranges::all_of(node->inputs(), is_full)) return {};
  return {{node->input(0), node->input(1)}, {node->input(1), node->input(0)}};
}

// Returns the Mul operand that is not `factor`, or null.
Value* Cofactor(const Value* product, const Value* factor) {
  for (const auto& [first, second] : Operands(product, "Mul")) {
    if (first == factor) return second;
  }
  return nullptr;
}

bool IsOneMinus(const Value* value, const Value* x) {
  const Node* difference = MadeBy(value, "Sub");
  return difference != nullptr && ConstantScalar(difference->input(0)) == 1 &&
         difference->input(1) == x;
}

class CellMatcher {
 public:
  CellMatcher(Builder& b, const LoopView& loop, const StateUpdate& hidden)
      : b_(b), hidden_(hidden), size_(hidden.next->dim(1).value()), algebra_(b, loop, size_) {}

  // next cell = forget * cell + input * candidate; next hidden = output * activation(next cell)
  std::optional<Cell> Lstm(const StateUpdate& cell) {
    for (const auto& [output, squashed] : Operands(hidden_.next, "Mul")) {
      const Gate last = GateOf(squashed);
      if (!last.argument.IsAllOf(cell.next)) continue;
      algebra_.KeepWhole(cell.next);
      for (const auto& [kept, added] : Operands(cell.next, "Add")) {
        Value* forget = Cofactor(kept, cell.current);
        if (forget == nullptr) continue;
        for (const auto& [input, candidate] : Operands(added, "Mul")) {
          const Activation gating = GateOf(forget).activation;
          if (GateOf(input).activation != gating || GateOf(output).activation != gating) continue;
          Start("LSTM", {gating, GateOf(candidate).activation, last.activation}, {hidden_, cell});
          if (AddGate(Argument(input), hidden_.current, cell.current) &&
              AddGate(Argument(output), hidden_.current, cell.next) &&
              AddGate(Argument(forget), hidden_.current, cell.current) &&
              AddGate(Argument(candidate), hidden_.current)) {
            return cell_;
          }
        }
      }
    }
    return std::nullopt;
  }

  // next = update * hidden + (1 - update) * candidate, or with the two shares swapped.
  std::optional<Cell> Gru() {
    for (const auto& [kept, added] : Operands(hidden_.next, "Add")) {
      Value* keep = Cofactor(kept, hidden_.current);
      if (keep == nullptr) continue;
      for (const auto& [take, candidate] : Operands(added, "Mul")) {
        const bool is_swapped = IsOneMinus(keep, take) && GateOf(take).activation.name == "Sigmoid";
        if (!is_swapped && !IsOneMinus(take, keep)) continue;
        Value* gate = is_swapped ? take : keep;
        Affine update = Argument(gate);
        if (is_swapped) update = algebra_.Scaled(update, b_.Scalar(gate->dtype(), -1));
        if (GruGates(GateOf(gate).activation, update, candidate)) return cell_;
      }
    }
    return std::nullopt;
  }

  std::optional<Cell> Plain() {
    Start("RNN", {GateOf(hidden_.next).activation}, {hidden_});
    return AddGate(Argument(hidden_.next), hidden_.current) ? std::optional(cell_) : std::nullopt;
  }

 private:
  Gate GateOf(Value* value) const { return algebra_.AsGate(algebra_.Whole(value)); }
  Affine Argument(Value* gate) { return algebra_.AsAffine(GateOf(gate).argument); }

  void Start(const char* op, std::vector<Activation> activations, std::vector<StateUpdate> states) {
    cell_ = {{.op = op, .hidden_size = size_, .activations = std::move(activations)},
             {},
             std::move(states)};
  }

  // The reset gate applies to the hidden state either before or after its matrix product.
  bool GruGates(const Activation& gating, const Affine& update, Value* candidate) {
    const auto start_with = [&](Value* reset) {
      Start("GRU", {gating, GateOf(candidate).activation}, {hidden_});
      return GateOf(reset).activation == gating && AddGate(update, hidden_.current) &&
             AddGate(Argument(reset), hidden_.current);
    };
    Affine sum = Argument(candidate);
    for (const auto& [source, matrix] : sum.products) {
      Value* reset = Cofactor(source, hidden_.current);
      if (reset != nullptr && start_with(reset) && AddGate(sum, source)) return true;
    }
    if (sum.rests.size() != 1) return false;
    const auto [gated, factors] = std::exchange(sum.rests, {})[0];
    if (!gated.IsAllOf(gated.value)) return false;
    for (const auto& [reset, linear] : Operands(gated.value, "Mul")) {
      Affine inner = algebra_.AsAffine(algebra_.Whole(linear));
      if (factors != nullptr) inner = algebra_.Scaled(inner, factors);
      const bool reads_only_state = inner.rests.empty() && inner.products.size() == 1 &&
                                    inner.products[0].source == hidden_.current;
      if (!reads_only_state) continue;
      Affine whole = sum;
      whole.products.push_back(inner.products[0]);
      if (!start_with(reset) || !AddGate(whole, hidden_.current)) continue;
      cell_.layer.gates.back().state_bias = inner.bias;
      return cell_.layer.linear_before_reset = true;
    }
    return false;
  }

  // Adds a gate's weights to the cell. Fails unless `argument` has one product with `state`, and
  // reads the same inputs as the other gates. It may also scale `peeped`, as an LSTM's peephole.
  bool AddGate(const Affine& argument, const Value* state, Value* peeped = nullptr) {
    GateWeights gate = {.input_bias = argument.bias};
    for (const auto& [columns, factors] : argument.rests) {
      if (gate.peephole != nullptr || peeped == nullptr ||
          (!columns.IsAllOf(peeped) && columns != Traced(algebra_.Whole(peeped))))
        return false;
      gate.peephole = b_.Expand(factors != nullptr ? factors : b_.Scalar(peeped->dtype(), 1),
                                b_.Vector({size_}));
    }
    Values inputs;
    Values matrices;
    for (const auto& [source, matrix] : argument.products) {
      if (source != state) {
        inputs.push_back(source);
        matrices.push_back(matrix);
      } else if (std::exchange(gate.state, b_.Transpose(matrix, {1, 0})) != nullptr) {
        return false;
      }
    }
    if (cell_.layer.gates.empty()) cell_.inputs = inputs;
    if (gate.state == nullptr || !gate.state->dim(1).Is(size_) || inputs.empty() ||
        inputs != cell_.inputs)
      return false;
    gate.input = b_.Transpose(b_.Concat(matrices), {1, 0});
    cell_.layer.gates.push_back(gate);
    return true;
  }

  Builder& b_;
  StateUpdate hidden_;
  int64_t size_;
  GateAlgebra algebra_;
  Cell cell_;
};

}  // namespace

std::optional<Cell> MatchCell(Builder& outside, const LoopView& loop, const StateUpdate& hidden,
                              const std::vector<StateUpdate>& all_states) {
  const Value* next = hidden.next;
  if (!next->has_rank() || next->rank() != 2 || !next->dim(1).is_static() || next->dim(1).Is(0))
    return std::nullopt;
  CellMatcher matcher(outside, loop, hidden);
  for (const StateUpdate& other : all_states) {
    if (other.current == hidden.current) continue;
    if (std::optional<Cell> cell = matcher.Lstm(other)) return cell;
  }
  if (std::optional<Cell> cell = matcher.Gru()) return cell;
  return matcher.Plain();
}

}  // namespace tf2onnx
