#include "handlers/tensorflow/block_lowering.h"

#include <algorithm>

#include "base/limits.h"
#include "ir/match.h"
#include "onnx_ops/control_flow.h"
#include "tf_ops/flow_ops.h"

namespace tf2onnx {
namespace {

// From this depth on, a loop starts from the types that it settled on before. Otherwise each loop
// around it would multiply the passes.
constexpr int kDepthToReuseTypes = 4;

// A pass may fail only because it assumed too many sizes, so the next keeps at least the rank.
Type WithoutSizes(Type type) {
  if (type.shape && !type.list) type.shape = Dims(type.shape->size());
  return type;
}

bool ReadsIndex(const Node& merge) { return !merge.output(1)->uses().empty(); }

// Hands out the values of bindings, and notes whether any of them was in doubt.
struct DoubtTracker {
  Value* operator()(const Binding& binding) {
    has_doubt = has_doubt || binding.is_doubtful;
    return binding.value;
  }

  bool has_doubt = false;
};

class BlockLowering {
 public:
  explicit BlockLowering(NodeLowering& nodes) : nodes_(nodes) {}

  // Gives the block's results.
  Values Lower(Builder& builder, const Block& block, DoubtTracker& track,
               const NodeSet& skipped = {});

 private:
  Value* BehindGates(Value* source) const;
  Binding Find(Builder& builder, Value* source) {
    return nodes_.Find(builder, BehindGates(source));
  }
  // Runs a step that gives the outputs of several nodes; none where it fails.
  Values Guarded(const Node& blamed, const DoubtTracker& track,
                 const std::function<Values()>& step);
  void LowerConditional(Builder& builder, const Conditional& conditional);
  Values LowerBranches(Builder& builder, const Conditional& conditional, Value* selector,
                       int64_t begin, int64_t end, DoubtTracker& track);
  void LowerLoop(Builder& builder, const WhileLoop& loop);
  void CountPass(const WhileLoop& loop);
  NodeSet SameInEachTest(const WhileLoop& loop) const;

  NodeLowering& nodes_;
  absl::flat_hash_map<const Node*, Type> carried_types_;
  absl::flat_hash_map<const WhileLoop*, int> passes_;
  int most_passes_ = 0;
};

// Switch and Enter only forward their input, so they are not lowered.
Value* BlockLowering::BehindGates(Value* source) const {
  while (!nodes_.IsBound(source) && IsGate(*source->producer()))
    source = source->producer()->input(0);
  return source;
}

Values BlockLowering::Lower(Builder& builder, const Block& block, DoubtTracker& track,
                            const NodeSet& skipped) {
  for (const Step& step : block.steps) {
    if (const auto* node = std::get_if<const Node*>(&step)) {
      if (skipped.contains(*node)) continue;
      Values sources = (*node)->inputs();
      for (Value*& source : sources) source = BehindGates(source);
      nodes_.Lower(builder, **node, sources);
    } else if (const auto* conditional = std::get_if<std::unique_ptr<Conditional>>(&step)) {
      LowerConditional(builder, **conditional);
    } else if (const auto* loop = std::get_if<std::unique_ptr<WhileLoop>>(&step)) {
      LowerLoop(builder, **loop);
    } else {
      const auto& [tangled, error] = std::get<Tangle>(step);
      nodes_.failures.push_back({{*tangled, error}});
      nodes_.BindOutputs(builder, *tangled, {}, true);
    }
  }
  Values results;
  for (Value* source : block.results) results.push_back(track(Find(builder, source)));
  return results;
}

Values BlockLowering::Guarded(const Node& blamed, const DoubtTracker& track,
                              const std::function<Values()>& step) {
  try {
    return step();
  } catch (const Error& error) {
    nodes_.failures.push_back({{blamed, error}, 0, track.has_doubt});
    return {};
  }
}

void BlockLowering::LowerConditional(Builder& builder, const Conditional& conditional) {
  DoubtTracker track;
  const Values results = Guarded(*conditional.merges[0], track, [&] {
    Value* selector = track(Find(builder, conditional.selector));
    return LowerBranches(builder, conditional, selector, 0, std::ssize(conditional.branches),
                         track);
  });
  size_t next_index = conditional.merges.size();
  for (size_t i = 0; i < conditional.merges.size(); ++i) {
    const Node& merge = *conditional.merges[i];
    Values outputs;
    if (!results.empty()) outputs.push_back(results[i]);
    if (!results.empty() && ReadsIndex(merge)) outputs.push_back(results[next_index++]);
    nodes_.BindOutputs(builder, merge, outputs, track.has_doubt);
  }
}

// Halving keeps the nesting shallow however many branches there are.
Values BlockLowering::LowerBranches(Builder& builder, const Conditional& conditional,
                                    Value* selector, int64_t begin, int64_t end,
                                    DoubtTracker& track) {
  if (end - begin == 1) {
    const Block& branch = conditional.branches[begin];
    Values results = Lower(builder, branch, track);
    for (size_t i = 0; i < conditional.merges.size(); ++i) {
      const Values& inputs = conditional.merges[i]->inputs();
      const int64_t arrived = std::ranges::find(inputs, branch.results[i]) - inputs.begin();
      if (!ReadsIndex(*conditional.merges[i])) continue;
      results.push_back(builder.Scalar(DType::kInt32, arrived));
    }
    return results;
  }
  builder.SetOrigin(conditional.merges[0]->name);
  const int64_t middle = (begin + end) / 2;
  Value* is_upper = selector;
  if (selector->dtype() != DType::kBool) {
    is_upper = builder.Less(middle - 1, selector);
    const bool has_default = end == std::ssize(conditional.branches);
    if (has_default) is_upper = builder.Or(is_upper, builder.Less(selector, 0));
  }
  return BuildIf(
      builder, is_upper,
      [&](Builder& inner) {
        return LowerBranches(inner, conditional, selector, middle, end, track);
      },
      [&](Builder& inner) {
        return LowerBranches(inner, conditional, selector, begin, middle, track);
      });
}

// Once one loop is past the limit, all fail at once. Otherwise each loop around it would use up its
// own passes too.
void BlockLowering::CountPass(const WhileLoop& loop) {
  most_passes_ = std::max(most_passes_, ++passes_[&loop]);
  if (most_passes_ > kMostLoopPasses) {
    FailUnsupported("the shapes in the model's loops are not settled after ", kMostLoopPasses,
                    " passes");
  }
}

// The nodes of the test that no loop variable reaches, such as the length that a counter is
// compared with. They are lowered once, outside the loop, so passes can see that they stay the
// same.
NodeSet BlockLowering::SameInEachTest(const WhileLoop& loop) const {
  NodeSet same;
  NodeSet varying(loop.variables.begin(), loop.variables.end());
  for (const Step& step : loop.test.steps) {
    const auto* node = std::get_if<const Node*>(&step);
    if (node == nullptr) break;
    const auto varies = [&](const Value* input) {
      while (!nodes_.cut().contains(input) && IsGate(*input->producer()))
        input = input->producer()->input(0);
      return varying.contains(input->producer());
    };
    const bool is_pure =
        IsOneOf((*node)->op, {"Add", "AddV2", "Cast", "Const", "Identity", "Max", "Maximum",
                              "Minimum", "Shape", "Size", "StridedSlice", "Sub"});
    (is_pure && std::ranges::none_of((*node)->inputs(), varies) ? same : varying).insert(*node);
  }
  return same;
}

// TensorFlow tests before each iteration. ONNX takes the first test as an input, and has the body
// make the next one.
void BlockLowering::LowerLoop(Builder& builder, const WhileLoop& loop) {
  DoubtTracker track;
  const auto bind_variables = [&](const Values& values, bool is_doubtful) {
    for (size_t i = 0; i < values.size(); ++i) {
      nodes_.BindInside(loop.variables[i]->output(), {values[i], is_doubtful});
    }
  };
  const Node& first_exit = *loop.exits[0].node;
  const Values results = Guarded(first_exit, track, [&] {
    CountPass(loop);
    LoopStart start;
    for (const Node* variable : loop.variables) {
      start.carried.push_back(track(Find(builder, InitialValueOf(*variable))));
      start.types.push_back(start.carried.back()->type);
      if (builder.depth() >= kDepthToReuseTypes && carried_types_.contains(variable)) {
        start.types.back() = Join(start.types.back(), carried_types_.at(variable));
      }
    }
    const bool starts_in_doubt = track.has_doubt;
    bind_variables(start.carried, starts_in_doubt);
    start.condition = Lower(builder, loop.test, track)[0];
    const NodeSet same = SameInEachTest(loop);
    const size_t earlier_failures = nodes_.failures.size();

    builder.SetOrigin(first_exit.name.substr(0, first_exit.name.rfind('/')));
    return BuildLoop(builder, start, [&](Builder& inner, Value* /*iteration*/, const Values& now) {
      CountPass(loop);
      nodes_.failures.erase(nodes_.failures.begin() + earlier_failures, nodes_.failures.end());
      bind_variables(now, starts_in_doubt);
      LoopStep step = {Lower(inner, loop.body, track)};
      bool has_doubts = starts_in_doubt;
      for (size_t i = 0; i < now.size(); ++i) {
        carried_types_[loop.variables[i]] = now[i]->type;
        if (!Find(inner, loop.body.results[i]).is_doubtful) continue;
        step.carried[i] = Opaque(inner, WithoutSizes(now[i]->type));
        has_doubts = true;
      }
      bind_variables(step.carried, has_doubts);
      step.goes_on = Lower(inner, loop.test, track, same)[0];
      return step;
    });
  });
  for (const auto& [exit, variable] : loop.exits) {
    nodes_.BindOutputs(builder, *exit, results.empty() ? Values{} : Values{results[variable]},
                       track.has_doubt);
  }
}

}  // namespace

Values LowerBlock(NodeLowering& nodes, Builder& builder, const Block& block) {
  DoubtTracker track;
  return BlockLowering(nodes).Lower(builder, block, track);
}

}  // namespace tf2onnx
