#include "emitter/tensorflow/repeated_value.h"

#include "ir/element.h"

namespace tf2onnx {
namespace {

// A complex number takes two entries.
template <typename Stored, typename Field>
void List(const Tensor& element, Field* field) {
  const Bytes bytes = element.Read();
  for (size_t i = 0; i < bytes.view().size() / sizeof(Stored); ++i) {
    field->Add(Load<Stored>(bytes.data(), i));
  }
}

}  // namespace

void WriteRepeatedValue(const Tensor& element, tf::TensorProto& proto) {
  // clang-format off
  switch (IsComplex(element.dtype()) ? element.dtype() : StorageType(element.dtype())) {
    case DType::kFloat16:
    case DType::kBFloat16: return List<uint16_t>(element, proto.mutable_half_val());
    case DType::kFloat32: return List<float>(element, proto.mutable_float_val());
    case DType::kFloat64: return List<double>(element, proto.mutable_double_val());
    case DType::kComplex64: return List<float>(element, proto.mutable_scomplex_val());
    case DType::kComplex128: return List<double>(element, proto.mutable_dcomplex_val());
    case DType::kBool: return List<bool>(element, proto.mutable_bool_val());
    case DType::kInt8: return List<int8_t>(element, proto.mutable_int_val());
    case DType::kUInt8: return List<uint8_t>(element, proto.mutable_int_val());
    case DType::kInt16: return List<int16_t>(element, proto.mutable_int_val());
    case DType::kUInt16: return List<uint16_t>(element, proto.mutable_int_val());
    case DType::kInt32: return List<int32_t>(element, proto.mutable_int_val());
    case DType::kUInt32: return List<uint32_t>(element, proto.mutable_uint32_val());
    case DType::kInt64: return List<int64_t>(element, proto.mutable_int64_val());
    case DType::kUInt64: return List<uint64_t>(element, proto.mutable_uint64_val());
    default: FailInternal("a tensor of ", NameOf(element.dtype()), " repeats no number");
  }
  // clang-format on
}

}  // namespace tf2onnx
