#include "handlers/keras/dense_levels.h"

#include "onnx_ops/quantization.h"

namespace tf2onnx {

int LevelPacking::Level(uint8_t byte, int place) const {
  int digit = byte;
  for (int i = 0; i < place; ++i) digit /= base;
  digit %= base;
  return is_twos_complement && digit >= base / 2 ? digit - base : digit - offset;
}

Value* PackedLevels(LayerCall& call, const std::string& role, Ints shape, int64_t axis,
                    const LevelPacking& packing) {
  shape.at(axis) = packing.BytesFor(shape.at(axis));
  Value* bytes = call.weight(role, ToDims(shape));
  const DType expected = packing.is_twos_complement ? DType::kInt8 : DType::kUInt8;
  if (bytes->dtype() != expected)
    FailInvalid("its ", role, " is ", NameOf(bytes->dtype()), ", but must be ", NameOf(expected));
  if (bytes->constant() == nullptr) Fail(ErrorKind::kNotStatic, "its ", role, " must be constant");
  return bytes;
}

Value* UnpackedLevels(LayerCall& call, const std::string& role, const Ints& shape, int64_t axis,
                      const LevelPacking& packing) {
  Value* stored = PackedLevels(call, role, shape, axis, packing);
  if (packing.per_byte == 1) return stored;
  const Tensor packed = *stored->constant();
  const int64_t outer = ElementCount(Ints(shape.begin(), shape.begin() + axis));
  const int64_t length = shape[axis];
  const int64_t inner = ElementCount(Ints(shape.begin() + axis + 1, shape.end()));
  const auto unpack = [=](char* out) {
    constexpr int kByteValues = 256;
    std::vector<std::array<char, kByteValues>> tables(packing.per_byte);
    for (int place = 0; place < packing.per_byte; ++place) {
      for (int byte = 0; byte < kByteValues; ++byte)
        tables[place][byte] = static_cast<char>(packing.Level(byte, place));
    }
    const Bytes bytes = packed.Read();
    const char* from = bytes.data();
    for (int64_t block = 0; block < outer; ++block) {
      for (int64_t row = 0, place = 0; row < length; ++row) {
        for (int64_t i = 0; i < inner; ++i) *out++ = tables[place][static_cast<uint8_t>(from[i])];
        if (++place < packing.per_byte && row + 1 < length) continue;
        place = 0;
        from += inner;
      }
    }
  };
  const DType dtype = packing.offset != 0 ? DType::kInt8 : packed.dtype();
  const std::string how = absl::StrCat("unpacked ", packing.per_byte, " ", axis, " ", length);
  return call.builder().Constant(
      Tensor::Derived(how, {packed}, Tensor::Computed(dtype, shape, {packed}, unpack)));
}

Value* WidenedLevels(Builder& b, Value* levels) {
  return CastKeepingWeightsNarrow(b, levels, DType::kFloat32);
}

Value* QuantizationParameter(LayerCall& call, const std::string& role, const Shape& shape) {
  Value* stored = call.stored_weight(role, shape);
  if (stored == nullptr || !IsNumberOrBool(stored->dtype())) FailInvalid("it lacks its ", role);
  return WidenedLevels(call.builder(), stored);
}

Value* GroupOfEachRow(LayerCall& call, const std::string& role, int64_t size, int64_t group_count) {
  const Tensor* stored = QuantizationParameter(call, role, Dims{size})->constant();
  if (stored == nullptr) Fail(ErrorKind::kNotStatic, "its ", role, " must be constant");
  Ints groups;
  for (const double group : stored->ToDoubles()) {
    const bool exists = group >= 0 && group < static_cast<double>(group_count);
    if (!exists) FailInvalid("its ", role, " names a group that has no scale");
    groups.push_back(static_cast<int64_t>(group));
  }
  return call.builder().Constant(Tensor::FromInts(DType::kInt32, {size}, groups));
}

RoundedInput RoundInput(LayerCall& call, Value* x, const Ints& axes, bool by_default) {
  Builder& b = call.builder();
  const Argument config = call.setting("quantization_config");
  const Argument quantizer = config.member("config").member("activation_quantizer");
  if (config.is_none() ? !by_default : quantizer.is_none()) return {b.Cast(x, DType::kFloat32)};
  const Argument options = quantizer.member("config");
  if (!quantizer.is_none() && quantizer.member("class_name").json() != "AbsMaxQuantizer")
    quantizer.Reject("an AbsMaxQuantizer");
  options.member("output_dtype").one_of({"int8"});
  const Argument given = options.member("value_range");
  const Ints range = given.is_none() ? Ints{-INT8_MAX, INT8_MAX} : given.integers(2, 0);
  if (range[0] < INT8_MIN || range[0] > range[1] || range[1] > INT8_MAX)
    given.Reject("within int8");
  Value* largest = b.Reduce("ReduceMax", b.Op("Abs", {x}), axes, true);
  Value* scale = b.Div(range[1], b.Add(largest, options.member("epsilon").number(1e-7)));
  Value* levels =
      b.Cast(b.Clip(b.Op("Round", {b.Mul(x, scale)}), range[0], range[1]), DType::kInt8);
  return {b.Cast(levels, DType::kFloat32), b.Cast(scale, DType::kFloat32)};
}

}  // namespace tf2onnx
