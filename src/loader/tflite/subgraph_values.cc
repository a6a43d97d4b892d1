#include "loader/tflite/subgraph_values.h"

#include "absl/strings/ascii.h"
#include "loader/defects.h"
#include "onnx_ops/tensor_math.h"
#include "onnx_ops/tensor_movement.h"
#include "tf_ops/graph_edits.h"
#include "tflite_ops/options.h"
#include "tflite_ops/source_ops.h"

namespace tf2onnx {

SubgraphValues::SubgraphValues(TfliteReading& reading, int64_t subgraph, Graph& graph,
                               StateFlow& state)
    : reading_(reading),
      subgraph_index_(subgraph),
      subgraph_(reading.file.Subgraph(subgraph)),
      graph_(graph),
      state_(state),
      names_(CountOf(subgraph_.tensors())),
      values_(names_.size()) {
  const auto name = [&](int64_t index, const char* role, size_t number) {
    const std::string own = TextOf(tensor(index).name());
    if (names_[index].empty())
      names_[index] = reading.names.Take(own.empty() ? absl::StrCat(role, number) : own);
  };
  // Where names repeat, the inputs and outputs keep theirs.
  for (const auto& [role, list] :
       {std::pair("input_", subgraph_.inputs()), {"output_", subgraph_.outputs()}}) {
    for (int64_t i = 0; i < CountOf(list); ++i) name(list->Get(i), role, i);
  }
  for (int64_t i = 0; i < std::ssize(names_); ++i) name(i, "tensor_", i);
}

void SubgraphValues::Describe(Value& value, int64_t index) {
  const tflite::Tensor& declared = tensor(index);
  value.type = DeclaredType(declared);
  const auto read_quantization = [&] {
    if (value.dtype() == DType::kUnknown)
      FailUnsupported("the type ", tflite::EnumNameTensorType(declared.type()),
                      " is not supported");
    value.quantization = reading_.tensors.QuantizationOf(subgraph_, declared);
  };
  if (value.producer() != nullptr) {
    RecordingDefect(*value.producer(), read_quantization);
  } else {
    read_quantization();
  }
  // Wider integers with a scale are biases or plain numbers, unless QUANTIZE makes them.
  const bool stands_for_floats = SizeOf(value.dtype()) <= 2 || (value.producer() != nullptr &&
                                                                value.producer()->op == "QUANTIZE");
  if (reading_.dequantize && value.quantization && stands_for_floats)
    value.type.dtype = DType::kFloat32;
}

Value* SubgraphValues::Bind(Value* value, int64_t index) {
  Describe(*value, index);
  // A tensor may be written twice.
  value->name = values_[index] == nullptr ? names_[index] : reading_.names.Take(names_[index]);
  indices[value->name] = index;
  if (tensor(index).is_variable()) {
    ReadVariable(index);
    state_.Write(SlotOf(index), value);
  }
  return values_[index] = value;
}

Slot SubgraphValues::SlotOf(int64_t index) const {
  const std::string own = TextOf(tensor(index).name());
  return {Slot::Kind::kTensor, own.empty() ? absl::StrCat("tensor_", index) : own, "",
          subgraph_index_, index};
}

// It starts at 0, or at an int8 zero point, whatever its buffer holds.
Value* SubgraphValues::ReadVariable(int64_t index) {
  Value like({}, nullptr, 0);
  Describe(like, index);
  const Ints shape = IntsOf(tensor(index).shape());
  if (!IsNumberOrBool(like.dtype()) ||
      ElementCount(shape) > kMostRepeatedNumberBytes / SizeOf(like.dtype()))
    FailUnsupported("the variable ", names_[index], " can't be ", ToString(like.type));
  if (!like.has_rank()) like.type.shape.emplace();
  const bool has_zero_point =
      like.dtype() == DType::kInt8 && like.quantization && like.quantization->zero.size() == 1;
  state_.StartWith(SlotOf(index),
                   Tensor::Splat(has_zero_point ? like.quantization->zero
                                                : Tensor::FromInts(like.dtype(), {}, {0}),
                                 shape));
  return state_.Read(SlotOf(index), like);
}

Value* SubgraphValues::Get(int64_t index) {
  const tflite::Tensor& declared = tensor(index);
  if (declared.is_variable()) return ReadVariable(index);
  if (values_[index] != nullptr) return values_[index];
  Node& node = *graph_.AddNode("Const", names_[index], {});
  Value* value = Bind(node.AddOutput({}), index);
  const bool has_data = reading_.tensors.HasData(declared);
  RecordingDefect(node, [&] {
    if (!has_data) FailInvalid("it is read, but has no data and no operator makes it");
    if (node.defect) return;
    node.attributes.Set("value", reading_.tensors.Data(declared));
    value->type.shape = value->constant()->type().shape;
    if (!FromTflite(declared.type()))
      node.attributes.Set(kStoredType,
                          absl::AsciiStrToLower(tflite::EnumNameTensorType(declared.type())));
  });
  return value;
}

Value* SubgraphValues::GetAsSigned(int64_t index) {
  Value* stored = Get(index);
  const Tensor* levels = stored->constant();
  if (levels == nullptr || levels->dtype() != DType::kUInt8 || !stored->quantization) return stored;
  Value* value =
      AddConst(graph_, names_[index], Reinterpreted(*levels, DType::kInt8, levels->shape()));
  Quantization quantization = *stored->quantization;
  quantization.zero = Tensor::FromInts(DType::kInt8, {}, {0});
  value->quantization = std::make_shared<Quantization>(quantization);
  if (reading_.dequantize) value->type.dtype = DType::kFloat32;
  return value;
}

bool SubgraphValues::IsScratch(int64_t index) const {
  const tflite::Tensor& declared = tensor(index);
  return values_[index] == nullptr && !declared.is_variable() &&
         !reading_.tensors.HasData(declared);
}

bool SubgraphValues::GiveFirstValue(int64_t variable, int64_t constant) {
  if (!tensor(variable).is_variable()) return false;
  const Value* stored = Get(constant);
  if (stored->constant() == nullptr) return false;
  if (stored->dtype() != DType::kFloat16 ||
      tensor(variable).type() != tflite::TensorType::FLOAT32 ||
      stored->constant()->shape() != IntsOf(tensor(variable).shape())) {
    FailUnsupported("the variable ", names_[variable], " can't start from ", ToString(stored->type),
                    kTrySource);
  }
  state_.StartWith(SlotOf(variable), Converted(*stored->constant(), DType::kFloat32));
  return true;
}

Value* SubgraphValues::AddOutput(Node& node, int64_t index) {
  return Bind(node.AddOutput({}), index);
}

Value* SubgraphValues::AddRegionInput(int64_t index) {
  if (tensor(index).is_variable())
    FailInvalid("the input ", names_[index], " of a subgraph is a variable");
  return Bind(graph_.AddInput("", {}), index);
}

void SubgraphValues::AddOverwrite(Node& node, int64_t index) {
  Value* value = node.AddOutput({});
  Describe(*value, index);
  state_.Write(SlotOf(index), value);
}

}  // namespace tf2onnx
