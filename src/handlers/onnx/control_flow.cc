#include "onnx_ops/control_flow.h"

#include "handlers/onnx/arguments.h"
#include "onnx_ops/einsum_labels.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {
namespace {

Values RunRegion(const NodeContext& node, Builder& b, const char* name, const Values& inputs,
                 int64_t result_count) {
  Values results = node.Run(b, *node.attr<Region>(name).graph, inputs);
  if (std::ssize(results) != result_count)
    FailInvalid("its ", name, " has ", results.size(), " outputs");
  return results;
}

Value* OfType(Value* value, DType dtype) {
  if (value->dtype() != dtype)
    FailInvalid("expected ", NameOf(dtype), ", got ", ToString(value->type));
  return value;
}

Values InputsBetween(const NodeContext& node, int64_t begin, int64_t end) {
  Values values;
  for (int64_t i = begin; i < end; ++i) values.push_back(node.input(i));
  return values;
}

LoopStep StepOf(const Values& results, const Values& carried) {
  if (results.size() < carried.size()) FailInvalid("it has too few outputs");
  const auto split = results.begin() + std::ssize(carried);
  for (size_t i = 0; i < carried.size(); ++i) OfType(results[i], carried[i]->dtype());
  if (std::ranges::count(split, results.end(), DType::kString, &Value::dtype) > 0)
    FailUnsupported("stacking strings is not supported");
  return {{results.begin(), split}, {split, results.end()}};
}

Values If(NodeContext& node) {
  std::vector<DType> dtypes;
  const auto branch = [&](const char* name) {
    return [&, name](Builder& b) {
      const Values results = RunRegion(node, b, name, {}, node.output_count());
      for (size_t i = 0; i < results.size(); ++i) {
        if (i == dtypes.size()) dtypes.push_back(results[i]->dtype());
        OfType(results[i], dtypes[i]);
      }
      return results;
    };
  };
  return BuildIf(node.builder(), OfType(node.scalar_input(0), DType::kBool), branch("then_branch"),
                 branch("else_branch"));
}

Values Loop(NodeContext& node) {
  const auto optional = [&](int64_t i, DType dtype) {
    return node.optional_input(i) != nullptr ? OfType(node.input(i), dtype) : nullptr;
  };
  // ONNX Runtime heeds the body's condition even where the Loop is given none.
  Value* condition = optional(1, DType::kBool);
  if (condition == nullptr) condition = node.builder().Scalar(DType::kBool, 1);
  const LoopStart start = {optional(0, DType::kInt64),
                           InputsBetween(node, 2, std::ssize(node.inputs())), condition};
  return BuildLoop(node.builder(), start, [&](Builder& b, Value* turn, const Values& carried) {
    const Values inputs = Chained<Value*>({{turn, b.Scalar(DType::kBool, 1)}, carried});
    const Values results = RunRegion(node, b, "body", inputs, node.output_count() + 1);
    LoopStep step = StepOf({results.begin() + 1, results.end()}, carried);
    step.goes_on = OfType(results[0], DType::kBool);
    return step;
  });
}

Values Scan(NodeContext& node) {
  Builder& b = node.builder();
  if (SourceOpset(node) < 9) FailUnsupported("opset 8's form, with a batch, is not supported");
  const int64_t count = node.attr<int64_t>("num_scan_inputs");
  if (count < 1 || count > std::ssize(node.inputs()))
    FailInvalid("it can't scan ", count, " inputs");
  const int64_t states = std::ssize(node.inputs()) - count;
  const auto setting = [&](const char* name, int64_t i) {
    const Ints numbers = node.attr_or(name, Ints(i + 1, 0));
    if (i >= std::ssize(numbers)) FailInvalid("its ", name, " are too few");
    return numbers[i];
  };
  Values scanned = InputsBetween(node, states, states + count);
  Ints axes;
  for (int64_t i = 0; i < count; ++i) {
    axes.push_back(NormalizeAxis(setting("scan_input_axes", i), scanned[i]->rank()));
    if (setting("scan_input_directions", i) != 0) scanned[i] = Reversed(b, scanned[i], {axes[i]});
  }
  const LoopStart start = {SizeAlong(b, scanned[0], axes[0]), InputsBetween(node, 0, states)};
  Values results = BuildLoop(b, start, [&](Builder& inner, Value* turn, const Values& carried) {
    Values inputs = carried;
    for (int64_t i = 0; i < count; ++i) inputs.push_back(inner.Gather(scanned[i], turn, axes[i]));
    return StepOf(RunRegion(node, inner, "body", inputs, node.output_count()), carried);
  });
  for (int64_t i = 0; i < node.output_count() - states; ++i) {
    Value*& y = results[states + i];
    if (setting("scan_output_directions", i) != 0) y = Reversed(b, y, {0});
    Ints order = Iota(1, y->rank());
    order.insert(order.begin() + NormalizeAxis(setting("scan_output_axes", i), y->rank()), 0);
    y = b.Transpose(y, order);
  }
  return results;
}

}  // namespace

void RegisterOnnxControlFlow(Registry& registry) {
  registry.Add("If", If);
  registry.Add("Loop", Loop);
  registry.Add("Scan", Scan);
  registry.Limit({"If", "Loop", "Scan"}, "the limits of the ops inside");
  registry.Limit("If", "few ops take a result whose rank depends on the branch");
  registry.Limit("Scan", "from opset 9");
  registry.NotIn(Runtime::kLiteRt, {"If", "Loop", "Scan"});
}

}  // namespace tf2onnx
