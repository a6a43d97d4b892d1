#include "handlers/keras/dense_kernels.h"

#include <cmath>
#include <cstring>

#include "handlers/keras/dense_levels.h"
#include "onnx_ops/einsum_labels.h"

namespace tf2onnx {
namespace {

class QuantizedKernelReader {
 public:
  QuantizedKernelReader(LayerCall& call, const KernelForm& form)
      : call_(call), b_(call.builder()), form_(form), role_(form.prefix + "kernel") {
    const std::optional<Ints> sizes = StaticSizes(form.shape);
    if (!sizes) Fail(ErrorKind::kNotStatic, "the sizes that it sums over must be known");
    shape_ = *sizes;
    if (ElementCount(shape_) == 0 || shape_.empty()) FailInvalid("its kernel is empty");
  }

  DenseKernel Int8() { return ScaledAfterwards(0, kSignedBytes); }

  DenseKernel Int4() {
    if (!call_.version().IsAtLeast(3, 14))
      return ScaledAfterwards(form_.summed_axes.empty() ? 0 : form_.summed_axes[0], kSignedNibbles);
    const Ints matrix = AsMatrix(SizeOfAxes(form_.summed_axes));
    Value* levels = UnpackedLevels(call_, role_, matrix, 1, kSignedNibbles);
    DenseKernel kernel;
    if (call_.has_weight(role_ + "_zero")) {
      kernel.values = InGroups(levels, 0);
    } else {
      kernel.values = b_.Div(WidenedLevels(b_, levels), Scale(Dims{matrix[1]}));
      kernel.may_round_input = true;
    }
    kernel.values = b_.Reshape(kernel.values, shape_);
    return kernel;
  }

  DenseKernel Ternary() {
    constexpr LevelPacking kTrits = {5, 3, false, 1};
    if (shape_.size() != 2) FailInvalid("a ternary kernel must be a matrix");
    DenseKernel kernel;
    kernel.values = WidenedLevels(b_, UnpackedLevels(call_, role_, shape_, 1, kTrits));
    kernel.factor = Scale(Dims{});
    return kernel;
  }

  // GPTQ and AWQ.
  DenseKernel Calibrated() {
    const bool has_rows_first = call_.version().IsAtLeast(3, 16);
    const int64_t bits = call_.policy().mode_parameter;
    const LevelPacking packing = bits == 4                     ? LevelPacking{2, 16}
                                 : bits == 2 && has_rows_first ? LevelPacking{4, 4}
                                                               : LevelPacking{1, 256};
    const Ints row_axes = Chained({form_.batch_axes, form_.summed_axes});
    Ints order = Iota(0, std::ssize(shape_));
    Value* matrix = nullptr;
    if (has_rows_first) {
      order = Chained({row_axes, Without(order, row_axes)});
      matrix =
          InGroups(UnpackedLevels(call_, role_, AsMatrix(SizeOfAxes(row_axes)), 1, packing), 0);
    } else {
      // These versions guess the rows from the sizes, so only the weights tell how many there are.
      const Ints sizes = AsMatrix(call_.weight(form_.prefix + "g_idx", Dims(1))->dim(0).value());
      Value* levels = UnpackedLevels(call_, role_, {sizes[1], sizes[0]}, 0, packing);
      matrix = b_.Transpose(InGroups(levels, 1), {1, 0});
    }
    if (const std::string role = form_.prefix + "awq_scales"; call_.has_weight(role)) {
      Value* scales = QuantizationParameter(call_, role, Dims{matrix->dim(0)});
      matrix = b_.Div(matrix, b_.Unsqueeze(scales, {1}));
    }
    DenseKernel kernel;
    kernel.values = b_.Transpose(b_.Reshape(matrix, Pick(shape_, order)), Inverse(order));
    return kernel;
  }

 private:
  int64_t SizeOfAxes(const Ints& axes) const { return ElementCount(Pick(shape_, axes)); }

  Ints AsMatrix(int64_t rows) const {
    const int64_t count = ElementCount(shape_);
    if (rows <= 0 || count % rows != 0) FailInvalid("its g_idx does not fit its kernel");
    return {rows, count / rows};
  }

  Value* Scale(const Shape& shape) { return QuantizationParameter(call_, role_ + "_scale", shape); }

  Value* InGroups(Value* levels, int64_t axis) {
    return DequantizedInGroups(call_, levels, axis, role_, form_.prefix + "g_idx");
  }

  DenseKernel ScaledAfterwards(int64_t axis, const LevelPacking& packing) {
    Value* levels = UnpackedLevels(call_, role_, shape_, axis, packing);
    return {WidenedLevels(b_, levels), Scale({}), nullptr, true, true};
  }

  LayerCall& call_;
  Builder& b_;
  const KernelForm& form_;
  std::string role_;
  Ints shape_;
};

// The mode of a layer inside an attention layer, which quantize() does not record.
std::string UnrecordedMode(LayerCall& call, const KernelForm& form) {
  const KerasVersion& version = call.version();
  const Value* levels = call.stored_weight(form.prefix + "kernel");
  if (levels == nullptr) FailInvalid("it lacks its ", form.prefix, "kernel");
  if (version.IsAtLeast(3, 7) && !version.IsAtLeast(3, 8) && call.op() == "MultiHeadAttention")
    FailUnsupported("it is quantized, and Keras 3.7 leaves out its scales; use a newer Keras");
  if (!Compatible(levels->type.shape, form.shape)) return "int4";
  if (version.IsAtLeast(3, 11) && !version.IsAtLeast(3, 14) && form.shape.at(0).Is(1)) {
    FailUnsupported("the file does not say whether its ", form.prefix,
                    "kernel has 4 or 8 bits; export a SavedModel");
  }
  return "int8";
}

}  // namespace

DenseKernel ReadDenseKernel(LayerCall& call, const KernelForm& form) {
  // The file has LoRA's factors merged into the kernel, and the last only repeats a size.
  call.Ignore({"lora_alpha", "lora_rank", "quantization_config", "gptq_unpacked_column_size"});
  std::string mode = call.policy().quantization;
  if (mode.empty() && call.has_weight(form.prefix + "kernel_scale")) {
    mode = UnrecordedMode(call, form);
    if (call.version().IsAtLeast(3, 13) && !call.has_weight(form.prefix + "kernel_zero")) {
      call.node().Warn(
          "Keras does not save the quantization_config of an attention layer, so the default is "
          "assumed; if you gave another activation_quantizer, export a SavedModel");
    }
  }
  if (mode.empty()) {
    DenseKernel kernel;
    kernel.values = call.weight(form.prefix + "kernel", form.shape);
    if (!IsFloat(kernel.values->dtype())) FailUnsupported("its kernel must hold floats");
    return kernel;
  }
  QuantizedKernelReader reader(call, form);
  if (mode == "int8") return reader.Int8();
  if (mode == "int4") return reader.Int4();
  if (mode == "ternary") return reader.Ternary();
  if (mode == "gptq" || mode == "awq") return reader.Calibrated();
  FailUnsupported("the quantization '", mode, "' is not supported; quantize to int8 or int4");
}

DenseKernel RoundedToTernary(LayerCall& call, const Dims& shape) {
  Builder& b = call.builder();
  Value* given_kernel = call.stored_weight("kernel", shape);
  if (given_kernel == nullptr || !IsFloat(given_kernel->dtype()))
    FailInvalid("it lacks its kernel");
  const Tensor* stored = b.Cast(given_kernel, DType::kFloat32)->constant();
  if (stored == nullptr) Fail(ErrorKind::kNotStatic, "its kernel must be constant");
  const auto for_each = [floats = *stored](auto take) {
    const Bytes bytes = floats.Read();
    for (int64_t i = 0; i < floats.size(); ++i) {
      float value = 0;
      std::memcpy(&value, bytes.data() + i * sizeof value, sizeof value);
      take(value);
    }
  };
  DenseKernel kernel;
  const Argument given = call.setting("threshold");
  double threshold = given.number(0);
  if (given.is_none()) {
    double mean = 0;
    for_each([&](float value) { mean += std::abs(value) / static_cast<double>(stored->size()); });
    kernel.factor = b.Scalar(DType::kFloat32, mean);
    threshold = mean / 2;
  }
  const auto round = [for_each, least = static_cast<float>(threshold)](char* out) {
    for_each([&](float value) { *out++ = static_cast<char>((value > least) - (value < -least)); });
  };
  Value* levels = b.Constant(Tensor::Computed(DType::kInt8, stored->shape(), {*stored}, round));
  kernel.values = WidenedLevels(b, levels);
  return kernel;
}

Value* DequantizedInGroups(LayerCall& call, Value* levels, int64_t axis, const std::string& name,
                           const std::string& groups_role) {
  Builder& b = call.builder();
  Dims shape = levels->dims();
  shape[axis] = Dim();
  Value* scale = QuantizationParameter(call, name + "_scale", shape);
  Value* zero = QuantizationParameter(call, name + "_zero", scale->dims());
  Value* groups =
      GroupOfEachRow(call, groups_role, levels->dim(axis).value(), scale->dim(axis).value());
  return b.Mul(b.Sub(WidenedLevels(b, levels), b.Gather(zero, groups, axis)),
               b.Gather(scale, groups, axis));
}

}  // namespace tf2onnx
