#include "loader/keras/masks.h"

#include "absl/strings/match.h"
#include "ir/match.h"
#include "keras_ops/built_ins.h"
#include "keras_ops/dtype_policy.h"

namespace tf2onnx {
namespace {

bool HasMask(const Flow& flow) { return flow.mask != nullptr; }

bool TakesSequence(const Layer& layer) {
  return IsRecurrentLayer(layer.op) || layer.kind == Layer::Kind::kBidirectional;
}

bool HasHeads(const Layer& layer) {
  return IsOneOf(layer.op, {"GroupedQueryAttention", "MultiHeadAttention"});
}

bool RemovesMasks(const Layer& layer, const KerasVersion& version) {
  return layer.op == "MultiHeadAttention" && version.IsAtLeast(3, 8);
}

bool IsMerge(const Layer& layer) {
  return IsOneOf(layer.op,
                 {"Add", "Average", "Concatenate", "Maximum", "Minimum", "Multiply", "Subtract"});
}

const Value* TensorOf(const Flow& flow) {
  return flow.tensor != nullptr ? flow.tensor : flow.value;
}

DType TypeNamedBy(const KerasJson& dtype) try {
  return ParseDTypePolicy(dtype).compute;
} catch (const Error&) {
  return DType::kUnknown;  // The layer's handler reports that.
}

// False where the layer works on a copy of another type.
bool TakesAsItIs(const Layer& layer, const Flow& flow) {
  return !IsFloat(flow.stated_dtype) ||
         TypeNamedBy(MemberOrNull(layer.config, "dtype")) == flow.stated_dtype;
}

// Functions know nothing of masks, but this one returns the very tensor that it gets.
bool IsIdleCast(const Layer& layer, const CallArguments& call, const Flow& input) {
  if (!IsOneOf(layer.op, {"ops.Cast", "ops.ConvertToTensor", "tf.cast", "tf.convert_to_tensor"}))
    return false;
  const KerasJson& dtype =
      layer.config.contains("dtype") ? layer.config["dtype"] : call.Argument(1, "dtype");
  return dtype.is_null() || TypeNamedBy(dtype) == input.stated_dtype;
}

bool ReturnsItsInput(const Layer& layer) {
  return absl::StrContains(layer.op, "Dropout") ||
         IsOneOf(layer.op, {"ActivityRegularization", "GaussianNoise", "Identity"}) ||
         (layer.op == "Activation" && MemberOrNull(layer.config, "activation") == "linear");
}

int64_t CountTensorArguments(const CallArguments& call) {
  const auto holds_tensor = [&](const KerasJson& argument) {
    return std::ranges::any_of(call.FlowsIn(argument),
                               [](const Flow& flow) { return flow.value != nullptr; });
  };
  return std::ranges::count_if(call.args, holds_tensor) +
         std::ranges::count_if(call.kwargs, holds_tensor);
}

void SetMasks(CallArguments& call, const std::string& name, const Flows& flows) {
  if (std::ranges::none_of(flows, HasMask)) return;
  if (std::ranges::any_of(flows, &Flow::mask_is_in_doubt))
    FailUnsupported(
        "its mask depends on the release of Keras, which the JSON does not state; add "
        "\"keras_version\" to it, or save the model as a .keras file");
  KerasJson list = KerasJson::array();
  for (const Flow& flow : flows) list.push_back(call.Add({flow.mask}));
  call.kwargs[name] = flows.size() == 1 ? list[0] : list;
}

// The masks that the call states itself, as the masks of flows.
Flows GivenMasks(const CallArguments& call, std::string_view name) {
  Flows flows = call.FlowsIn(MemberOrNull(call.kwargs, name));
  for (Flow& flow : flows) flow = {nullptr, flow.value};
  if (std::ranges::none_of(flows, HasMask)) flows.clear();
  return flows;
}

}  // namespace

// A list of None counts too, and before Keras 3 so does None itself.
bool MaskRules::StatesMask(const CallArguments& call) const {
  return version_.IsAtLeast(3) ? !MemberOrNull(call.kwargs, "mask").is_null()
                               : call.kwargs.contains("mask");
}

Flows MaskRules::MasksFor(const CallArguments& call, bool takes_given) const {
  if (takes_given && StatesMask(call)) return GivenMasks(call, "mask");
  Flows own = call.FirstArgument();
  // At first Keras 3 looked for the mask on the list itself.
  if (own.size() > 1 && version_.IsAtLeast(3) && !version_.IsAtLeast(3, 4)) own.clear();
  return own;
}

void MaskRules::PassMasksTo(const Layer& layer, CallArguments& call) const {
  const Flows own = call.FirstArgument();
  if (HasHeads(layer)) {
    size_t position = 0;
    for (const std::string name : {"query", "value", "key"}) {
      const Flows source = call.FlowsIn(call.Argument(position++, name));
      // Such a layer also ignores a `query_mask` that it is given.
      if (name == "query" && RemovesMasks(layer, version_)) call.kwargs.erase("query_mask");
      if (version_.IsAtLeast(2, 10) && GivenMasks(call, name + "_mask").empty())
        SetMasks(call, name + "_mask", source);
    }
  } else if (IsOneOf(layer.op, {"Maximum", "Minimum", "Multiply"})) {
    Flows flows = own;
    for (Flow& flow : flows) flow.mask_is_in_doubt = is_guess_ && HasMask(flow);
    if (version_.IsAtLeast(3, 4)) SetMasks(call, "masks", flows);
  } else if (TakesSequence(layer) ||
             IsOneOf(layer.op,
                     {"AdditiveAttention", "Attention", "GlobalAveragePooling1D", "Softmax"}) ||
             (layer.op == "GroupNormalization" && !version_.IsAtLeast(3))) {
    // Keras 3 fills in `mask` only if no other argument has a tensor, as an initial state does.
    if (StatesMask(call) || (version_.IsAtLeast(3) && CountTensorArguments(call) > 1)) return;
    SetMasks(call, "mask", TakesSequence(layer) && !own.empty() ? Flows{own[0]} : own);
  }
}

bool MaskRules::PassesMaskOn(const Layer& layer) const {
  const std::string& op = layer.op;
  if (TakesSequence(layer) || layer.kind == Layer::Kind::kTimeDistributed) {
    const Layer& sequence = layer.kind == Layer::Kind::kBidirectional ? layer.inner[0] : layer;
    return !version_.IsAtLeast(3, 16) &&
           (!TakesSequence(layer) || MemberOrNull(sequence.config, "return_sequences") == true);
  }
  if (HasHeads(layer)) return version_.IsAtLeast(2, 10);
  if (IsOneOf(op, {"Identity", "Normalization", "Rescaling", "TernaryDense"}))
    return version_.IsAtLeast(3);
  return absl::StrContains(op, "Dropout") || op.ends_with("ReLU") ||
         IsOneOf(op, {"Activation", "ActivityRegularization", "AdditiveAttention", "Attention",
                      "BatchNormalization", "Dense", "ELU", "GaussianNoise", "GroupNormalization",
                      "LayerNormalization", "Softmax", "UnitNormalization"}) ||
         // We can't know better, and nothing after such a layer converts unless it is cut off.
         layer.holds_code;
}

// Up to Keras 3.3 a step counts if it does in all inputs, and since 3.4 if it does in any.
Flow MaskRules::MergedMask(const Layer& layer, const std::string& name,
                           const CallArguments& call) const {
  const Flows flows = MasksFor(call, false);
  const bool needs_one = version_.IsAtLeast(3, 4);
  if (std::ranges::none_of(flows, HasMask)) return {};
  if (layer.op == "Concatenate") {
    CallArguments joining = CallArguments::On(flows);
    joining.kwargs["masks"] = KerasJson::array();
    for (const Flow& flow : flows) joining.kwargs["masks"].push_back(joining.Add({flow.mask}));
    const KerasJson settings = {{"axis", MemberOrNull(layer.config, "axis")}};
    return {nullptr, nodes_.Call(kConcatenatedMask, name, settings, joining)->output(), is_guess_};
  }
  if (needs_one && !std::ranges::all_of(flows, HasMask)) return {};
  Flow merged = {.mask_is_in_doubt = is_guess_};
  for (const Flow& flow : flows) {
    if (!HasMask(flow) || flow.mask == merged.mask) continue;
    merged.mask = !HasMask(merged) ? flow.mask
                                   : nodes_.Step(needs_one ? "ops.LogicalOr" : "ops.LogicalAnd",
                                                 name, {merged.mask, flow.mask});
  }
  return merged;
}

Flow MaskRules::MaskAfter(const Layer& layer, const std::string& name,
                          const CallArguments& call) const {
  const Flows inputs = call.FirstArgument();
  if (inputs.empty() || inputs[0].value == nullptr) return {};
  if (layer.is_function())
    return IsIdleCast(layer, call, inputs[0]) ? inputs[0].As(nullptr) : Flow();
  Flow flow = MaskAfterLayer(layer, name + "/mask", call);
  if (HasMask(flow)) flow.stated_dtype = TypeNamedBy(MemberOrNull(layer.config, "dtype"));
  return flow;
}

Flow MaskRules::MaskAfterLayer(const Layer& layer, const std::string& name,
                               const CallArguments& call) const {
  const Flows inputs = call.FirstArgument();
  if (layer.op.ends_with("Embedding") && !layer.holds_code) {
    if (MemberOrNull(layer.config, "mask_zero") != true || call.Argument(1, "reverse") == true)
      return {};
    return {nullptr, nodes_.Step("ops.NotEqual", name, {inputs[0].value}, KerasJson::object(), 0)};
  }
  if (layer.op == "Masking")
    return {nullptr, nodes_.Step(kMaskOfMasking, name, {inputs[0].value},
                                 {{"dtype", MemberOrNull(layer.config, "dtype")},
                                  {"mask_value", MemberOrNull(layer.config, "mask_value")}})};
  if (IsMerge(layer)) return MergedMask(layer, name, call);
  if (!PassesMaskOn(layer)) return {};
  // From Keras 3.0 to 3.10, a mask that is given by hand serves only the layer that gets it.
  const Flows masks = MasksFor(call, !version_.IsAtLeast(3) || version_.IsAtLeast(3, 11));
  if (masks.empty()) return {};
  const bool differs_in_3_16 = TakesSequence(layer) || layer.kind == Layer::Kind::kTimeDistributed;
  return {.mask = masks[0].mask,
          .mask_is_in_doubt =
              HasMask(masks[0]) && (masks[0].mask_is_in_doubt || (is_guess_ && differs_in_3_16)),
          .tensor = ReturnsItsInput(layer) && TakesAsItIs(layer, inputs[0]) ? TensorOf(inputs[0])
                                                                            : nullptr};
}

void MaskRules::NoteRemovedMasks(const Layer& layer, const CallArguments& call) {
  if (!RemovesMasks(layer, version_)) return;
  size_t position = 0;
  for (const char* name : {"query", "value", "key"}) {
    for (const Flow& flow : call.FlowsIn(call.Argument(position++, name))) {
      if (TakesAsItIs(layer, flow)) unmasked_.insert(TensorOf(flow));
    }
  }
}

Flow MaskRules::Current(Flow flow) const {
  if (!HasMask(flow) || !unmasked_.contains(TensorOf(flow))) return flow;
  flow.mask_is_in_doubt = is_guess_;
  if (!is_guess_) flow.mask = nullptr;
  return flow;
}

}  // namespace tf2onnx
