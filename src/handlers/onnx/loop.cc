// ONNX's Loop. A sequence that it only appends to becomes a stacked output. Any other has to keep
// its length, so that its items can be carried, unless the Loop can be written out turn by turn.
#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "handlers/onnx/arguments.h"
#include "handlers/onnx/free_rank.h"
#include "handlers/onnx/region_values.h"
#include "handlers/onnx/sequence.h"
#include "ir/regions.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/einsum_labels.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {
namespace {

constexpr int64_t kMostTurnsWrittenOut = 256;

bool AppendsOrForwards(const Node& node) {
  return node.output_count() == 1 &&
         (node.op == "Identity" || (node.op == "SequenceInsert" && node.inputs().size() == 2));
}

// Whether the source's body does nothing with a carried value but append to it.
bool OnlyAppendsTo(const Graph& body, int64_t slot) {
  const Value* value = body.inputs()[kFirstCarried + slot];
  for (size_t step = 0; step <= body.nodes().size() && value->uses().size() == 1; ++step) {
    const auto [user, index] = value->uses()[0];
    if (user == &body.results()) return index == 1 + slot;
    if (index != 0 || !AppendsOrForwards(*user)) break;
    value = user->output();
  }
  return false;
}

// A ConcatFromSequence of the source that reads all items of the sequence, or null.
const Node* JoinerOf(const Value* sequence) {
  for (size_t step = 0; sequence != nullptr && step < sequence->graph()->nodes().size(); ++step) {
    const Value* longer = nullptr;
    for (const auto& [user, index] : sequence->uses()) {
      if (user->op == "ConcatFromSequence") return user;
      if (index == 0 && AppendsOrForwards(*user)) longer = user->output();
    }
    sequence = longer;
  }
  return nullptr;
}

// The items that a Loop appends to one sequence.
struct Appended {
  int64_t items_per_turn = 0;
  // Set if their size along this axis may vary. They are then joined along it, in two carried
  // values: the elements, with that axis first, and their shape.
  std::optional<int64_t> ragged_axis;
  // The shape of none of them, in that order.
  Ints no_sizes;
};

class LoopLowering {
 public:
  explicit LoopLowering(NodeContext& node)
      : node_(node), b_(node.builder()), known_symbols_(b_.graph().symbols.count()) {
    if (node.optional_input(0) != nullptr) count_ = TensorOfType(node.input(0), DType::kInt64);
    if (node.optional_input(1) != nullptr) condition_ = TensorOfType(node.input(1), DType::kBool);
    if (ConstantScalar(condition_) == 1) condition_ = nullptr;
    for (int64_t i = kFirstCarried; i < node.input_count(); ++i) first_.push_back(node.input(i));
    const Graph& body = *node.attr<Region>("body").graph;
    if (node.output_count() < std::ssize(first_)) FailInvalid("it has too few outputs");
    if (body.own_input_count() != kFirstCarried + std::ssize(first_))
      FailInvalid("its body has ", body.own_input_count(), " inputs");
    reads_sequences_ = HasNode(body, [](const Node& each) { return each.op == "SequenceAt"; });
    for (int64_t slot = 0; slot < std::ssize(first_); ++slot) {
      if (IsSequence(first_[slot]) && OnlyAppendsTo(body, slot)) {
        appended_[slot] = {};
      } else if (first_[slot]->type.list) {
        reads_sequences_ = true;
      }
    }
  }

  Values Run() {
    if (std::optional<Values> results = WrittenOut()) return *results;
    Values results = Build();
    while (found_ragged_) results = Build();
    return results;
  }

 private:
  // Returns whether to go on, the carried values, and those to stack.
  Values Turn(Builder& b, Value* number, const Values& carried) const {
    const Values inputs = Chained<Value*>({{number, b.Scalar(DType::kBool, 1)}, carried});
    Values results = RunRegion(node_, b, "body", inputs, node_.output_count() + 1);
    for (Value*& result : results) result = AtUsualRank(node_, b, result);
    TensorOfType(results[0], DType::kBool);
    for (size_t i = 1 + carried.size(); i < results.size(); ++i) Stackable(results[i]);
    return results;
  }

  std::optional<Values> WrittenOut() const {
    const double count = ConstantScalar(count_).value_or(0);
    if (!reads_sequences_ || condition_ != nullptr || count < 1 || count > kMostTurnsWrittenOut)
      return std::nullopt;
    Values carried = first_;
    std::vector<Values> stacks(node_.output_count() - carried.size());
    for (int64_t turn = 0; turn < static_cast<int64_t>(count); ++turn) {
      const Values results = Turn(b_, b_.Scalar(DType::kInt64, turn), carried);
      const std::optional<double> goes_on = ConstantScalar(results[0]);
      if (!goes_on) return std::nullopt;
      std::copy_n(results.begin() + 1, carried.size(), carried.begin());
      for (size_t i = 0; i < stacks.size(); ++i)
        stacks[i].push_back(b_.Unsqueeze(results[1 + carried.size() + i], {0}));
      if (*goes_on == 0) break;
    }
    for (const Values& stack : stacks) carried.push_back(b_.Concat(stack));
    return carried;
  }

  Values WithoutAppended(const Values& values) const {
    Values others;
    for (int64_t slot = 0; slot < std::ssize(first_); ++slot) {
      if (!appended_.contains(slot)) others.push_back(values[slot]);
    }
    return others;
  }

  // The inverse, with `sequence_at(slot)` for each sequence that is appended to.
  template <typename Function>
  Values WithAppended(Values others, const Function& sequence_at) const {
    for (const auto& [slot, appended] : appended_)
      others.insert(others.begin() + slot, sequence_at(slot));
    return others;
  }

  bool IsSameInEachTurn(const Dim& size) const {
    return size.is_static() || (size.is_symbolic() && size.symbol() <= known_symbols_);
  }

  // Nothing if the items can be stacked. Joining them proves that all other sizes agree.
  std::optional<int64_t> RaggedAxis(int64_t slot, const Values& items) const {
    const int64_t rank = items[0]->rank();
    const auto is_even = [&](int64_t axis) {
      return std::ranges::all_of(items, [&](const Value* item) {
        return item->rank() == rank && IsSameInEachTurn(item->dim(axis)) &&
               item->dim(axis).SameAs(items[0]->dim(axis));
      });
    };
    if (std::ranges::all_of(Iota(0, rank), is_even)) return std::nullopt;
    const Node* joiner = JoinerOf(node_.source().output(slot));
    if (joiner == nullptr) {
      FailUnsupported(
          "the items that it appends to a sequence may differ in shape, and no "
          "ConcatFromSequence joins them");
    }
    if (joiner->attributes.GetOr<int64_t>("new_axis", 0) != 0) return std::nullopt;
    const int64_t axis = NormalizeAxis(joiner->attributes.Get<int64_t>("axis"), rank);
    return is_even(axis) ? std::nullopt : std::optional(axis);
  }

  static Ints AxisFirst(int64_t axis, int64_t rank) {
    Ints order = Iota(0, rank);
    std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
    return order;
  }

  // `carried` holds all that the Loop carries, and `step` what was settled of the next values.
  void Append(Builder& b, int64_t slot, const Values& items, const Values& carried,
              LoopStep& step) {
    Appended& appended = appended_[slot];
    appended.items_per_turn = std::ssize(items);
    if (items.empty()) return;
    for (Value* item : items) Stackable(item);
    const int64_t rank = items[0]->rank();
    if (!ragged_slots_.contains(slot)) {
      appended.ragged_axis = RaggedAxis(slot, items);
      if (!appended.ragged_axis) {
        step.stacked.push_back(
            items.size() == 1 ? items[0]
                              : Sequence::OfItems(items[0]->dtype(), items).Joined(b, 0, true));
        return;
      }
      found_ragged_ = true;
      appended.no_sizes.clear();
      for (const Dim& size : Pick(items[0]->dims(), AxisFirst(*appended.ragged_axis, rank)))
        appended.no_sizes.push_back(size.is_static() && !appended.no_sizes.empty() ? size.value()
                                                                                   : 0);
      return;
    }
    Value* more =
        b.Transpose(b.Concat(items, *appended.ragged_axis), AxisFirst(*appended.ragged_axis, rank));
    Value* elements = carried[step.carried.size()];
    Value* length = b.Slice(carried[step.carried.size() + 1], 0, 0, 1);
    step.carried.push_back(b.Concat({elements, AsVector(b, more)}));
    step.carried.push_back(
        b.Concat({b.Add(length, b.Sizes(more, {0})), b.Sizes(more, Iota(1, rank))}));
  }

  LoopStep Step(Builder& b, Value* number, const Values& carried, const Unpacking& before) {
    const auto no_items = [&](int64_t slot) {
      return Sequence{first_[slot]->dtype(), {}}.AsValue(b);
    };
    const Values results = Turn(b, number, WithAppended(before.Packed(b, carried), no_items));
    const Values next(results.begin() + 1, results.end());
    const Unpacking after(b, WithoutAppended(next));
    if (after.forms != before.forms) {
      if (after.tensors.size() == before.tensors.size())
        FailInvalid("its body changes the type of a carried value");
      FailUnsupported(
          "it changes the length of a sequence that it also reads or appends to only at "
          "times, or fills an optional; that needs a fixed count of at most ",
          kMostTurnsWrittenOut, " turns");
    }
    LoopStep step = {after.tensors, {next.begin() + std::ssize(first_), next.end()}};
    // ONNX Runtime heeds the body's condition even where the Loop is given none.
    if (ConstantScalar(results[0]) != 1) step.goes_on = results[0];
    for (const auto& [slot, appended] : appended_)
      Append(b, slot, Sequence::Of(next[slot]).Items(b), carried, step);
    return step;
  }

  // Returns nothing if it finds items that can't be stacked. The next call then carries those.
  Values Build() {
    const Unpacking before(b_, WithoutAppended(first_));
    LoopStart start = {count_, before.tensors, condition_};
    for (const auto& [slot, appended] : appended_) {
      if (!appended.ragged_axis) continue;
      ragged_slots_.insert(slot);
      start.carried.push_back(b_.Expand(b_.Scalar(first_[slot]->dtype(), 0), b_.Vector({0})));
      start.carried.push_back(b_.Vector(appended.no_sizes));
    }
    found_ragged_ = false;
    const Values last = BuildLoop(b_, start, [&](Builder& b, Value* number, const Values& carried) {
      return Step(b, number, carried, before);
    });
    if (found_ragged_) return {};

    auto next_ragged = last.begin() + std::ssize(before.tensors);
    const auto first_stacked = last.begin() + std::ssize(start.carried);
    const auto last_stacked = first_stacked + (node_.output_count() - std::ssize(first_));
    auto next_stack = last_stacked;
    const Values results = WithAppended(before.Packed(b_, last), [&](int64_t slot) {
      const Appended& appended = appended_.at(slot);
      Sequence sequence = Sequence::Of(first_[slot]);
      if (appended.ragged_axis) {
        sequence.pieces.push_back(JoinedItems(appended, next_ragged[0], next_ragged[1]));
        next_ragged += 2;
      } else if (appended.items_per_turn > 0) {
        sequence.pieces.push_back(StackedItems(appended, *next_stack++));
      }
      return sequence.AsValue(b_);
    });
    return Chained<Value*>({results, {first_stacked, last_stacked}});
  }

  Piece JoinedItems(const Appended& appended, Value* elements, Value* shape) const {
    Dims dims = ToDims(appended.no_sizes);
    std::ranges::replace_if(dims, [](const Dim& size) { return size.Is(0); }, Dim());
    const Ints order = Inverse(AxisFirst(*appended.ragged_axis, std::ssize(dims)));
    return {b_.Transpose(b_.Refine(b_.Reshape(elements, shape), dims), order), Piece::Kind::kJoined,
            *appended.ragged_axis};
  }

  Piece StackedItems(const Appended& appended, Value* stack) const {
    if (appended.items_per_turn > 1) {
      stack = b_.Reshape(stack, b_.Concat({SizeBetween(b_, stack, 0, 2),
                                           b_.Sizes(stack, Iota(2, stack->rank()))}));
    }
    return {stack, Piece::Kind::kRows};
  }

  NodeContext& node_;
  Builder& b_;
  // Sizes with a later symbol arise inside the Loop.
  int known_symbols_;
  Value* count_ = nullptr;
  Value* condition_ = nullptr;
  Values first_;
  bool reads_sequences_ = false;
  std::map<int64_t, Appended> appended_;
  // The slots whose items are carried in this call of Build().
  std::set<int64_t> ragged_slots_;
  bool found_ragged_ = false;
};

Values Loop(NodeContext& node) { return LoopLowering(node).Run(); }

}  // namespace

void RegisterOnnxLoop(Registry& registry) {
  registry.Add("Loop", Loop);
  registry.Limit("Loop", "the limits of the ops inside");
  registry.Limit("Loop",
                 "a sequence is only appended to or keeps its length, unless the count is "
                 "fixed and at most 256");
  registry.LimitIn(Runtime::kLiteRt, "Loop", "what it carries keeps its rank");
}

}  // namespace tf2onnx
