#include "handlers/tensorflow/block_lowering.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "handlers/tensorflow/dialect.h"
#include "interface/input_types.h"
#include "ir/match.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/source_names.h"
#include "tf_ops/flow_ops.h"

namespace tf2onnx {
namespace {

// From this depth on, a loop starts from the types that it settled on before. Otherwise each loop
// around it would multiply the passes.
constexpr int kDepthToReuseTypes = 4;

Value* Opaque(Builder& builder, const Type& type) {
  return builder.Raw("Opaque", {}, {}, {type})->output();
}

Value* OpaqueFor(Builder& builder, const Value& source) {
  return Opaque(builder, LoweredType({source.dtype(), DeclaredShape(source)}));
}

// A pass may fail only because it assumed too many sizes, so the next keeps at least the rank.
Type WithoutSizes(Type type) {
  if (type.shape && !type.list) type.shape = Dims(type.shape->size());
  return type;
}

bool ReadsIndex(const Node& merge) { return !merge.output(1)->uses().empty(); }

}  // namespace

void BlockLowering::Bind(const Value* source, Value* value, bool is_doubtful) {
  InheritName(*value, source->name);
  bindings_[source] = {value, is_doubtful};
  types_[source] = SourceType(*source, value->type);
}

Values BlockLowering::Lower(Builder& builder, const Block& block) {
  return LowerSteps(builder, block, {});
}

BlockLowering::Binding BlockLowering::Find(Builder& builder, const Value* source) {
  auto found = bindings_.find(source);
  while (found == bindings_.end() && IsGate(*source->producer())) {
    source = source->producer()->input(0);
    found = bindings_.find(source);
  }
  Binding binding =
      found != bindings_.end() ? found->second : Binding{OpaqueFor(builder, *source), true};
  doubts_ += binding.is_doubtful;
  // A list stays as it is, so that a read can look at what it was made from.
  if (!binding.value->type.list) binding.value = builder.Local(binding.value);
  return binding;
}

Values BlockLowering::LowerSteps(Builder& builder, const Block& block, const NodeSet& skipped) {
  for (const Step& step : block.steps) {
    if (const auto* node = std::get_if<const Node*>(&step)) {
      if (!skipped.contains(*node)) LowerNode(builder, **node);
    } else if (const auto* conditional = std::get_if<std::unique_ptr<Conditional>>(&step)) {
      LowerConditional(builder, **conditional);
    } else if (const auto* loop = std::get_if<std::unique_ptr<WhileLoop>>(&step)) {
      LowerLoop(builder, **loop);
    } else {
      const auto& [tangled, error] = std::get<Tangle>(step);
      failures_.push_back({tangled, error});
      BindOutputs(builder, *tangled, {}, true);
    }
  }
  Values results;
  for (const Value* source : block.results) results.push_back(Find(builder, source).value);
  return results;
}

void BlockLowering::BindOutputs(Builder& builder, const Node& node, const Values& results,
                                bool is_doubtful) {
  for (const Value* source : node.outputs()) {
    const bool failed = source->index() >= std::ssize(results);
    Value* value = failed ? OpaqueFor(builder, *source) : results[source->index()];
    if (!cut_.contains(source)) {
      Bind(source, value, failed || is_doubtful);
    } else if (!bindings_.contains(source)) {
      Bind(source, bind_cut_(source, SourceType(*source, value->type)));
    }
  }
}

void BlockLowering::LowerNode(Builder& builder, const Node& node) {
  builder.SetOrigin(node.name);
  const int64_t doubts_before = doubts_;
  Values inputs;
  for (const Value* source : node.inputs()) inputs.push_back(Find(builder, source).value);
  const bool after_failure = doubts_ != doubts_before;
  Values results;
  try {
    NodeContext context(node, inputs, builder, {.opset = opset_});
    results = Dispatch(context, custom_ops_);
    if (!context.warnings().empty()) warnings_[&node] = context.warnings();
    if (std::ssize(results) < node.output_count()) {
      const Error unread(ErrorKind::kUnsupported,
                         absl::StrCat("only its first ", Counted(std::ssize(results), "output"),
                                      " can be converted"));
      failures_.push_back({&node, unread, std::ssize(results)});
    }
  } catch (const Error& error) {
    failures_.push_back({&node, error, 0, after_failure && error.kind() == ErrorKind::kNotStatic});
  }
  BindOutputs(builder, node, results, after_failure);
}

Values BlockLowering::Guarded(const Node& blamed, const std::function<Values()>& step) {
  const int64_t doubts_before = doubts_;
  try {
    return step();
  } catch (const Error& error) {
    failures_.push_back({&blamed, error, 0, doubts_ != doubts_before});
    return {};
  }
}

void BlockLowering::LowerConditional(Builder& builder, const Conditional& conditional) {
  const int64_t doubts_before = doubts_;
  const Values results = Guarded(*conditional.merges[0], [&] {
    Value* selector = Find(builder, conditional.selector).value;
    return LowerBranches(builder, conditional, selector, 0, std::ssize(conditional.branches));
  });
  size_t next_index = conditional.merges.size();
  for (size_t i = 0; i < conditional.merges.size(); ++i) {
    const Node& merge = *conditional.merges[i];
    Values outputs;
    if (!results.empty()) outputs.push_back(results[i]);
    if (!results.empty() && ReadsIndex(merge)) outputs.push_back(results[next_index++]);
    BindOutputs(builder, merge, outputs, doubts_ != doubts_before);
  }
}

// Halving keeps the nesting shallow however many branches there are.
Values BlockLowering::LowerBranches(Builder& builder, const Conditional& conditional,
                                    Value* selector, int64_t begin, int64_t end) {
  if (end - begin == 1) {
    const Block& branch = conditional.branches[begin];
    Values results = Lower(builder, branch);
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
      [&](Builder& inner) { return LowerBranches(inner, conditional, selector, middle, end); },
      [&](Builder& inner) { return LowerBranches(inner, conditional, selector, begin, middle); });
}

// Past the limit every loop fails, or each one around it would use up its passes too.
void BlockLowering::CountPass(const WhileLoop& loop) {
  most_passes_ = std::max(most_passes_, ++passes_[&loop]);
  if (most_passes_ > kMostLoopPasses) {
    FailUnsupported("the shapes in the model's loops are not settled after ", kMostLoopPasses,
                    " passes");
  }
}

// Such as the length that a counter is compared with. It then is known to stay the same.
NodeSet BlockLowering::SameInEachTest(const WhileLoop& loop) const {
  NodeSet same;
  NodeSet varying(loop.variables.begin(), loop.variables.end());
  for (const Step& step : loop.test.steps) {
    const auto* node = std::get_if<const Node*>(&step);
    if (node == nullptr) break;
    const auto varies = [&](const Value* input) {
      while (!cut_.contains(input) && IsGate(*input->producer()))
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
  const int64_t doubts_before = doubts_;
  const auto bind_variables = [&](const Values& values, bool is_doubtful) {
    for (size_t i = 0; i < values.size(); ++i) {
      bindings_[loop.variables[i]->output()] = {values[i], is_doubtful};
    }
  };
  const Node& first_exit = *loop.exits[0].node;
  const Values results = Guarded(first_exit, [&] {
    CountPass(loop);
    LoopStart start;
    for (const Node* variable : loop.variables) {
      start.carried.push_back(Find(builder, InitialValueOf(*variable)).value);
      start.types.push_back(start.carried.back()->type);
      if (builder.depth() >= kDepthToReuseTypes && carried_types_.contains(variable)) {
        start.types.back() = Join(start.types.back(), carried_types_.at(variable));
      }
    }
    const bool starts_in_doubt = doubts_ != doubts_before;
    bind_variables(start.carried, starts_in_doubt);
    start.condition = Lower(builder, loop.test)[0];
    const NodeSet same = SameInEachTest(loop);
    const size_t earlier_failures = failures_.size();

    builder.SetOrigin(first_exit.name.substr(0, first_exit.name.rfind('/')));
    return BuildLoop(builder, start, [&](Builder& inner, Value* /*iteration*/, const Values& now) {
      CountPass(loop);
      failures_.erase(failures_.begin() + earlier_failures, failures_.end());
      bind_variables(now, starts_in_doubt);
      LoopStep step = {Lower(inner, loop.body)};
      bool has_doubts = starts_in_doubt;
      for (size_t i = 0; i < now.size(); ++i) {
        carried_types_[loop.variables[i]] = now[i]->type;
        if (!Find(inner, loop.body.results[i]).is_doubtful) continue;
        step.carried[i] = Opaque(inner, WithoutSizes(now[i]->type));
        has_doubts = true;
      }
      bind_variables(step.carried, has_doubts);
      step.goes_on = LowerSteps(inner, loop.test, same)[0];
      return step;
    });
  });
  for (const auto& [exit, variable] : loop.exits) {
    BindOutputs(builder, *exit, results.empty() ? Values{} : Values{results[variable]},
                doubts_ != doubts_before);
  }
}

}  // namespace tf2onnx
