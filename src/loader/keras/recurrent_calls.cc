#include "loader/keras/recurrent_calls.h"

#include "absl/strings/match.h"
#include "base/limits.h"
#include "keras_ops/built_ins.h"
#include "keras_ops/dtype_policy.h"
#include "loader/keras/python_values.h"

namespace tf2onnx {
namespace {

// The `units` of each state.
std::vector<KerasJson> StateSizesOf(const Layer& layer) {
  std::vector<KerasJson> sizes;
  const auto add = [&](std::string_view kind, const KerasJson& config) {
    sizes.insert(sizes.end(), absl::StrContains(kind, "LSTM") ? 2 : 1,
                 MemberOrNull(config, "units"));
  };
  if (layer.op != "RNN") add(layer.op, layer.config);
  for (const KerasJson& cell : MemberOrNull(layer.config, "cells"))
    add(TextOf(cell, "class_name"), MemberOrNull(cell, "config"));
  return sizes;
}

// Before Keras 3 they follow the sequence in the first argument.
Flows InitialStatesOf(const CallArguments& call) {
  const Flows first = call.FirstArgument();
  Flows states = first.size() > 1 ? Flows(first.begin() + 1, first.end())
                                  : call.FlowsIn(call.Argument(1, "initial_state"));
  std::erase_if(states, [](const Flow& flow) { return flow.value == nullptr; });
  return states;
}

// The sequence goes without its mask, which is among the arguments already if it applies.
CallArguments WithInitialStates(const CallArguments& call, const Flows& states) {
  const Flows first = call.FirstArgument();
  if (first.empty()) FailInvalid("a recurrent layer has no input");
  CallArguments result = CallArguments::On({{first[0].value}});
  result.kwargs = call.kwargs;
  for (const char* key : {"inputs", "sequences"}) result.kwargs.erase(key);
  for (KerasJson& argument : result.kwargs) {
    if (const Flows flows = call.FlowsIn(argument); !flows.empty())
      argument = result.Add({flows[0].value});
  }
  KerasJson& list = result.kwargs["initial_state"] = nullptr;
  for (const Flow& state : states) list.push_back(result.Add({state.value}));
  return result;
}

}  // namespace

int64_t OutputCountOf(const Layer& layer) {
  const bool returns_state =
      IsRecurrentLayer(layer.op) && MemberOrNull(layer.config, "return_state") == true;
  return returns_state ? 1 + std::ssize(StateSizesOf(layer)) : 1;
}

Values AddStateInputs(const Layer& layer, const std::string& name, const Dim& batch,
                      NodeMaker& nodes, CallArguments& call) {
  if (!IsRecurrentLayer(layer.op) || MemberOrNull(layer.config, "stateful") != true) return {};
  if (!InitialStatesOf(call).empty()) {
    // Keras 3 then never reads what it kept.
    if (nodes.version().IsAtLeast(3)) return {};
    FailUnsupported("it is stateful, and is also given an initial state");
  }
  const DType dtype = ParseDTypePolicy(MemberOrNull(layer.config, "dtype")).compute;
  if (!batch.is_static() || !IsFloat(dtype))
    FailInvalid("it is stateful, but the model's batch size is free");
  Flows states;
  Values values;
  for (const KerasJson& units : StateSizesOf(layer)) {
    if (!units.is_number_integer() || units < 1 || units > kLongestIndexList)
      FailUnsupported("only an LSTM, a GRU, a SimpleRNN or an RNN of their cells can be stateful");
    const std::string state = absl::StrCat(name, "/state_", states.size());
    const Tensor zeros =
        Tensor::Splat(Tensor::FromDoubles(dtype, {}, {0}), {batch.value(), units.get<int64_t>()});
    Value* value = nodes.Step(kKerasState, state, {nodes.Constant(state + "/zeros", zeros)},
                              {{"autocast", false}});
    value->type = zeros.type();
    states.push_back({value});
    values.push_back(value);
  }
  call = WithInitialStates(call, states);
  return values;
}

CallArguments CallOfDirection(const CallArguments& call, size_t direction) {
  const Flows states = InitialStatesOf(call);
  const auto middle = states.begin() + std::ssize(states) / 2;
  return WithInitialStates(
      call, direction == 0 ? Flows(states.begin(), middle) : Flows(middle, states.end()));
}

}  // namespace tf2onnx
