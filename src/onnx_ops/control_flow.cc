#include "onnx_ops/control_flow.h"

#include "base/limits.h"
#include "ir/match.h"
#include "ir/regions.h"
#include "onnx_ops/run_checks.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

struct RegionUnderWay {
  explicit RegionUnderWay(Builder& outer) : builder(*graph, outer) {
    if (builder.depth() > kDeepestRegion) {
      FailUnsupported("loops and conditionals nest more than ", kDeepestRegion,
                      " deep, which no ONNX reader can load");
    }
  }

  void AddOutputs(const Values& values) {
    for (Value* value : values) graph->AddOutput("", builder.Local(value));
  }

  std::shared_ptr<Graph> graph = std::make_shared<Graph>();
  Builder builder;
};

void Append(Values& values, const Values& more) {
  values.insert(values.end(), more.begin(), more.end());
}

Value* AsScalar(Builder& b, Value* value) {
  return value != nullptr ? b.Reshape(value, Ints{}) : nullptr;
}

Type StackedType(const Type& element, const Dim& count) {
  if (element.dtype == DType::kString)
    FailInternal("ONNX Runtime crashes on a Loop that stacks strings");
  if (!element.shape) return {element.dtype, std::nullopt};
  Dims dims = {count};
  for (const Dim& dim : *element.shape) dims.push_back(dim.is_static() ? dim : Dim());
  return {element.dtype, dims};
}

// Generalizes each type so that it also covers the value in `next`. Returns whether any changed.
bool Relax(std::vector<Type>& types, const Values& next) {
  bool changed = false;
  for (size_t i = 0; i < types.size(); ++i) {
    const Type joined = Join(types[i], next.at(i)->type);
    changed = changed || !SameType(joined, types[i]);
    types[i] = joined;
  }
  return changed;
}

}  // namespace

Values BuildIf(Builder& builder, Value* condition, const Branch& if_true, const Branch& if_false) {
  if (const std::optional<double> known = ConstantScalar(condition)) {
    return (*known != 0 ? if_true : if_false)(builder);
  }
  Values inputs = {condition};
  Attributes attributes;
  std::vector<Type> types;
  for (const Branch* branch : {&if_true, &if_false}) {
    RegionUnderWay region(builder);
    region.AddOutputs(AfterRunChecks(region.builder, (*branch)(region.builder)));
    if (branch == &if_true) {
      for (const Value* result : region.graph->outputs()) types.push_back(result->type);
    }
    Relax(types, region.graph->outputs());
    Append(inputs, region.builder.captures());
    attributes.Set(branch == &if_true ? "then_branch" : "else_branch",
                   Region{region.graph, branch == &if_true ? 0 : 1});
  }
  Node* node = builder.Raw("If", inputs, attributes, types);
  TrimRegions(*node);
  return node->outputs();
}

Values BuildLoop(Builder& builder, const LoopStart& start, const LoopBody& body) {
  Value* limit = start.trip_count ? AsScalar(builder, builder.Int64(start.trip_count)) : nullptr;
  Values inputs = {limit, AsScalar(builder, start.condition)};
  Append(inputs, start.carried);
  std::vector<Type> types = start.types;
  for (size_t i = types.size(); i < start.carried.size(); ++i) {
    types.push_back(start.carried[i]->type);
  }
  while (true) {
    RegionUnderWay region(builder);
    Builder& inner = region.builder;
    Value* iteration = inner.Input("", {DType::kInt64, Dims{}});
    Value* running = inner.Input("", {DType::kBool, Dims{}});
    Values carried;
    for (const Type& type : types) carried.push_back(inner.Input("", type));
    const LoopStep step = body(inner, iteration, carried);
    if (Relax(types, step.carried)) continue;

    region.AddOutputs({step.goes_on != nullptr ? AsScalar(inner, step.goes_on) : running});
    region.AddOutputs(AfterRunChecks(inner, step.carried));
    region.AddOutputs(AfterRunChecks(inner, step.stacked));
    // ONNX ignores the body's condition where the Loop is given none.
    if (inputs[1] == nullptr && step.goes_on != nullptr)
      inputs[1] = builder.Scalar(DType::kBool, 1);
    Dim count = limit != nullptr && inputs[1] == nullptr ? ElementsOf(limit)->at(0) : Dim();
    if (!count.IsNonNegative()) count = Dim();
    for (const Value* stacked : step.stacked) types.push_back(StackedType(stacked->type, count));
    Append(inputs, inner.captures());
    Node* node = builder.Raw("Loop", inputs, {{"body", Region{region.graph}}}, types);
    TrimRegions(*node);
    return node->outputs();
  }
}

Values RepeatSteps(Builder& b, Value* count, Values carried, const LoopBody& body,
                   int64_t most_unrolled) {
  const std::optional<double> known = ConstantScalar(count);
  if (!known || *known > static_cast<double>(most_unrolled)) {
    return BuildLoop(b, {.trip_count = count, .carried = carried}, body);
  }
  std::vector<Values> stacks;
  for (int64_t i = 0; i < static_cast<int64_t>(*known); ++i) {
    const LoopStep step = body(b, b.Scalar(DType::kInt64, i), carried);
    carried = step.carried;
    stacks.resize(step.stacked.size());
    for (size_t j = 0; j < stacks.size(); ++j) {
      stacks[j].push_back(b.Unsqueeze(step.stacked[j], {0}));
    }
  }
  for (const Values& stack : stacks) carried.push_back(b.Concat(stack));
  return carried;
}

}  // namespace tf2onnx
