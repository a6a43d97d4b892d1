#include "emitter/tensorflow/tf_attributes.h"

#include <limits>

#include "emitter/tensorflow/repeated_value.h"
#include "tf_ops/tensor_proto.h"

namespace tf2onnx {
namespace {

tf::DataType Known(DType dtype) {
  if (dtype == DType::kUnknown) FailUnsupported("it has an element type that we don't know");
  return ToProto(dtype);
}

void Write(const Tensor& tensor, tf::TensorProto& proto) {
  proto.set_dtype(Known(tensor.dtype()));
  WriteShape(tensor.type().shape, *proto.mutable_tensor_shape());
  if (tensor.splat_element() != nullptr && !tensor.is_small()) {
    WriteRepeatedValue(*tensor.splat_element(), proto);
    return;
  }
  if (tensor.byte_size() > std::numeric_limits<int32_t>::max())
    FailUnsupported("it is larger than 2 GiB");
  if (tensor.dtype() == DType::kString) {
    proto.mutable_string_val()->Add(tensor.strings().begin(), tensor.strings().end());
    return;
  }
  const Bytes bytes = tensor.Read();
  proto.set_tensor_content(absl::MakeCordFromExternal(bytes.view(), [bytes] {}));
}

void Write(const Attributes& attributes,
           google::protobuf::RepeatedPtrField<tf::AttrEntry>& entries);

void Write(const FunctionRef& function, tf::NameAttrList& proto) {
  proto.set_name(function.name);
  if (function.attributes) Write(*function.attributes, *proto.mutable_attr());
}

struct AttrWriter {
  tf::AttrValue& proto;

  void operator()(int64_t value) const { proto.set_i(value); }
  void operator()(float value) const { proto.set_f(value); }
  void operator()(bool value) const { proto.set_b(value); }
  void operator()(const std::string& value) const { proto.set_s(value); }
  void operator()(DType dtype) const { proto.set_type(Known(dtype)); }
  void operator()(const Shape& shape) const { WriteShape(shape, *proto.mutable_shape()); }
  void operator()(const Tensor& tensor) const { Write(tensor, *proto.mutable_tensor()); }
  void operator()(const FunctionRef& function) const { Write(function, *proto.mutable_func()); }
  void operator()(const Region& /*region*/) const { FailInternal("a GraphDef has no regions"); }

  template <typename T>
  void operator()(const std::vector<T>& items) const {
    tf::AttrValue::ListValue& list = *proto.mutable_list();
    for (const T& item : items) {
      if constexpr (std::is_same_v<T, int64_t>) list.add_i(item);
      if constexpr (std::is_same_v<T, float>) list.add_f(item);
      if constexpr (std::is_same_v<T, std::string>) list.add_s(item);
      if constexpr (std::is_same_v<T, DType>) list.add_type(Known(item));
      if constexpr (std::is_same_v<T, Shape>) WriteShape(item, *list.add_shape());
      if constexpr (std::is_same_v<T, FunctionRef>) Write(item, *list.add_func());
    }
  }
};

void Write(const Attributes& attributes,
           google::protobuf::RepeatedPtrField<tf::AttrEntry>& entries) {
  for (const auto& [name, value] : attributes) {
    if (name.starts_with('_')) continue;
    tf::AttrEntry& entry = *entries.Add();
    entry.set_key(name);
    std::visit(AttrWriter{*entry.mutable_value()}, value);
  }
}

}  // namespace

void WriteShape(const Shape& shape, tf::TensorShapeProto& proto) {
  proto.set_unknown_rank(!shape);
  for (const Dim& dim : shape.value_or(Dims{}))
    proto.add_dim()->set_size(dim.is_static() ? dim.value() : -1);
}

void WriteAttributes(const std::string& node, const Attributes& attributes,
                     google::protobuf::RepeatedPtrField<tf::AttrEntry>& entries) {
  try {
    Write(attributes, entries);
  } catch (const Error& error) {
    Fail(error.kind(), "the node ", node, " can't be written to a GraphDef: ", error.what());
  }
}

int64_t WriteMessage(const google::protobuf::Message& message, AtomicFile& file) {
  const auto size = static_cast<int64_t>(message.ByteSizeLong());
  if (size > std::numeric_limits<int32_t>::max())
    FailUnsupported("the graph would take ", size, " bytes, and a GraphDef holds 2 GiB");
  const absl::Cord bytes = message.SerializeAsCord();
  for (const std::string_view chunk : bytes.Chunks()) file.Write(chunk);
  return size;
}

}  // namespace tf2onnx
