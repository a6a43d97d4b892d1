#include "handlers/node_lowering.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "base/limits.h"
#include "base/text.h"
#include "interface/input_types.h"
#include "ir/match.h"
#include "ir/regions.h"
#include "onnx_ops/source_names.h"

namespace tf2onnx {
namespace {

Value* OpaqueFor(Builder& builder, const Value& source) {
  return Opaque(builder, LoweredType({source.dtype(), DeclaredShape(source)}));
}

}  // namespace

void NodeLowering::Name(const Value& source, Value& value) const {
  const DialectRules& rules = options_.registry.RulesOf(source.producer()->dialect);
  InheritName(value, rules.name_for(source, value));
}

void NodeLowering::Bind(const Value* source, Binding binding) {
  Name(*source, *binding.value);
  bindings_[source] = binding;
  types[source] = SourceType(*source, binding.value->type);
}

void NodeLowering::BindOutputs(Builder& builder, const Node& node, const Values& results,
                               bool is_doubtful) {
  for (const Value* source : node.outputs()) {
    const bool failed = source->index() >= std::ssize(results);
    Value* value = failed ? OpaqueFor(builder, *source) : results[source->index()];
    if (value == nullptr) continue;
    if (!cut_.contains(source)) {
      Bind(source, {value, failed || is_doubtful});
    } else if (!IsBound(source)) {
      Bind(source, {bind_cut_(source, SourceType(*source, value->type))});
    }
  }
}

Binding NodeLowering::Find(Builder& builder, const Value* source) {
  if (source == nullptr) return {};
  const auto found = bindings_.find(source);
  if (found == bindings_.end()) return {OpaqueFor(builder, *source), true};
  Binding binding = found->second;
  // A list, or a value of free rank, stays as it is, so that a read can look at what it was made
  // from.
  const bool has_free_rank =
      !binding.value->has_rank() && MadeBy(binding.value, "LastAxes") != nullptr;
  if (!binding.value->type.list && !has_free_rank) binding.value = builder.Local(binding.value);
  return binding;
}

// The user's handlers come before ours.
Values NodeLowering::Dispatch(Builder& builder, const Node& node, const Values& sources) {
  if (node.defect) Fail(node.defect->kind(), node.defect->what());
  Values inputs(OwnInputCount(node));
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = Find(builder, sources[i]).value;
  NodeContext context(node, std::move(inputs), builder, *this);
  if (std::optional<Values> results = options_.custom_ops.Lower(context))
    return *std::move(results);
  return options_.registry.RulesOf(node.dialect).dispatch(context);
}

void NodeLowering::Lower(Builder& builder, const Node& node, const Values& sources) {
  builder.SetOrigin(node.name);
  current_ = &node;
  const bool after_failure = std::ranges::any_of(sources, [&](const Value* source) {
    const auto found = bindings_.find(source);
    return source != nullptr && (found == bindings_.end() || found->second.is_doubtful);
  });
  Values results;
  try {
    results = Dispatch(builder, node, sources);
    if (std::ssize(results) < node.output_count()) {
      const Error unread(ErrorKind::kUnsupported,
                         absl::StrCat("only its first ", Counted(std::ssize(results), "output"),
                                      " can be converted"));
      failures.push_back({{node, unread}, std::ssize(results)});
    }
  } catch (const Error& error) {
    failures.push_back({{node, error}, 0, after_failure && error.kind() == ErrorKind::kNotStatic});
  }
  BindOutputs(builder, node, results, after_failure);
}

Values NodeLowering::LowerGraph(Builder& builder, const Node& owner, const Graph& graph,
                                const Values& inputs) {
  if (!is_in_definition_ && ++region_runs_[&owner] > kMostLoopPasses)
    FailUnsupported("its shapes don't settle within ", kMostLoopPasses, " passes");
  if (graph.own_input_count() != std::ssize(inputs))
    FailInvalid("its graph takes ", graph.own_input_count(), " inputs, and is given ",
                inputs.size());
  for (const Value* input : graph.inputs()) {
    if (input->index() < std::ssize(inputs)) {
      BindInside(input, {inputs[input->index()]});
    } else {
      BindInside(input, Find(builder, CapturedBy(owner, input)));
    }
  }
  const absl::Cleanup restore = [&, origin = builder.origin(),
                                 was_in_definition = is_in_definition_] {
    builder.SetOrigin(origin);
    is_in_definition_ = was_in_definition;
  };
  is_in_definition_ = is_in_definition_ || RegionsOf(owner).empty();

  Values outputs = graph.outputs();
  std::erase(outputs, nullptr);
  // A handler may leave its last outputs out, which matters only if one is read.
  ValueSet left_out;
  for (const Node* node : Upstream(Producers(outputs), Edges::kData)) {
    try {
      if (!is_in_definition_) builder.SetOrigin(node->name);
      for (const Value* input : node->inputs()) {
        if (left_out.contains(input))
          FailUnsupported("it reads output ", input->index(), " of a ", input->producer()->op,
                          ", which can't be converted");
      }
      const Values results = Dispatch(builder, *node, node->inputs());
      for (int64_t i = std::ssize(results); i < node->output_count(); ++i)
        left_out.insert(node->output(i));
      for (int64_t i = 0; i < std::ssize(results); ++i) {
        if (results[i] == nullptr) continue;
        if (!is_in_definition_) Name(*node->output(i), *results[i]);
        BindInside(node->output(i), {results[i]});
      }
    } catch (const Error& error) {
      Fail(error.kind(), "its ", node->op, is_in_definition_ ? "" : " " + node->name, ": ",
           error.what());
    }
  }
  Values results;
  for (const Value* output : graph.outputs()) {
    if (output != nullptr && !IsBound(output)) FailInvalid("its graph lacks an output");
    results.push_back(Find(builder, output).value);
  }
  return results;
}

void NodeLowering::Warn(std::string message) {
  std::vector<std::string>& own = warnings[current_];
  if (std::ranges::count(own, message) == 0) own.push_back(std::move(message));
}

Value* Opaque(Builder& builder, const Type& type) {
  return builder.Raw("Opaque", {}, {}, {type})->output();
}

Type LoweredType(const Type& source) {
  Type lowered = {StorageType(source.dtype), source.shape};
  if (IsComplex(source.dtype) && lowered.shape) lowered.shape->emplace_back(2);
  return lowered;
}

Type SourceType(const Value& source, const Type& lowered) {
  if (lowered.list) return {source.dtype(), Dims{}};
  // An ONNX file need not state the types of the values inside its graph.
  Type type = {source.dtype() != DType::kUnknown ? source.dtype() : lowered.dtype, lowered.shape};
  if (IsComplex(type.dtype) && type.shape && !type.shape->empty()) type.shape->pop_back();
  return type;
}

}  // namespace tf2onnx
