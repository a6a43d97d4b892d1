#include "onnx_ops/libonnx.h"

#include <algorithm>
#include <array>

#include "absl/strings/numbers.h"
#include "onnx/defs/schema.h"
#include "onnx/defs/shape_inference.h"
#include "onnx_ops/builder.h"
#include "onnx_ops/schemas.h"

namespace tf2onnx {
namespace {

using onnx::AttributeProto;
using onnx::TensorProto;

constexpr auto kElementTypes = std::to_array<std::pair<DType, int>>({
    {DType::kBool, TensorProto::BOOL},
    {DType::kInt8, TensorProto::INT8},
    {DType::kInt16, TensorProto::INT16},
    {DType::kInt32, TensorProto::INT32},
    {DType::kInt64, TensorProto::INT64},
    {DType::kUInt8, TensorProto::UINT8},
    {DType::kUInt16, TensorProto::UINT16},
    {DType::kUInt32, TensorProto::UINT32},
    {DType::kUInt64, TensorProto::UINT64},
    {DType::kFloat16, TensorProto::FLOAT16},
    {DType::kBFloat16, TensorProto::BFLOAT16},
    {DType::kFloat32, TensorProto::FLOAT},
    {DType::kFloat64, TensorProto::DOUBLE},
    {DType::kString, TensorProto::STRING},
});

struct AttributeWriter {
  AttributeProto& proto;

  void operator()(int64_t value) const {
    proto.set_type(AttributeProto::INT);
    proto.set_i(value);
  }
  void operator()(DType dtype) const { (*this)(int64_t{ToOnnx(dtype)}); }
  void operator()(float value) const {
    proto.set_type(AttributeProto::FLOAT);
    proto.set_f(value);
  }
  void operator()(const std::string& value) const {
    proto.set_type(AttributeProto::STRING);
    proto.set_s(value);
  }
  void operator()(const Tensor& tensor) const {
    proto.set_type(AttributeProto::TENSOR);
    ToOnnx(tensor, /*with_elements=*/true, *proto.mutable_t());
  }
  void operator()(const Ints& values) const {
    proto.set_type(AttributeProto::INTS);
    proto.mutable_ints()->Add(values.begin(), values.end());
  }
  void operator()(const std::vector<DType>& dtypes) const {
    proto.set_type(AttributeProto::INTS);
    for (const DType dtype : dtypes) proto.add_ints(ToOnnx(dtype));
  }
  void operator()(const std::vector<float>& values) const {
    proto.set_type(AttributeProto::FLOATS);
    proto.mutable_floats()->Add(values.begin(), values.end());
  }
  void operator()(const std::vector<std::string>& values) const {
    proto.set_type(AttributeProto::STRINGS);
    proto.mutable_strings()->Add(values.begin(), values.end());
  }
  void operator()(const auto& /*other*/) const {
    FailInternal("ONNX has no attributes of the kind of '", proto.name(), "'");
  }
};

// Presents one node to libonnx's inference. A symbolic size is passed as its index in `symbolic_`.
class NodeInference : public onnx::InferenceContext {
 public:
  explicit NodeInference(const Node& node)
      : node_(node),
        input_types_(node.inputs().size()),
        input_data_(node.inputs().size()),
        output_types_(node.output_count()) {
    for (const auto& [name, value] : node.attributes) {
      ToOnnx(name, value, attributes_.emplace_back());
    }
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      if (const Value* input = node.inputs()[i]) Describe(input->type, input_types_[i]);
    }
  }

  const AttributeProto* getAttribute(const std::string& name) const override {
    const auto found = std::ranges::find(attributes_, name, &AttributeProto::name);
    return found != attributes_.end() ? &*found : nullptr;
  }
  size_t getNumInputs() const override { return input_types_.size(); }
  const onnx::TypeProto* getInputType(size_t index) const override {
    return node_.optional_input(index) != nullptr ? &input_types_[index] : nullptr;
  }
  const TensorProto* getInputData(size_t index) const override {
    const Value* input = node_.optional_input(index);
    const Tensor* tensor = input != nullptr ? input->constant() : nullptr;
    if (tensor == nullptr || tensor->size() > kMostArgumentElements) return nullptr;
    if (!input_data_[index].has_data_type()) ToOnnx(*tensor, true, input_data_[index]);
    return &input_data_[index];
  }
  size_t getNumOutputs() const override { return output_types_.size(); }
  onnx::TypeProto* getOutputType(size_t index) override { return &output_types_.at(index); }
  onnx::GraphInferencer* getGraphAttributeInferencer(const std::string& /*name*/) override {
    return nullptr;
  }
  const onnx::SparseTensorProto* getInputSparseData(size_t /*index*/) const override {
    return nullptr;
  }
  const onnx::TensorShapeProto* getSymbolicInput(size_t /*index*/) const override {
    return nullptr;
  }

  Type OutputType(int64_t index) const {
    const auto& proto = output_types_[index].tensor_type();
    const auto* known =
        std::ranges::find(kElementTypes, proto.elem_type(), &std::pair<DType, int>::second);
    if (known == kElementTypes.end()) FailInternal("libonnx gave no type for ", node_.op);
    if (!proto.has_shape()) return {known->first, std::nullopt};
    Dims dims;
    for (const auto& dim : proto.shape().dim()) {
      if (size_t position = 0; absl::SimpleAtoi(dim.dim_param(), &position)) {
        dims.push_back(symbolic_.at(position));
      } else {
        dims.push_back(dim.has_dim_value() ? Dim(dim.dim_value()) : Dim());
      }
    }
    return {known->first, dims};
  }

 private:
  // Larger constants are hidden from libonnx. This fits the sizes of any Split; inference never
  // needs weights.
  static constexpr int64_t kMostArgumentElements = 1 << 20;

  void Describe(const Type& type, onnx::TypeProto& proto) {
    proto.mutable_tensor_type()->set_elem_type(ToOnnx(type.dtype));
    if (!type.shape) return;
    auto* shape = proto.mutable_tensor_type()->mutable_shape();
    for (const Dim& dim : *type.shape) {
      auto* described = shape->add_dim();
      if (dim.is_static()) described->set_dim_value(dim.value());
      if (!dim.is_symbolic()) continue;
      const auto same = [&](const Dim& other) { return other.SameAs(dim); };
      const size_t position = std::ranges::find_if(symbolic_, same) - symbolic_.begin();
      if (position == symbolic_.size()) symbolic_.push_back(dim);
      described->set_dim_param(absl::StrCat(position));
    }
  }

  const Node& node_;
  std::vector<AttributeProto> attributes_;
  std::vector<onnx::TypeProto> input_types_;
  mutable std::vector<TensorProto> input_data_;
  std::vector<onnx::TypeProto> output_types_;
  Dims symbolic_;
};

}  // namespace

void InferWithLibonnx(Node& node) {
  const onnx::OpSchema* schema = FindSchema(node.op, kCanonicalOpset);
  if (schema == nullptr) FailInternal("ONNX has no op called ", node.op);
  NodeInference inference(node);
  try {
    schema->GetTypeAndShapeInferenceFunction()(inference);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    std::string types;
    for (const Value* input : node.inputs()) {
      if (input != nullptr) absl::StrAppend(&types, " ", ToString(input->type));
    }
    FailInvalid(node.op, " can't take", types, ": ", error.what());
  }
  for (int64_t i = 0; i < node.output_count(); ++i) node.output(i)->type = inference.OutputType(i);
}

std::optional<std::string> SchemaViolationAt(const Node& node, int opset) {
  const onnx::OpSchema* schema = FindSchema(node.op, opset);
  if (schema == nullptr) return absl::StrCat("opset ", opset, " has no such op");
  using Parameter = onnx::OpSchema::FormalParameter;
  const auto is_list = [](const Parameter& each) {
    return each.GetOption() == onnx::OpSchema::Variadic;
  };
  // libonnx does not notice a missing input among variadic ones.
  if (node.op != "Loop" && std::ranges::any_of(schema->inputs(), is_list) &&
      std::ranges::count(node.inputs(), nullptr) > 0) {
    return "one of its inputs is left out";
  }
  onnx::NodeProto proto;
  proto.set_op_type(node.op);
  proto.set_name(node.name);
  for (const Value* input : node.inputs()) proto.add_input(input != nullptr ? "x" : "");
  for (int64_t i = 0; i < node.output_count(); ++i) proto.add_output("y");
  for (const auto& [name, value] : node.attributes) ToOnnx(name, value, *proto.add_attribute());
  NodeInference inference(node);
  try {
    schema->Verify(proto);
    schema->CheckInputOutputType(inference);
  } catch (const std::exception& error) {
    return error.what();
  }
  return std::nullopt;
}

int OpsetOfDefinition(const std::string& op) {
  return FindSchema(op, kCanonicalOpset)->SinceVersion();
}

int FirstOpsetWith(const std::string& op) {
  int opset = kLowestOpset;
  while (opset < kNewestOpset && FindSchema(op, opset) == nullptr) ++opset;
  return opset;
}

std::optional<std::string> AttributeMissingAt(const Node& node, int opset) {
  if (node.attributes.empty()) return std::nullopt;
  const onnx::OpSchema* schema = FindSchema(node.op, opset);
  for (const auto& [name, value] : node.attributes) {
    if (schema != nullptr && !schema->attributes().contains(name)) return name;
  }
  return std::nullopt;
}

DType FromOnnx(int64_t element_type) {
  for (const auto& [dtype, code] : kElementTypes) {
    if (code == element_type) return dtype;
  }
  if (element_type <= 0 || element_type > TensorProto::DataType_MAX)
    FailInvalid(element_type, " is no element type");
  FailUnsupported(TensorProto::DataType_Name(static_cast<int>(element_type)),
                  " tensors are not supported");
}

int ToOnnx(DType dtype) {
  if (HasFourBits(dtype)) return dtype == DType::kInt4 ? TensorProto::INT4 : TensorProto::UINT4;
  const auto* found = std::ranges::find(kElementTypes, dtype, &std::pair<DType, int>::first);
  if (found == kElementTypes.end()) FailUnsupported(NameOf(dtype), " tensors are not supported");
  return found->second;
}

void ToOnnx(const Tensor& tensor, bool with_elements, TensorProto& proto) {
  proto.set_data_type(ToOnnx(tensor.dtype()));
  proto.mutable_dims()->Add(tensor.shape().begin(), tensor.shape().end());
  if (!with_elements) return;
  if (tensor.dtype() == DType::kString) {
    proto.mutable_string_data()->Add(tensor.strings().begin(), tensor.strings().end());
  } else {
    proto.set_raw_data(tensor.Read().view());
  }
}

void ToOnnx(const std::string& name, const Attribute& attribute, AttributeProto& proto) {
  proto.set_name(name);
  std::visit(AttributeWriter{proto}, attribute);
}

}  // namespace tf2onnx
