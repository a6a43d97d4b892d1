#include "emitter/input_defaults.h"

#include <algorithm>

#include "base/limits.h"
#include "ir/feature_parts.h"

namespace tf2onnx {
namespace {

Tensor WithRowRepeated(const Port& input, const Tensor& row, int64_t count) {
  const bool is_text = row.dtype() == DType::kString;
  int64_t row_bytes = is_text ? row.size() * int64_t{sizeof(std::string)} : row.byte_size();
  for (int64_t i = 0; is_text && i < row.size(); ++i) row_bytes += std::ssize(row.strings()[i]);
  if (count > kMostGrownBytes / std::max<int64_t>(row_bytes, 1)) {
    FailUnsupported("the default of ", input.spec.name, " is too large for a batch of ", count,
                    "; leave the batch size free");
  }
  Ints shape = row.shape();
  shape[0] = count;
  if (is_text) {
    std::vector<std::string> texts;
    for (int64_t i = 0; i < count; ++i)
      texts.insert(texts.end(), row.strings().begin(), row.strings().end());
    return Tensor::FromStrings(shape, std::move(texts));
  }
  const Bytes one = row.Read();
  std::string bytes;
  for (int64_t i = 0; i < count; ++i) bytes += one.view();
  return Tensor::FromBytes(row.dtype(), shape, bytes);
}

}  // namespace

std::optional<Tensor> DefaultFor(const Port& input, const Type& type) {
  std::optional<Tensor> value = input.default_value;
  if (!value || input.layout != Layout::kAsInSource || value->dtype() != type.dtype)
    return std::nullopt;
  const std::optional<FeaturePart> feature = FeaturePart::Of(*input.value->producer());
  if (feature && feature->has_batch_axis && value->rank() > 0 && type.shape &&
      !type.shape->empty() && type.shape->front().is_static()) {
    value = WithRowRepeated(input, *value, type.shape->front().value());
  }
  return Compatible(value->type().shape, type.shape) ? value : std::nullopt;
}

}  // namespace tf2onnx
