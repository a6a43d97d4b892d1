// TensorFlow's While has only a condition and carried values. This pass turns its counters into a
// trip count, and the lists that it fills row by row into stacked outputs.
#include <algorithm>
#include <map>

#include "ir/axes.h"
#include "ir/match.h"
#include "ir/regions.h"
#include "ir/traversal.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/rewrite.h"
#include "optimizer/loops/collected_lists.h"
#include "optimizer/loops/loop_view.h"
#include "optimizer/loops/passes.h"

namespace tf2onnx {
namespace {

void AddTerms(Value* condition, Values& terms) {
  if (const Node* both = MadeBy(condition, "And")) {
    for (Value* side : both->inputs()) AddTerms(side, terms);
  } else if (condition != nullptr && ConstantScalar(condition) != 1) {
    terms.push_back(condition);
  }
}

class LoopRebuilder {
 public:
  LoopRebuilder(Builder& builder, const Node& node) : b_(builder), node_(node), loop_(node) {}

  Values Run() {
    SplitCondition();
    for (int64_t slot = 0; slot < loop_.carried_count(); ++slot) {
      if (node_.output(slot)->uses().empty()) continue;
      if (auto list = CollectedList::Match(loop_, slot)) lists_.emplace(slot, *list);
    }
    FindLiveSlots();
    if (limits_.empty() && lists_.empty() && std::ssize(live_) == node_.output_count()) return {};
    return Rebuild();
  }

 private:
  // Moves each "counter < limit" out of the condition.
  void SplitCondition() {
    AddTerms(node_.optional_input(1), first_terms_);
    if (node_.optional_input(1) != nullptr) AddTerms(loop_.body().outputs()[0], next_terms_);
    ValueSet implied;
    std::erase_if(next_terms_, [&](const Value* term) {
      const Node* less = MadeBy(term, "Less");
      const std::optional<int64_t> offset =
          less ? loop_.IterationOffset(less->input(0)) : std::nullopt;
      Value* limit = offset ? loop_.Outside(b_, less->input(1)) : nullptr;
      if (limit == nullptr || !limit->has_rank() || limit->rank() != 0) return false;
      // The body's condition is for the next iteration, so the counter started one lower.
      const int64_t start = *offset - 1;
      const auto is_first_test = [&](const Value* first) {
        const Node* test = MadeBy(first, "Less");
        return test != nullptr && ConstantScalar(test->input(0)) == start &&
               test->input(1) == limit;
      };
      if (std::ranges::none_of(first_terms_, is_first_test) && !(ConstantScalar(limit) > start))
        return false;
      std::ranges::copy_if(first_terms_, std::inserter(implied, implied.end()), is_first_test);
      limits_.push_back(b_.Sub(b_.Int64(limit), start));
      return true;
    });
    std::erase_if(first_terms_, [&](const Value* first) { return implied.contains(first); });
  }

  void FindLiveSlots() {
    for (const Value* output : node_.outputs()) {
      if (!output->uses().empty() && !lists_.contains(output->index()))
        live_.push_back(output->index());
    }
    for (size_t known = -1; known != live_.size();) {
      known = live_.size();
      Values wanted = next_terms_;
      for (const int64_t slot : live_) wanted.push_back(loop_.result(slot));
      for (const auto& [slot, list] : lists_) wanted.push_back(list.item());
      needed_ = Upstream(Producers(wanted), Edges::kData);
      ValueSet read(wanted.begin(), wanted.end());
      for (const Node* node : needed_) read.insert(node->inputs().begin(), node->inputs().end());
      for (int64_t slot = 0; slot < loop_.carried_count(); ++slot) {
        if (read.contains(loop_.current(slot)) && !loop_.CounterStart(slot) &&
            !Contains(live_, slot)) {
          live_.push_back(slot);
        }
      }
    }
    std::ranges::sort(live_);
  }

  Value* TripCount() {
    Value* count = node_.optional_input(0);
    for (Value* limit : limits_) {
      count = count == nullptr || SameNumber(count, limit) ? limit : b_.Min(count, limit);
    }
    return count;
  }

  static Value* AllOf(Builder& b, const Values& terms) {
    Value* all = nullptr;
    for (Value* term : terms) all = all != nullptr ? b.And(all, term) : term;
    return all;
  }

  LoopStep Replay(Builder& inner, Value* iteration, const Values& carried) {
    absl::flat_hash_map<const Value*, Value*> copies = {{nullptr, nullptr}};
    for (const Value* input : loop_.body().inputs()) copies[input] = CapturedBy(node_, input);
    copies[loop_.iteration()] = iteration;
    for (int64_t slot = 0; slot < loop_.carried_count(); ++slot) {
      Value*& copy = copies[loop_.current(slot)];
      if (const std::optional<int64_t> start = loop_.CounterStart(slot)) {
        copy = inner.Cast(inner.Add(iteration, *start), loop_.current(slot)->dtype());
      } else if (const auto place = std::ranges::find(live_, slot); place != live_.end()) {
        copy = carried[place - live_.begin()];
      }
    }
    for (const Node* node : needed_) {
      Values inputs;
      for (const Value* input : node->inputs()) inputs.push_back(copies.at(input));
      inner.SetOrigin(node->name);
      Node* copy = inner.Raw(node->op, inputs, node->attributes, {});
      for (const Value* output : node->outputs()) {
        Value* twin = copies[output] = copy->AddOutput(output->type);
        twin->name = output->name;
        twin->elements = output->elements;
      }
    }
    LoopStep step;
    for (const int64_t slot : live_) {
      (slot < loop_.carried_count() ? step.carried : step.stacked)
          .push_back(copies.at(loop_.result(slot)));
    }
    for (const auto& [slot, list] : lists_) {
      (list.keeps_last_only() ? step.carried : step.stacked).push_back(copies.at(list.item()));
    }
    Values terms;
    for (const Value* term : next_terms_) terms.push_back(copies.at(term));
    step.goes_on = AllOf(inner, terms);
    return step;
  }

  Values Rebuild() {
    LoopStart start = {TripCount(), {}, AllOf(b_, first_terms_)};
    // For each new output, the slot of the old one that it replaces.
    Ints carried;
    Ints stacked;
    for (const int64_t slot : live_) {
      (slot < loop_.carried_count() ? carried : stacked).push_back(slot);
      if (slot < loop_.carried_count()) start.carried.push_back(loop_.initial(slot));
    }
    for (const auto& [slot, list] : lists_) {
      (list.keeps_last_only() ? carried : stacked).push_back(slot);
      if (list.keeps_last_only()) start.carried.push_back(list.Blank(b_));
    }
    const Values built =
        BuildLoop(b_, start, [&](Builder& inner, Value* iteration, const Values& now) {
          return Replay(inner, iteration, now);
        });
    Values outputs;
    for (const Value* output : node_.outputs()) {
      outputs.push_back(b_.Raw("Opaque", {}, {}, {output->type})->output());
    }
    carried.insert(carried.end(), stacked.begin(), stacked.end());
    for (size_t i = 0; i < built.size(); ++i) {
      const auto list = lists_.find(carried[i]);
      outputs[carried[i]] = list != lists_.end() ? list->second.Rebuilt(b_, built[i]) : built[i];
    }
    return outputs;
  }

  Builder& b_;
  const Node& node_;
  LoopView loop_;
  Values limits_;
  Values first_terms_;
  Values next_terms_;
  std::map<int64_t, CollectedList> lists_;
  Ints live_;
  std::vector<Node*> needed_;
};

}  // namespace

bool SimplifyLoops(Graph& graph) {
  return RewriteNodes(graph, [](Builder& b, Node& node) {
    return node.op == "Loop" ? LoopRebuilder(b, node).Run() : ReadFromRows(b, node);
  });
}

}  // namespace tf2onnx
