#include "loader/onnx/onnx_tensors.h"

#include <ranges>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "base/checked_math.h"
#include "base/file_kind.h"
#include "base/file_system.h"
#include "base/limits.h"
#include "loader/model_file.h"
#include "loader/onnx/onnx_file.h"
#include "loader/onnx/onnx_schemas.h"
#include "onnx_ops/tensor_math.h"

namespace tf2onnx {
namespace {

// Only weights may have 4 bits.
DType StoredType(int64_t code) {
  if (code == onnx::TensorProto::INT4) return DType::kInt4;
  return code == onnx::TensorProto::UINT4 ? DType::kUInt4 : ElementTypeOf(code);
}

int64_t StoredSize(DType dtype, const Ints& shape) {
  const int64_t count = ElementCount(shape);
  return HasFourBits(dtype) ? count - count / 2 : CheckedMul(count, SizeOf(dtype));
}

// Narrow types are listed in wider fields, and the first bytes of each are the element.
template <typename Field>
std::string Packed(const Field& field, int64_t element_size) {
  std::string bytes;
  bytes.reserve(field.size() * element_size);
  for (const auto number : field)
    bytes.append(reinterpret_cast<const char*>(&number), element_size);
  return bytes;
}

std::string ListedBytes(const onnx::TensorProto& proto, DType dtype) {
  if (dtype == DType::kFloat32) return Packed(proto.float_data(), SizeOf(dtype));
  if (dtype == DType::kFloat64) return Packed(proto.double_data(), SizeOf(dtype));
  if (dtype == DType::kInt64) return Packed(proto.int64_data(), SizeOf(dtype));
  if (dtype == DType::kUInt32 || dtype == DType::kUInt64)
    return Packed(proto.uint64_data(), SizeOf(dtype));
  return Packed(proto.int32_data(), HasFourBits(dtype) ? 1 : SizeOf(dtype));
}

Tensor Holding(DType dtype, const Ints& shape, std::string_view bytes,
               const std::shared_ptr<const MappedFile>& file) {
  const int64_t needed = StoredSize(dtype, shape);
  if (std::ssize(bytes) != needed)
    FailInvalid("it has ", bytes.size(), " bytes, but ", ToString(shape), " takes ", needed);
  // Any byte but 0 is true.
  if (dtype == DType::kBool) return Converted(Holding(DType::kUInt8, shape, bytes, file), dtype);
  return file != nullptr && needed > Tensor::kSmallBytes ? Tensor::View(dtype, shape, file, bytes)
                                                         : Tensor::FromBytes(dtype, shape, bytes);
}

}  // namespace

Tensor OnnxTensors::Read(const onnx::TensorProto& proto) {
  const DType dtype = StoredType(proto.data_type());
  const Ints shape(proto.dims().begin(), proto.dims().end());
  if (std::ssize(shape) > kMaxRank) FailInvalid("it has too many dimensions");
  for (const int64_t size : shape) {
    if (size < 0 || size > kLargestSize) FailInvalid("it has the shape ", ToString(shape));
  }
  if (dtype == DType::kString) {
    if (proto.string_data_size() != ElementCount(shape))
      FailInvalid("its strings don't fill ", ToString(shape));
    return Tensor::FromStrings(shape, {proto.string_data().begin(), proto.string_data().end()});
  }
  if (proto.data_location() == onnx::TensorProto::EXTERNAL)
    return ReadExternal(proto, dtype, shape);
  if (proto.has_raw_data()) return Holding(dtype, shape, proto.raw_data(), nullptr);
  if (const auto bytes = BytesLeftIn(*file_, proto)) return Holding(dtype, shape, *bytes, file_);
  return Holding(dtype, shape, ListedBytes(proto, dtype), nullptr);
}

// In a Hugging Face cache both files are links, into one other folder.
std::shared_ptr<const MappedFile> OnnxTensors::OpenData(const std::string& location) {
  const std::string folder = ParentPath(file_->path());
  const std::string path = JoinPath(folder, location);
  if (const auto known = files_.find(path); known != files_.end()) return known->second;
  const bool is_plain = !location.empty() && !location.starts_with('/') &&
                        !absl::StrContains("/" + location + "/", "/../") &&
                        !absl::StrContains(location, '\0');
  if (!is_plain || !(IsInside(folder, path) || IsInside(ParentPath(RealPath(file_->path())), path)))
    FailInvalid("its data file '", location, "' is not inside the model's folder; move it there");
  if (!IsPresent(path)) FailInvalid("its data file ", path, " is missing; put it beside the model");
  const std::shared_ptr<const MappedFile> file = OpenModelFile(path);
  if (file->bytes().starts_with("version https://git-lfs")) RefuseStandIn(*file);
  return files_[path] = file;
}

Tensor OnnxTensors::ReadExternal(const onnx::TensorProto& proto, DType dtype, const Ints& shape) {
  std::string location;
  int64_t offset = 0;
  int64_t length = StoredSize(dtype, shape);
  for (const auto& entry : proto.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() != "offset" && entry.key() != "length") continue;
    int64_t& number = entry.key() == "offset" ? offset : length;
    if (!absl::SimpleAtoi(entry.value(), &number) || number < 0)
      FailInvalid("its ", entry.key(), " is '", entry.value(), "'");
  }
  const std::shared_ptr<const MappedFile> file = OpenData(location);
  if (offset > std::ssize(file->bytes()) || length > std::ssize(file->bytes()) - offset)
    FailDamaged(*file, "a weight lies past its end");
  return Holding(dtype, shape, file->bytes().substr(offset, length), file);
}

std::vector<std::string> OnnxTensors::data_files() const {
  const auto paths = std::views::keys(files_);
  return {paths.begin(), paths.end()};
}

}  // namespace tf2onnx
