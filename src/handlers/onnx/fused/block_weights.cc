// Weights of 2, 4 or 8 bits, with a scale for each block of a row.
#include <array>

#include "base/checked_math.h"
#include "handlers/onnx/fused/operands.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/own_range.h"
#include "onnx_ops/quantization.h"

namespace tf2onnx {
namespace {

int64_t SizeAttribute(const NodeContext& node, std::string_view name, int64_t fallback = 0) {
  const int64_t size = node.attr_or(name, fallback);
  if (size < 1 || size > INT32_MAX) FailInvalid("its ", name, " is ", size);
  return size;
}

int BitsOfWeights(const NodeContext& node) {
  const int64_t bits = node.attr_or<int64_t>("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8)
    FailUnsupported("weights of ", bits, " bits are not supported");
  return static_cast<int>(bits);
}

int64_t GroupsFor(int64_t count, int64_t size) { return (count + size - 1) / size; }

// Files differ in how they shape the same numbers.
Value* ReshapedInput(const NodeContext& node, int64_t index, const Ints& shape) {
  Value* x = node.input(index);
  if (!ElementCount(x->dims()).Is(ElementCount(shape)))
    FailInvalid("its input ", index, " is ", ToString(x->type), ", not ", ToString(shape));
  return node.builder().Reshape(x, shape);
}

// The numbers in each byte, lowest bits first, as int8 around the middle of their range.
Value* SignedLevels(Builder& b, const Value* packed, int bits) {
  if (packed->constant() == nullptr) FailUnsupported("its packed weights must be constant");
  const Tensor& bytes = *packed->constant();
  Ints shape = bytes.shape();
  shape.back() *= 8 / bits;
  const auto unpack = [bytes, bits](char* out) {
    const int mask = (1 << bits) - 1;
    const int middle = 1 << (bits - 1);
    bytes.ReadInPieces([&](std::string_view piece) {
      for (const char byte : piece) {
        for (int shift = 0; shift < 8; shift += bits)
          *out++ = static_cast<char>((static_cast<uint8_t>(byte) >> shift & mask) - middle);
      }
    });
  };
  Value* levels =
      b.Constant(Tensor::Derived(absl::StrCat("levels of ", bits, " bits"), {bytes},
                                 Tensor::Computed(DType::kInt8, shape, {bytes}, unpack)));
  levels->producer()->name = packed->producer()->name;
  return levels;
}

Value* ProductInFloat32(const NodeContext& node, Value* weights, Value* bias) {
  Builder& b = node.builder();
  Value* y = PlainOp(node, "MatMul", {b.Cast(node.input(0), DType::kFloat32), weights});
  return b.Cast(WithLastAxisBias(b, y, bias), node.input(0)->dtype());
}

Value* MatMulNBits(NodeContext& node) {
  Builder& b = node.builder();
  RefuseInput(node, 4, "g_idx");
  if (node.flag("weight_prepacked")) FailUnsupported("weight_prepacked is not supported");
  const int bits = BitsOfWeights(node);
  const int64_t per_byte = 8 / bits;
  const int64_t rows = SizeAttribute(node, "N");
  const int64_t width = SizeAttribute(node, "K");
  const int64_t size = SizeAttribute(node, "block_size");
  if (size % per_byte != 0) FailInvalid("its block_size is ", size);
  const int64_t blocks = GroupsFor(width, size);
  Value* levels = SignedLevels(b, ReshapedInput(node, 1, {rows, blocks, size / per_byte}), bits);
  Value* scales = b.Cast(ReshapedInput(node, 2, {rows, blocks, 1}), DType::kFloat32);

  const Value* given = node.optional_input(3);
  Value* zeros = b.Scalar(DType::kInt8, 0);
  if (given != nullptr && given->dtype() == DType::kUInt8) {
    zeros = SignedLevels(b, ReshapedInput(node, 3, {rows, GroupsFor(blocks, per_byte)}), bits);
    zeros = b.Unsqueeze(b.Slice(zeros, 1, 0, blocks), {2});
  }
  // The constants are turned round, as the weights would be on each run.
  const auto turned = [&](Value* x) { return x->rank() == 0 ? x : b.Transpose(x, {1, 2, 0}); };
  Value* weights = Dequantize(b, turned(levels), turned(scales), turned(zeros));
  if (given != nullptr && given->dtype() != DType::kUInt8) {
    if (!IsFloat(given->dtype())) FailInvalid("its zero points are ", ToString(given->type));
    Value* fractions = b.Cast(ReshapedInput(node, 3, {rows, blocks, 1}), DType::kFloat32);
    weights = b.Sub(weights, turned(b.Mul(b.Sub(fractions, 1 << (bits - 1)), scales)));
  }
  weights = b.Slice(b.Reshape(weights, Ints{blocks * size, rows}), 0, 0, width);
  return ProductInFloat32(node, weights, node.optional_input(5));
}

// The two numbers that each byte stands for, high bits first.
Tensor Bnb4Pairs(int64_t quant_type) {
  // The magnitudes of FP4, whose highest bit is the sign.
  constexpr std::array kFloat4 = {0.0, 1.0 / 192, 2.0 / 3, 1.0, 1.0 / 3, 0.5, 1.0 / 6, 0.25};
  // NF4: quantiles of the normal distribution.
  constexpr std::array kNormal4 = {-1.0,        -0.69619280, -0.52507305, -0.39491749,
                                   -0.28444138, -0.18477343, -0.09105004, 0.0,
                                   0.07958030,  0.16093020,  0.24611230,  0.33791524,
                                   0.44070983,  0.56261700,  0.72295684,  1.0};
  if (quant_type != 0 && quant_type != 1) FailInvalid("its quant_type is ", quant_type);
  std::vector<double> pairs;
  for (int byte = 0; byte <= UINT8_MAX; ++byte) {
    for (const int code : {byte / 16, byte % 16})
      pairs.push_back(quant_type == 1 ? kNormal4.at(code)
                                      : kFloat4.at(code % 8) * (code < 8 ? 1 : -1));
  }
  return Tensor::FromDoubles(DType::kFloat32, {UINT8_MAX + 1, 2}, pairs);
}

// Its blocks run on from one row into the next.
Value* MatMulBnb4(NodeContext& node) {
  Builder& b = node.builder();
  if (node.attr_or<int64_t>("transB", 1) == 0) FailUnsupported("transB=0 is not supported");
  const Ints shape = {SizeAttribute(node, "N"), SizeAttribute(node, "K")};
  const int64_t count = ElementCount(shape);
  const int64_t size = SizeAttribute(node, "block_size");
  const int64_t blocks = GroupsFor(count, size);
  // By way of a Dequantize, so that the lookup is not folded.
  Value* bytes = StepsFromZero(b, ReshapedInput(node, 1, {GroupsFor(count, 2)}), nullptr);
  Value* numbers = b.Gather(b.Constant(Bnb4Pairs(node.attr<int64_t>("quant_type"))),
                            b.Cast(bytes, DType::kInt32));
  numbers = b.Pad(b.Slice(AsVector(b, numbers), 0, 0, count), b.Vector({0, blocks * size - count}));
  Value* weights = b.Mul(b.Reshape(numbers, Ints{blocks, size}),
                         b.Cast(ReshapedInput(node, 2, {blocks, 1}), DType::kFloat32));
  weights = b.Reshape(b.Slice(AsVector(b, weights), 0, 0, count), shape);
  return ProductInFloat32(node, b.Transpose(weights, {1, 0}), nullptr);
}

// A matrix of 4-bit numbers as uint8, with two in each element. Signed ones are raised by 8.
Value* PairsAsBytes(Builder& b, const Value* matrix) {
  const Tensor& numbers = *matrix->constant();
  const int64_t width = numbers.shape()[1];
  const Ints shape = {numbers.shape()[0], GroupsFor(width, 2)};
  const auto repack = [numbers, width, shape](char* out) {
    const Bytes bytes = numbers.Read();
    const int raise = numbers.dtype() == DType::kInt4 ? 8 : 0;
    const auto at = [&](int64_t i) {
      return (static_cast<uint8_t>(bytes.data()[i / 2]) >> (i % 2 * 4) & 0xf) ^ raise;
    };
    for (int64_t start = 0; start < numbers.size(); start += width) {
      for (int64_t i = 0; i < width; i += 2)
        *out++ = static_cast<char>(at(start + i) | (i + 1 < width ? at(start + i + 1) << 4 : 0));
    }
  };
  return b.Constant(Tensor::Derived("pairs as bytes", {numbers},
                                    Tensor::Computed(DType::kUInt8, shape, {numbers}, repack)));
}

// Only the chosen rows are unpacked, on each run, so the table stays as small as it is.
Value* UnpackedRows(const NodeContext& node, Value* table, Value* ids, int bits) {
  Builder& b = node.builder();
  if (HasFourBits(table->dtype())) table = PairsAsBytes(b, table);
  Value* bytes = b.Cast(PlainOp(node, "Gather", {table, ids}), DType::kFloat32);
  Value* rest = b.Unsqueeze(bytes, {2});
  Values digits;
  for (int shift = bits; shift < 8; shift += bits) {
    Value* high = b.Op("Floor", {b.Mul(rest, 1.0 / (1 << bits))});
    digits.push_back(b.Sub(rest, b.Mul(high, 1 << bits)));
    rest = high;
  }
  digits.push_back(rest);
  return b.Reshape(b.Concat(digits, 2),
                   b.Concat({b.ShapeOf(ids), b.Mul(b.Sizes(bytes, {1}), 8 / bits)}));
}

Value* GatherBlockQuantized(NodeContext& node) {
  Builder& b = node.builder();
  Value* table = node.input(0);
  const std::optional<Ints> shape = StaticSizes(table->type.shape);
  if (!shape || shape->size() != 2 ||
      NormalizeAxis(node.attr_or<int64_t>("gather_axis", 0), 2) != 0 ||
      NormalizeAxis(node.attr_or<int64_t>("quantize_axis", 1), 2) != 1)
    FailUnsupported("only rows of a fixed matrix, with blocks along them, are supported");
  const int bits = BitsOfWeights(node);
  const bool holds_bytes = table->dtype() == DType::kUInt8;
  if (!holds_bytes && bits != 4) FailInvalid("its table does not have ", bits, " bits");
  const int64_t per_element = holds_bytes ? 8 / bits : 1;
  const int64_t width = CheckedMul(shape->at(1), per_element);
  const int64_t size = SizeAttribute(node, "block_size", 128);
  const int64_t blocks = GroupsFor(width, size);
  Value* ids = AsVector(b, node.input(1));

  Value* levels = b.Slice(UnpackedRows(node, table, ids, bits), 1, 0, width);
  levels = b.Reshape(b.Pad(levels, b.Vector({0, 0, 0, blocks * size - width})),
                     b.Concat({b.ShapeOf(ids), b.Vector({blocks, size})}));
  Value* zeros = b.Scalar(DType::kFloat32, table->dtype() == DType::kUInt4 ? 0 : 1 << (bits - 1));
  if (Value* given = InputShaped(node, 3, {shape->at(0), GroupsFor(blocks, per_element)}))
    zeros = b.Unsqueeze(b.Slice(UnpackedRows(node, given, ids, bits), 1, 0, blocks), {2});
  Value* scales = PlainOp(node, "Gather", {InputShaped(node, 2, {shape->at(0), blocks}), ids});
  Value* rows = b.Mul(b.Sub(levels, zeros), b.Unsqueeze(b.Cast(scales, DType::kFloat32), {2}));
  rows = b.Reshape(rows, b.Concat({b.ShapeOf(ids), b.Vector({blocks * size})}));
  rows = b.Reshape(b.Slice(rows, 1, 0, width),
                   b.Concat({b.ShapeOf(node.input(1)), b.Vector({width})}));
  return b.Cast(rows, node.input(2)->dtype());
}

}  // namespace

void RegisterOnnxBlockWeights(Registry& registry) {
  registry.Add("com.microsoft.MatMulNBits", MatMulNBits);
  registry.Limit("com.microsoft.MatMulNBits",
                 "constant weights of 2, 4 or 8 bits; no g_idx; computed in float32");
  registry.Add("com.microsoft.MatMulBnb4", MatMulBnb4);
  registry.Limit("com.microsoft.MatMulBnb4", "no transB=0");
  registry.Add("com.microsoft.GatherBlockQuantized", GatherBlockQuantized);
  registry.Limit("com.microsoft.GatherBlockQuantized",
                 "only rows of a matrix, with blocks along them");
}

}  // namespace tf2onnx
