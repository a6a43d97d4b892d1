#include "handlers/keras/layer_call.h"

#include "handlers/tensorflow_step.h"
#include "keras_ops/built_ins.h"

namespace tf2onnx {
namespace {

bool IsNothing(const KerasJson& json) {
  return json.is_null() ||
         (json.is_array() && !json.empty() && std::ranges::all_of(json, IsNothing));
}

// A function's `dtype` is an argument like any other.
bool HasPolicy(std::string_view op) {
  return !op.starts_with(kKerasOpPrefix) && !op.starts_with(kTensorFlowFunctionPrefix);
}

}  // namespace

LayerCall::LayerCall(NodeContext& node)
    : node_(node), record_(ToCallRecord(node.source().attributes)) {
  if (std::ssize(record_.weight_roles) > node.input_count()) FailInvalid("it lacks its weights");
  if (HasPolicy(op())) policy_ = ParseDTypePolicy(setting("dtype").json());
}

Value* LayerCall::Autocast(Value* x) const {
  const bool casts = HasPolicy(op()) && IsFloat(x->dtype()) && IsFloat(policy_.compute) &&
                     MemberOrNull(record_.settings, "autocast") != false;
  return casts ? builder().Cast(x, policy_.compute) : x;
}

Argument LayerCall::setting(std::string_view key) {
  read_names_.emplace(key);
  return {MemberOrNull(record_.settings, key), std::string(key), node_};
}

Argument LayerCall::argument(int64_t position, std::string_view name) {
  read_positions_.insert(position);
  read_names_.emplace(name);
  const bool is_given = position >= 0 && position < std::ssize(record_.args);
  return {is_given ? record_.args[position] : MemberOrNull(record_.kwargs, name), std::string(name),
          node_};
}

Values LayerCall::inputs() {
  Values values;
  for (const Argument& item : argument(0, "inputs").items())
    values.push_back(Autocast(item.tensor()));
  if (values.empty()) FailInvalid("it has no input");
  return values;
}

Value* LayerCall::input() {
  const Values values = inputs();
  if (values.size() != 1) FailInvalid("it takes one input, but is given ", values.size());
  return values[0];
}

const KerasJson& LayerCall::TakeSettings() {
  for (const auto& [key, value] : record_.settings.items()) read_names_.insert(key);
  return record_.settings;
}

void LayerCall::Ignore(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) read_names_.emplace(name);
}

bool LayerCall::has_weight(std::string_view role) const {
  return std::ranges::count(record_.weight_roles, role) > 0;
}

Value* LayerCall::stored_weight(std::string_view role, const Shape& shape) {
  const std::vector<std::string>& roles = record_.weight_roles;
  const auto found = std::ranges::find(roles, role);
  if (found == roles.end()) return nullptr;
  read_names_.emplace(role);
  Value* value = node_.input(node_.input_count() - (roles.end() - found));
  if (!Compatible(value->type.shape, shape)) {
    FailInvalid("its ", role, " has the shape ", ToString(value->type.shape), ", but must have ",
                ToString(shape));
  }
  return value;
}

Value* LayerCall::weight(std::string_view role, const Shape& shape) {
  Value* value = stored_weight(role, shape);
  if (value == nullptr) FailInvalid("it lacks its ", role);
  return Autocast(value);
}

Value* LayerCall::Tf(const std::string& op, const Values& inputs, Attributes attributes,
                     DType result) const {
  return TensorFlowStep(node_, op, inputs, std::move(attributes),
                        {result != DType::kUnknown ? result : inputs.at(0)->dtype()})
      .at(0);
}

void LayerCall::RefuseUnread() const {
  const auto check = [&](const char* kind, const std::string& name, const KerasJson& value) {
    if (IsNothing(value) || read_names_.contains(name) || MattersOnlyInTraining(name)) return;
    FailUnsupported("its ", kind, " '", name, "' is unknown, and could change the result");
  };
  for (const auto& [key, value] : record_.settings.items()) {
    if (key != "autocast") check("setting", key, value);
  }
  for (const auto& [key, value] : record_.kwargs.items()) check("argument", key, value);
  for (int64_t i = 0; i < std::ssize(record_.args); ++i) {
    if (!read_positions_.contains(i)) check("argument", absl::StrCat(i), record_.args[i]);
  }
  for (const std::string& role : record_.weight_roles) check("weight", role, true);
}

}  // namespace tf2onnx
