#include "loader/tflite/tensor_reader.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/checked_math.h"
#include "base/text.h"
#include "ir/axes.h"
#include "ir/element.h"
#include "loader/tflite/sparse_tensors.h"
#include "onnx_ops/packed_levels.h"
#include "onnx_ops/tensor_math.h"
#include "tflite_ops/options.h"

namespace tf2onnx {
namespace {

using tflite::TensorType;

// 0 for a type that fills whole bytes.
int PackedBits(TensorType type) {
  return type == TensorType::INT2                                ? 2
         : type == TensorType::INT4 || type == TensorType::UINT4 ? 4
                                                                 : 0;
}

DType ElementType(TensorType type) {
  if (PackedBits(type) > 0) return type == TensorType::UINT4 ? DType::kUInt8 : DType::kInt8;
  return FromTflite(type).value_or(DType::kUnknown);
}

Ints FixedShape(const tflite::Tensor& tensor) {
  if (CountOf(tensor.shape()) > kMaxRank) FailInvalid("it has more than ", kMaxRank, " dimensions");
  return IntsOf(tensor.shape());
}

// A count, an offset for each string and for the end, and then the bytes.
Tensor PackedStrings(std::string_view bytes, const Ints& shape) {
  const int64_t count = ElementCount(shape);
  const std::span<const char> header = bytes;
  if (count > std::ssize(bytes) / 4 - 2 || Load<int32_t>(header.data(), 0) != count)
    FailInvalid("its strings don't fit its shape");
  std::vector<std::string> strings;
  for (int64_t i = 1; i <= count; ++i) {
    const auto begin = Load<uint32_t>(header.data(), i);
    const auto end = Load<uint32_t>(header.data(), i + 1);
    if (begin > end || end > bytes.size()) FailInvalid("its strings are cut short");
    strings.emplace_back(bytes.substr(begin, end - begin));
  }
  return Tensor::FromStrings(shape, std::move(strings));
}

// Integer kernels take only one zero point.
Tensor ZeroPoints(DType dtype, const Ints& shape, const Ints& levels) {
  if (levels.empty()) return Tensor::FromInts(dtype, {}, {0});
  const bool are_equal = std::ranges::count(levels, levels[0]) == std::ssize(levels);
  const Ints kept = are_equal ? Ints{levels[0]} : levels;
  if (!are_equal && std::ssize(levels) != ElementCount(shape))
    FailInvalid("it has ", levels.size(), " zero points for ",
                Counted(ElementCount(shape), "scale"));
  Tensor zero = Tensor::FromInts(dtype, are_equal ? Ints{} : shape, kept);
  if (zero.ToInts() != kept) FailInvalid("its zero point is no ", NameOf(dtype));
  return zero;
}

}  // namespace

Type DeclaredType(const tflite::Tensor& tensor) {
  const auto* sizes =
      CountOf(tensor.shape_signature()) > 0 ? tensor.shape_signature() : tensor.shape();
  Type type = {ElementType(tensor.type()), std::nullopt};
  if (CountOf(sizes) > kMaxRank) FailInvalid("a tensor has more than ", kMaxRank, " dimensions");
  if (CountOf(sizes) == 0 && !tensor.has_rank()) return type;
  type.shape.emplace();
  for (const int64_t size : IntsOf(sizes)) type.shape->push_back(size < 0 ? Dim() : Dim(size));
  return type;
}

bool TensorReader::HasData(const tflite::Tensor& tensor) const {
  const auto* shape = tensor.shape();
  const bool is_empty = shape != nullptr && std::ranges::count(FixedShape(tensor), 0) > 0;
  return !file_.Buffer(tensor.buffer()).empty() || is_empty || tensor.sparsity() != nullptr ||
         tensor.external_buffer() != 0;
}

// A file can use one list for many tensors, and a sparse tensor can be of any size.
void TensorReader::SpendOnCopy(int64_t bytes) {
  if (bytes > kMostBytesAfterInlining - copied_bytes_)
    FailUnsupported("the sparse tensors, strings and scales take more than ",
                    kMostBytesAfterInlining >> 20, " MiB");
  copied_bytes_ += bytes;
}

Tensor TensorReader::Elements(const tflite::Tensor& tensor, const Ints& shape) {
  const int64_t count = ElementCount(shape);
  const auto key = std::tuple(tensor.buffer(), tensor.type(), count);
  if (const auto known = elements_.find(key); known != elements_.end())
    return known->second.Reshaped(shape);

  const DType dtype = ElementType(tensor.type());
  const std::string_view bytes = file_.Buffer(tensor.buffer());
  if (dtype == DType::kString) {
    SpendOnCopy(std::ssize(bytes));
    return elements_[key] =
               count > 0 ? PackedStrings(bytes, shape) : Tensor::FromStrings(shape, {});
  }
  if (SizeOf(dtype) == 0)
    FailUnsupported("constants of the type ", tflite::EnumNameTensorType(tensor.type()),
                    " are not supported");
  const int bits = PackedBits(tensor.type());
  const int64_t size = bits > 0 ? CeilDiv(count, 8 / bits) : CheckedMul(count, SizeOf(dtype));
  // A buffer may be padded.
  if (size > std::ssize(bytes))
    FailInvalid("its shape ", ToString(shape), " needs ", size, " bytes, but it has ",
                bytes.size());
  const Tensor stored =
      Tensor::View(dtype, bits > 0 ? Ints{size} : shape, file_.file(), bytes.substr(0, size));
  return elements_[key] = bits > 0 ? Unpacked(stored, bits, dtype, shape) : stored;
}

Tensor TensorReader::Sparse(const tflite::Tensor& tensor, const Ints& shape) {
  if (const auto known = sparse_.find(&tensor); known != sparse_.end()) return known->second;
  if (tensor.type() == TensorType::STRING || ElementCount(shape) == 0)
    FailInvalid("it can't be sparse");
  SpendOnCopy(CheckedMul(ElementCount(shape), sizeof(int64_t)));
  // A byte of the file holds at most four values.
  Ints positions = StoredPositions(*tensor.sparsity(), shape, 4 * std::ssize(file_.bytes()));
  const Tensor stored = Elements(tensor, {std::ssize(positions)});
  return sparse_[&tensor] = Densified(stored, std::move(positions), shape);
}

Tensor TensorReader::Data(const tflite::Tensor& tensor) {
  if (tensor.external_buffer() != 0)
    FailUnsupported(
        "its data is in another file, which is not supported; write the model with its weights "
        "inside");
  const Ints shape = FixedShape(tensor);
  return tensor.sparsity() != nullptr ? Sparse(tensor, shape) : Elements(tensor, shape);
}

std::optional<Quantization> TensorReader::ListedParameters(const tflite::Tensor& tensor) {
  const tflite::QuantizationParameters& parameters = *tensor.quantization();
  const int64_t count = CountOf(parameters.scale());
  if (count == 0 || (count == 1 && parameters.scale()->Get(0) == 0)) return std::nullopt;
  Ints zeros(CountOf(parameters.zero_point()));
  SpendOnCopy(count * int64_t{sizeof(float)} + std::ssize(zeros));
  // The verifier does not promise that they are aligned.
  for (int64_t i = 0; i < std::ssize(zeros); ++i)
    zeros[i] = Load<int64_t>(reinterpret_cast<const char*>(parameters.zero_point()->Data()), i);
  const std::vector<double> scales(parameters.scale()->begin(), parameters.scale()->end());
  if (std::ranges::any_of(scales,
                          [](double scale) { return !(scale >= 0 && std::isfinite(scale)); }))
    FailInvalid("its scale is negative or not finite");

  Ints shape;
  if (count > 1) {
    const Ints sizes = FixedShape(tensor);
    // Some files give a bias the axis of its weights.
    const int64_t axis = sizes.size() == 1 ? 0 : parameters.quantized_dimension();
    if (axis < 0 || axis >= std::ssize(sizes) || sizes[axis] != count)
      FailInvalid("its ", count, " scales don't fit its shape");
    shape.assign(sizes.size(), 1);
    shape[axis] = count;
  }
  return Quantization{Tensor::FromDoubles(DType::kFloat32, shape, scales),
                      ZeroPoints(ElementType(tensor.type()), shape, zeros)};
}

// The parameters vary along `axes`. Blocks lie along the last of these.
template <typename Details>
Quantization TensorReader::ParameterTensors(const tflite::SubGraph& subgraph,
                                            const tflite::Tensor& tensor, const Details& details,
                                            const Ints& axes) {
  const Ints sizes = FixedShape(tensor);
  if (axes.empty() || NormalizeAxes(axes, std::ssize(sizes)) != axes)
    FailInvalid("its quantized axes don't fit its shape");
  Ints shape(sizes.size(), 1);
  for (const int64_t axis : axes) shape[axis] = sizes[axis];
  const int64_t block_size = details.block_size();
  if (block_size < 0 || (block_size > 0 && shape[axes.back()] % block_size != 0))
    FailInvalid("its blocks of ", block_size, " don't fit its shape");
  if (block_size > 0) shape[axes.back()] /= block_size;

  const auto parameter = [&](int64_t index) {
    Tensor values = Data(TableAt(subgraph.tensors(), index, "tensor"));
    if (!IsNumberOrBool(values.dtype()) || values.size() != ElementCount(shape))
      FailInvalid("its scales or zero points don't fit its shape");
    return values.Reshaped(shape);
  };
  const Ints zeros =
      details.zero_points() >= 0 ? parameter(details.zero_points()).ToInts() : Ints();
  SpendOnCopy(std::ssize(zeros));
  return {Converted(parameter(details.scales()), DType::kFloat32),
          ZeroPoints(ElementType(tensor.type()), shape, zeros), block_size, axes.back()};
}

std::optional<Quantization> TensorReader::ReadQuantization(const tflite::SubGraph& subgraph,
                                                           const tflite::Tensor& tensor) {
  const tflite::QuantizationParameters& parameters = *tensor.quantization();
  if (parameters.details_type() == tflite::QuantizationDetails::NONE)
    return ListedParameters(tensor);
  if (const auto* blocks = parameters.details_as_BlockwiseQuantization();
      blocks != nullptr && CountOf(blocks->block_shape()) == 0)
    return ParameterTensors(subgraph, tensor, *blocks, Iota(0, std::ssize(FixedShape(tensor))));
  // No kernel says yet where the blocks of these lie.
  if (const auto* axes = parameters.details_as_MultiAxisQuantization();
      axes != nullptr && axes->block_size() == 0)
    return ParameterTensors(subgraph, tensor, *axes, IntsOf(axes->quantized_dimensions()));
  FailUnsupported("its kind of quantization is not supported");
}

std::shared_ptr<const Quantization> TensorReader::QuantizationOf(const tflite::SubGraph& subgraph,
                                                                 const tflite::Tensor& tensor) {
  if (tensor.quantization() == nullptr || !IsInteger(ElementType(tensor.type()))) return nullptr;
  if (const auto known = quantizations_.find(&tensor); known != quantizations_.end())
    return known->second;
  const std::optional<Quantization> read = ReadQuantization(subgraph, tensor);
  return quantizations_[&tensor] = read ? std::make_shared<Quantization>(*read) : nullptr;
}

}  // namespace tf2onnx
