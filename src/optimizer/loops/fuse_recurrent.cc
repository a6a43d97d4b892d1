#include <algorithm>
#include <cmath>

#include "ir/axes.h"
#include "ir/match.h"
#include "ir/traversal.h"
#include "onnx_ops/formulas/masked_steps.h"
#include "onnx_ops/rewrite.h"
#include "onnx_ops/slice_bounds.h"
#include "onnx_ops/source_names.h"
#include "onnx_ops/symbolic_elements.h"
#include "optimizer/loops/passes.h"
#include "optimizer/loops/recurrent_cells.h"
#include "optimizer/loops/reversals.h"
#include "optimizer/loops/step_masks.h"

namespace tf2onnx {
namespace {

bool NeedsOnlyLastRow(const Use& use) {
  const Node& user = *use.node;
  if (use.index != 0) return false;
  if (user.op == "Shape") return true;
  if (user.op == "Gather") {
    const bool takes_one_row = user.attributes.Get<int64_t>("axis") == 0 &&
                               StaticSizes(user.input(1)->type.shape) == Ints{};
    if (!takes_one_row) return false;
    const Dim row = ElementsOf(user.input(1))->at(0);
    return row.Is(-1) || user.input(0)->dim(0).SameAs(row + 1);
  }
  const auto slices = user.op == "Slice" ? ConstantSlices(user) : std::nullopt;
  return slices && slices->size() == 1 && slices->at(0).axis == 0 && slices->at(0).begin == -1 &&
         slices->at(0).end == kToTheEnd && slices->at(0).step == 1;
}

// Whether the node pads a sequence with zeros at its end, up to the shape of `whole`.
bool FillsUp(const Node& node, const Value* whole) {
  if (node.op != "Pad" || node.inputs().size() != 2 || node.attributes.Has("mode")) return false;
  const Dims pads = ElementsOf(node.input(1)).value_or(Dims(6));
  return std::ranges::all_of(Iota(0, 3), [&](int64_t axis) {
    return pads[axis].Is(0) && (node.output()->dim(axis).SameAs(whole->dim(axis)) ||
                                (axis > 0 && pads[3 + axis].Is(0)));
  });
}

class LoopFuser {
 public:
  LoopFuser(Builder& builder, const Node& node, const Target& target)
      : b_(builder), node_(node), loop_(node), target_(target) {}

  bool LooksRecurrent() const {
    return loop_.carried_count() > 0 &&
           std::ranges::count(loop_.body().nodes(), "MatMul", &Node::op) > 0;
  }

  void Run() {
    if (node_.optional_input(0) == nullptr || node_.optional_input(1) != nullptr) {
      throw NotExact{"it does not just run over the steps of a sequence"};
    }
    LoopStates found = FindStates(loop_);
    states_ = std::move(found.states);
    lengths_ = found.lengths;
    mask_ = found.mask;
    std::vector<Cell> cells;
    for (const StateUpdate& state : states_) {
      if (std::optional<Cell> cell = MatchCell(b_, loop_, state, states_)) cells.push_back(*cell);
    }
    if (cells.empty()) throw NotExact{"its cell is not that of an LSTM, GRU or RNN"};
    if (mask_ != nullptr) PrepareMask(*loop_.initial(cells[0].states[0].slot));
    // In stacked layers, a cell can be built only after the cell whose output it reads.
    while (std::erase_if(cells, [&](const Cell& cell) { return Build(cell); }) > 0) {
    }
    if (!cells.empty()) throw NotExact{"its cell reads more than one step of a sequence"};
    for (Value* output : node_.outputs()) Resolve(output);
    for (const auto& [old_value, new_value] : replacements_) {
      if (!Compatible(old_value->type.shape, new_value->type.shape))
        throw NotExact{"it broadcasts over the batch"};
    }
    for (const auto& [old_value, new_value] : replacements_) {
      InheritName(*new_value, old_value->name);
      old_value->ReplaceUsesWith(b_.Refine(new_value, old_value->type.shape));
    }
  }

 private:
  void PrepareMask(const Value& state) {
    if (target_.runtime != Runtime::kOnnxRuntime || target_.opset < MaskedSteps::kLowestOpset)
      throw NotExact{"closing the gaps of its mask needs ONNX Runtime and opset 11"};
    Value* mask = FirstSteps(loop_.Outside(b_, mask_));
    if (!state.has_rank() || (mask->dim(1).Is(1) && !state.dim(0).Is(1)))
      throw NotExact{"it broadcasts over the batch"};
    // Both directions of a layer then read one sequence, and can be joined.
    Value* before = BeforeReversal(b_, mask, nullptr, 0, 1);
    is_mask_reversed_ = before != nullptr;
    if (is_mask_reversed_) mask = before;
    masked_.emplace(b_, mask->rank() == 3 ? b_.Squeeze(mask, {2}) : mask, is_mask_reversed_);
  }

  // As many as the loop has iterations.
  Value* FirstSteps(Value* all) {
    Value* count = node_.input(0);
    const bool takes_all = lengths_ != nullptr
                               ? RunsAllLengths(count, all->dim(0), loop_.Outside(b_, lengths_))
                               : ElementsOf(count)->at(0).SameAs(all->dim(0));
    if (takes_all) return all;
    return b_.Slice(all, b_.Vector({0}), b_.Unsqueeze(b_.Max(count, 0), {0}), {0});
  }

  Value* InOrderOfMask(Value* steps) {
    if (!is_mask_reversed_) return steps;
    Value* before = BeforeReversal(b_, steps, nullptr, 0, 1);
    return before != nullptr ? before : ReverseSteps(b_, steps, nullptr, 0, 1);
  }

  // Returns the tensor whose row i is the value of `step` in iteration i, or null. With a mask, the
  // rows are those of MaskedSteps::CountedFirst().
  Value* SequenceOf(const Value* step) {
    if (const auto known = sequences_.find(step); known != sequences_.end()) return known->second;
    const Node* gather = MadeBy(step, "Gather");
    if (gather == nullptr || gather->attributes.Get<int64_t>("axis") != 0 ||
        !loop_.IsIteration(gather->input(1)) || !step->has_rank() || step->rank() != 2) {
      return nullptr;
    }
    Value* all = loop_.Outside(b_, gather->input(0));
    if (all == nullptr) return nullptr;
    all = FirstSteps(all);
    if (masked_) all = masked_->CountedFirst(InOrderOfMask(all));
    return sequences_[step] = all;
  }

  bool Build(const Cell& cell) {
    Values parts;
    for (const Value* input : cell.inputs) parts.push_back(SequenceOf(input));
    if (std::ranges::count(parts, nullptr) > 0) return false;
    if (parts[0]->dtype() == DType::kFloat64)
      throw NotExact{"ONNX Runtime has no recurrent ops for float64"};
    if (parts[0]->dtype() == DType::kBFloat16)
      throw NotExact{"the recurrent ops would round bfloat16 differently"};
    RecurrentLayer layer = cell.layer;
    RequireRuns(layer);
    layer.sequence = b_.Concat(parts, 2);
    for (const StateUpdate& state : cell.states)
      layer.initial.push_back(InitialState(state, layer));
    Value* lengths = lengths_ != nullptr ? loop_.Outside(b_, lengths_) : nullptr;
    if (!masked_) {
      TakeLengthsAndReversals(lengths, layer);
      layer.sequence = WithBatchOfState(layer.sequence, loop_.initial(cell.states[0].slot));
    }
    const Values results = masked_ ? masked_->Run(layer) : BuildRecurrent(b_, layer);
    sequences_[cell.states[0].next] =
        layer.runs_backwards ? ReverseSteps(b_, results[0], lengths, 0, 1) : results[0];
    for (size_t i = 0; i < cell.states.size(); ++i) {
      const StateUpdate& state = cell.states[i];
      last_states_[state.current] = results[1 + i];
      if (!state.first_column) last_values_[loop_.result(state.slot)] = results[1 + i];
    }
    last_hidden_[cell.states[0].next] = results[1];
    return true;
  }

  void TakeLengthsAndReversals(Value* lengths, RecurrentLayer& layer) {
    if (lengths != nullptr && !Compatible(lengths->type.shape, Dims{layer.sequence->dim(1)})) {
      throw NotExact{"it broadcasts over the batch"};
    }
    while (Value* before = BeforeReversal(b_, layer.sequence, lengths, 0, 1)) {
      layer.sequence = before;
      layer.runs_backwards = !layer.runs_backwards;
    }
    if (lengths != nullptr) layer.lengths = WithinSteps(lengths, layer.sequence);
  }

  void RequireRuns(const RecurrentLayer& layer) const {
    std::vector<std::string> names;
    std::ranges::transform(layer.activations, std::back_inserter(names), &Activation::name);
    const bool has_peepholes = std::ranges::any_of(layer.gates, &GateWeights::peephole);
    if (const auto reason = WhyCantRun(layer.op, names, has_peepholes, target_.runtime))
      throw NotExact{*reason};
  }

  Value* WithinSteps(Value* lengths, Value* sequence) {
    Value* steps = b_.Cast(b_.Sizes(sequence, {0}), lengths->dtype());
    return b_.Min(b_.Max(lengths, 0), steps);
  }

  // A stateful Keras layer fixes the batch of its state, and its export leaves that of the input
  // free. TensorFlow then broadcasts an input of one row.
  Value* WithBatchOfState(Value* sequence, const Value* initial) {
    if (!initial->has_rank() || sequence->dim(1).is_static()) return sequence;
    const Dim rows = initial->dim(0);
    if (!rows.is_static() || rows.Is(1)) return sequence;
    return b_.Expand(sequence, b_.Vector({1, rows.value(), 1}));
  }

  Value* InitialState(const StateUpdate& state, const RecurrentLayer& layer) {
    Value* initial = loop_.initial(state.slot);
    if (state.first_column)
      initial = b_.Slice(b_.Refine(initial, Dims(2)), 1, *state.first_column,
                         *state.first_column + layer.hidden_size);
    const Dims expected = {layer.sequence->dim(1), layer.hidden_size};
    if (!Compatible(initial->type.shape, expected)) throw NotExact{"it broadcasts over the batch"};
    // A closed gate is about 1e-7 in ONNX Runtime, not 0, so a large state would leak through it.
    constexpr double kLargestState = 16;
    const auto is_large = [](double element) { return std::abs(element) > kLargestState; };
    if (initial->constant() != nullptr && !IsAllZeros(initial) &&
        std::ranges::any_of(initial->constant()->ToDoubles(), is_large)) {
      throw NotExact{"its first state is too large for the precision of ONNX Runtime's gates"};
    }
    return IsAllZeros(loop_.initial(state.slot)) ? nullptr : b_.Refine(initial, Dims(2));
  }

  void Resolve(Value* output) {
    if (output->uses().empty()) return;
    const int64_t slot = output->index();
    Value* result = loop_.result(slot);
    if (slot >= loop_.carried_count()) {
      ResolveStacked(output, result);
    } else if (const std::optional<int64_t> start = loop_.CounterStart(slot)) {
      replacements_.emplace_back(
          output, b_.Cast(b_.Add(b_.Max(node_.input(0), 0), *start), output->dtype()));
    } else if (last_values_.contains(result) &&
               (std::ranges::count(states_, slot, &StateUpdate::slot) > 0 ||
                IsAllZeros(loop_.initial(slot)))) {
      replacements_.emplace_back(output, last_values_.at(result));
    } else if (Value* joined = JoinedStatesOf(slot)) {
      replacements_.emplace_back(output, joined);
    } else if (masked_ && (IsAllZeros(loop_.initial(slot)) ||
                           std::ranges::count(states_, slot, &StateUpdate::slot) > 0)) {
      const auto [hidden, filling] = FillingOf(result);
      replacements_.emplace_back(output, masked_->ResultOfLast(last_hidden_.at(hidden), filling));
    } else {
      throw NotExact{"it also computes something else"};
    }
  }

  // Null unless the slot carries several states, all of which are built.
  Value* JoinedStatesOf(int64_t slot) {
    Values parts;
    for (const StateUpdate& state : states_) {
      if (state.slot != slot || !state.first_column) continue;
      if (!last_states_.contains(state.current)) return nullptr;
      parts.push_back(last_states_.at(state.current));
    }
    return parts.empty() ? nullptr : b_.Concat(parts, 1);
  }

  // For a result of the body that is a hidden state in the steps that count.
  std::pair<Value*, MaskedSteps::Filling> FillingOf(const Value* result) {
    const std::optional<GapMask> gaps = MatchGapMask(loop_, result);
    if (gaps && gaps->mask == mask_ && last_hidden_.contains(gaps->running)) {
      if (IsZerosOutside(gaps->skipped)) return {gaps->running, {.is_zeros = true}};
      const std::optional<int64_t> slot = loop_.SlotOf(gaps->skipped);
      if (slot && loop_.result(*slot) == result) {
        Value* first = loop_.initial(*slot);
        if (!first->has_rank() || !Compatible(first->type.shape, gaps->running->type.shape))
          throw NotExact{"it broadcasts over the batch"};
        return {gaps->running, {.before_first = IsAllZeros(first) ? nullptr : first}};
      }
    }
    throw NotExact{"its masked steps give neither zeros nor the step before"};
  }

  bool IsZerosOutside(const Value* value) {
    const Value* captured = loop_.Outside(b_, value);
    return IsAllZeros(captured != nullptr ? captured : value);
  }

  void ResolveStacked(Value* output, Value* result) {
    if (lengths_ != nullptr) {
      ResolveWithLengths(output, result);
    } else if (masked_) {
      ResolveWithMask(output, result);
    } else if (last_hidden_.contains(result)) {
      replacements_.emplace_back(output, sequences_.at(result));
    } else if (last_values_.contains(result) &&
               std::ranges::all_of(output->uses(), NeedsOnlyLastRow)) {
      for (const Use& use : output->uses()) {
        Value* same = last_values_.at(result);
        if (use.node->op == "Slice") same = b_.Unsqueeze(same, {0});
        if (use.node->op == "Shape")
          same = b_.Concat({b_.Unsqueeze(b_.Max(node_.input(0), 0), {0}), b_.ShapeOf(same)});
        replacements_.emplace_back(use.node->output(), same);
      }
    } else {
      throw NotExact{"it gives more of each step than the hidden state"};
    }
  }

  void ResolveWithMask(Value* output, const Value* result) {
    const auto [hidden, filling] = FillingOf(result);
    Value* all = masked_->ResultsOfAll(sequences_.at(hidden), last_hidden_.at(hidden), filling);
    replacements_.emplace_back(output, InOrderOfMask(all));
  }

  // The loop stops after the longest row, and TensorFlow pads its output with zeros for the other
  // steps. The ONNX op's output already has those zeros.
  void ResolveWithLengths(Value* output, Value* result) {
    const std::optional<LengthMask> mask = MatchLengthMask(loop_, result);

    if (!mask || mask->lengths != lengths_ || !last_hidden_.contains(mask->running) ||
        !IsZerosOutside(mask->stopped)) {
      throw NotExact{"its outputs beyond a row's length are not zeros"};
    }
    Value* all = sequences_.at(mask->running);
    for (const Use& use : output->uses()) {
      if (FillsUp(*use.node, all)) replacements_.emplace_back(use.node->output(), all);
    }
    Value* count = b_.Unsqueeze(b_.Max(node_.input(0), 0), {0});
    const bool ran_all = output->dim(0).SameAs(all->dim(0));
    replacements_.emplace_back(output, ran_all ? all : b_.Slice(all, b_.Vector({0}), count, {0}));
  }

  Builder& b_;
  const Node& node_;
  LoopView loop_;
  Target target_;
  std::vector<StateUpdate> states_;
  // Each row's count of steps, as a value of the body. Null if every row runs all steps.
  Value* lengths_ = nullptr;
  // Which steps count, as a value of the body; null for all.
  Value* mask_ = nullptr;
  std::optional<MaskedSteps> masked_;
  bool is_mask_reversed_ = false;
  // The states after the last step: by their current value, and hidden ones by their next.
  absl::flat_hash_map<const Value*, Value*> last_states_;
  absl::flat_hash_map<const Value*, Value*> last_hidden_;
  // For a value of the body: its values of all iterations stacked, and its value in the last.
  absl::flat_hash_map<const Value*, Value*> sequences_;
  absl::flat_hash_map<const Value*, Value*> last_values_;
  std::vector<std::pair<Value*, Value*>> replacements_;
};

}  // namespace

bool FuseRecurrentLoops(Graph& graph, const Target& target, const Log& log) {
  Builder builder(graph);
  bool changed = false;
  for (Node& node : graph.nodes()) {
    if (node.op != "Loop") continue;
    builder.InsertBefore(&node);
    builder.SetOrigin(node.name);
    LoopFuser fuser(builder, node, target);
    if (!fuser.LooksRecurrent()) continue;
    try {
      fuser.Run();
      changed = true;
    } catch (const NotExact& refusal) {
      log.Detail(node.name, " stays a Loop: ", refusal.reason);
    }
  }
  EraseUnusedNodes(graph);
  if (changed)
    RewriteNodes(graph, [](Builder& b, Node& node) { return OneOrNone(CancelReversals(b, node)); });
  return changed;
}

}  // namespace tf2onnx
