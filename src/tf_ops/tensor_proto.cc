#include "tf_ops/tensor_proto.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "base/error.h"
#include "google/protobuf/io/coded_stream.h"
#include "ir/element.h"

namespace tf2onnx {
namespace {

using DTypePair = std::pair<tf::DataType, DType>;
constexpr auto kDTypes = std::to_array<DTypePair>({
    {tf::DT_BOOL, DType::kBool},           {tf::DT_INT8, DType::kInt8},
    {tf::DT_INT16, DType::kInt16},         {tf::DT_INT32, DType::kInt32},
    {tf::DT_INT64, DType::kInt64},         {tf::DT_UINT8, DType::kUInt8},
    {tf::DT_UINT16, DType::kUInt16},       {tf::DT_UINT32, DType::kUInt32},
    {tf::DT_UINT64, DType::kUInt64},       {tf::DT_HALF, DType::kFloat16},
    {tf::DT_BFLOAT16, DType::kBFloat16},   {tf::DT_FLOAT, DType::kFloat32},
    {tf::DT_DOUBLE, DType::kFloat64},      {tf::DT_STRING, DType::kString},
    {tf::DT_COMPLEX64, DType::kComplex64}, {tf::DT_COMPLEX128, DType::kComplex128},
    {tf::DT_QINT8, DType::kQInt8},         {tf::DT_QUINT8, DType::kQUInt8},
    {tf::DT_QINT16, DType::kQInt16},       {tf::DT_QUINT16, DType::kQUInt16},
    {tf::DT_QINT32, DType::kQInt32},       {tf::DT_RESOURCE, DType::kResource},
    {tf::DT_VARIANT, DType::kVariant},
});

template <typename Stored, typename Field>
std::string Packed(const Field& field) {
  std::string bytes(field.size() * sizeof(Stored), '\0');
  for (int i = 0; i < field.size(); ++i) Store(bytes.data(), i, static_cast<Stored>(field[i]));
  return bytes;
}

std::string ListedBytes(const tf::TensorProto& proto, DType dtype) {
  if (SizeOf(dtype) == 0)
    FailUnsupported("constants of type ", NameOf(dtype), " are not supported");
  if (dtype == DType::kFloat32) return Packed<float>(proto.float_val());
  if (dtype == DType::kFloat64) return Packed<double>(proto.double_val());
  if (IsFloat(dtype)) return Packed<uint16_t>(proto.half_val());
  if (dtype == DType::kComplex64) return Packed<float>(proto.scomplex_val());
  if (dtype == DType::kComplex128) return Packed<double>(proto.dcomplex_val());
  if (dtype == DType::kInt64) return Packed<int64_t>(proto.int64_val());
  if (dtype == DType::kUInt32) return Packed<uint32_t>(proto.uint32_val());
  if (dtype == DType::kUInt64) return Packed<uint64_t>(proto.uint64_val());
  if (dtype == DType::kBool) return Packed<bool>(proto.bool_val());
  if (SizeOf(dtype) == 1) return Packed<uint8_t>(proto.int_val());
  if (SizeOf(dtype) == 2) return Packed<uint16_t>(proto.int_val());
  return Packed<int32_t>(proto.int_val());
}

Tensor FromListedStrings(const tf::TensorProto& proto, const Ints& shape) {
  std::vector<std::string> values(proto.string_val().begin(), proto.string_val().end());
  const std::string last = values.empty() ? "" : values.back();
  values.resize(ElementCount(shape), last);
  return Tensor::FromStrings(shape, std::move(values));
}

// All the lengths come first, then all the bytes.
Tensor FromStringContent(std::string_view content, const Ints& shape) {
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(content.data()),
                                                static_cast<int>(content.size()));
  std::vector<int> lengths;
  bool sound = true;
  while (sound && std::ssize(lengths) < ElementCount(shape)) {
    sound = stream.ReadVarintSizeAsInt(&lengths.emplace_back());
  }
  std::vector<std::string> values;
  for (const int length : lengths)
    sound = sound && stream.ReadString(&values.emplace_back(), length);
  if (!sound || !stream.ExpectAtEnd()) FailInvalid("the content of a string tensor is damaged");
  return Tensor::FromStrings(shape, std::move(values));
}

Tensor FromTypedValues(const tf::TensorProto& proto, DType dtype, const Ints& shape) {
  if (dtype == DType::kString) return FromListedStrings(proto, shape);
  const int64_t width = SizeOf(dtype);
  std::string bytes = ListedBytes(proto, dtype);
  const int64_t count = ElementCount(shape);
  const int64_t listed =
      std::clamp<int64_t>(std::ssize(bytes) / width, 1, std::max<int64_t>(count, 1));
  bytes.resize(count > 0 ? listed * width : 0);
  if (listed >= count) return Tensor::FromBytes(dtype, shape, bytes);

  // The last value that is listed repeats.
  const Tensor last = Tensor::FromBytes(dtype, {}, bytes.substr(bytes.size() - width));
  if (listed == 1) return Tensor::Splat(last, shape);
  return Tensor::Computed(dtype, shape, {}, [=](char* out) {
    std::ranges::copy(Tensor::Splat(last, {count - listed}).Read().view(),
                      std::ranges::copy(bytes, out).out);
  });
}

}  // namespace

DType FromProto(tf::DataType dtype) {
  constexpr int kReferenceOffset = tf::DT_FLOAT_REF - tf::DT_FLOAT;
  const int base = dtype > kReferenceOffset ? dtype - kReferenceOffset : dtype;
  const auto* found = std::ranges::find(kDTypes, base, &DTypePair::first);
  if (found != kDTypes.end()) return found->second;
  // The other types have TensorFlow's own names.
  const std::string name = absl::AsciiStrToLower(tf::DataType_Name(base));
  return ParseDType(absl::StripPrefix(name, "dt_")).value_or(DType::kUnknown);
}

tf::DataType ToProto(DType dtype) {
  const auto* found = std::ranges::find(kDTypes, dtype, &DTypePair::second);
  if (found != kDTypes.end()) return found->first;
  tf::DataType named = tf::DT_INVALID;
  return tf::DataType_Parse("DT_" + absl::AsciiStrToUpper(NameOf(dtype)), &named) ? named
                                                                                  : tf::DT_INVALID;
}

Shape FromProto(const tf::TensorShapeProto& proto) {
  if (proto.unknown_rank()) return std::nullopt;
  if (proto.dim_size() > kMaxRank) FailInvalid("a shape has ", proto.dim_size(), " dimensions");
  Dims dims;
  Ints known;
  for (const auto& dim : proto.dim()) {
    dims.push_back(dim.size() < 0 ? Dim() : Dim(dim.size()));
    if (dim.size() >= 0) known.push_back(dim.size());
  }
  ElementCount(known);
  return dims;
}

Ints StaticShapeFromProto(const tf::TensorShapeProto& proto) {
  const Shape shape = FromProto(proto);
  const std::optional<Ints> sizes = StaticSizes(shape);
  if (!sizes) FailInvalid("a stored tensor has the incomplete shape ", ToString(shape));
  return *sizes;
}

Tensor FromListedValues(const tf::TensorProto& proto, DType dtype, const Ints& shape) {
  if (dtype != DType::kString) return Tensor::FromBytes(dtype, shape, ListedBytes(proto, dtype));
  return Tensor::FromStrings(shape, {proto.string_val().begin(), proto.string_val().end()});
}

Tensor FromProto(const tf::TensorProto& proto, const std::shared_ptr<const MappedFile>& file) {
  const DType dtype = FromProto(proto.dtype());
  const Ints shape = StaticShapeFromProto(proto.tensor_shape());
  const absl::Cord& content = proto.tensor_content();
  if (content.empty() || (SizeOf(dtype) == 0 && dtype != DType::kString)) {
    return FromTypedValues(proto, dtype, shape);
  }
  if (dtype == DType::kString) return FromStringContent(std::string(content), shape);
  const auto flat = content.TryFlat();
  if (!flat) return Tensor::FromBytes(dtype, shape, std::string(content));
  if (file != nullptr && file->Contains(*flat)) return Tensor::View(dtype, shape, file, *flat);
  return Tensor::FromBytes(dtype, shape, *flat);
}

}  // namespace tf2onnx
