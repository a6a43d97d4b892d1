#include "onnx_ops/tensor_math.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "ir/axes.h"
#include "ir/element.h"
#include "ir/match.h"
#include "onnx_ops/strided_loop.h"
#include "onnx_ops/tensor_movement.h"

namespace tf2onnx {
namespace {

// Kernels exist for float, double and int64 only; other types are computed in one of those.
std::optional<DType> ComputeType(DType dtype) {
  if (!IsNumberOrBool(dtype) || dtype == DType::kUInt64) return std::nullopt;
  if (!IsFloat(dtype)) return DType::kInt64;
  return dtype == DType::kFloat64 ? dtype : DType::kFloat32;
}

// Integer arithmetic wraps, as it does in both runtimes.
template <typename T>
auto Wrapping(T value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<uint64_t>(value);
  } else {
    return value;
  }
}

template <typename T>
T Remainder(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return b == -1 ? 0 : a % b;
  } else {
    return std::fmod(a, b);
  }
}

using Loop = StridedLoop<3>;
template <typename T>
using BinaryKernel = void (*)(const Loop&, const char*, const char*, char*);

template <typename T, auto kFunction>
void RunBinary(const Loop& loop, const char* a, const char* b, char* out) {
  const int64_t count = loop.inner().size;
  const Loop::Offsets step = loop.inner().strides;
  loop.ForEachRun([=](const Loop::Offsets at) {
    if (step == Loop::Offsets{1, 0, 1}) {  // Scaling a weight: worth a loop that vectorises.
      const T factor = Load<T>(b, at[1]);
      for (int64_t i = 0; i < count; ++i) {
        Store(out, at[2] + i, static_cast<T>(kFunction(Load<T>(a, at[0] + i), factor)));
      }
      return;
    }
    for (int64_t i = 0; i < count; ++i) {
      const auto result =
          kFunction(Load<T>(a, at[0] + i * step[0]), Load<T>(b, at[1] + i * step[1]));
      Store(out, at[2] + i * step[2], static_cast<T>(result));
    }
  });
}

template <typename T>
BinaryKernel<T> FindBinaryKernel(std::string_view op) {
  static const absl::flat_hash_map<std::string_view, BinaryKernel<T>> kernels = {
      {"Add", RunBinary<T, [](T a, T b) { return Wrapping(a) + Wrapping(b); }>},
      {"Sub", RunBinary<T, [](T a, T b) { return Wrapping(a) - Wrapping(b); }>},
      {"Mul", RunBinary<T, [](T a, T b) { return Wrapping(a) * Wrapping(b); }>},
      {"Div",
       RunBinary<T, [](T a, T b) { return b == -1 ? static_cast<T>(-Wrapping(a)) : a / b; }>},
      {"FMod", RunBinary<T, Remainder<T>>},
      {"Mod", RunBinary<T,
                        [](T a, T b) {
                          const T rest = Remainder(a, b);
                          return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
                        }>},
      {"Pow", RunBinary<T, [](T a, T b) { return std::pow(a, b); }>},
      {"Max", RunBinary<T, [](T a, T b) { return a < b || std::isnan(b) ? b : a; }>},
      {"Min", RunBinary<T, [](T a, T b) { return b < a || std::isnan(b) ? b : a; }>},
      {"Equal", RunBinary<T, std::equal_to<T>{}>},
      {"Less", RunBinary<T, std::less<T>{}>},
      {"LessOrEqual", RunBinary<T, std::less_equal<T>{}>},
      {"Greater", RunBinary<T, std::greater<T>{}>},
      {"GreaterOrEqual", RunBinary<T, std::greater_equal<T>{}>},
      {"And", RunBinary<T, std::logical_and<T>{}>},
      {"Or", RunBinary<T, std::logical_or<T>{}>},
      {"Xor", RunBinary<T, std::not_equal_to<T>{}>},
  };
  const auto found = kernels.find(op);
  return found != kernels.end() ? found->second : nullptr;
}

BinaryKernel<int64_t> FindIntegerKernel(std::string_view op) {
  if (op == "BitwiseAnd") return RunBinary<int64_t, std::bit_and<int64_t>{}>;
  if (op == "BitwiseOr") return RunBinary<int64_t, std::bit_or<int64_t>{}>;
  if (op == "BitwiseXor") return RunBinary<int64_t, std::bit_xor<int64_t>{}>;
  return op == "Pow" ? nullptr : FindBinaryKernel<int64_t>(op);
}

BinaryKernel<float> FindBinaryKernel(std::string_view op, DType compute_type) {
  if (compute_type == DType::kInt64) return FindIntegerKernel(op);
  return compute_type == DType::kFloat32 ? FindBinaryKernel<float>(op)
                                         : FindBinaryKernel<double>(op);
}

using FloatFunction = double (*)(double);

FloatFunction FindFloatFunction(std::string_view op) {
  static const absl::flat_hash_map<std::string_view, FloatFunction> functions = {
      {"Abs", std::fabs},
      {"Ceil", std::ceil},
      {"Cos", std::cos},
      {"Erf", std::erf},
      {"Exp", std::exp},
      {"Floor", std::floor},
      {"Log", std::log},
      {"Neg", [](double x) { return -x; }},
      {"Reciprocal", [](double x) { return 1 / x; }},
      {"Relu", [](double x) { return x < 0 ? 0 : x; }},
      {"Round", std::nearbyint},
      {"Sigmoid", [](double x) { return 1 / (1 + std::exp(-x)); }},
      {"Sin", std::sin},
      {"Sqrt", std::sqrt},
      {"Tanh", std::tanh},
  };
  const auto found = functions.find(op);
  return found != functions.end() ? found->second : nullptr;
}

std::optional<Tensor> ComputeIntegerUnary(std::string_view op, const Tensor& x) {
  const Tensor zero = Tensor::FromInts(x.dtype(), {}, {0});
  if (op == "Not") return ComputeBinary("Equal", x, zero, x.type());
  if (op != "Neg" && op != "Abs") return std::nullopt;
  std::optional<Tensor> negated = ComputeBinary("Sub", zero, x, x.type());
  if (op == "Neg" || !negated) return negated;
  return IsUnsigned(x.dtype()) ? x : ComputeBinary("Max", x, *negated, x.type());
}

// `results` has the one-byte result for each of the 256 values of a byte.
Tensor LookedUp(const Tensor& results, const Tensor& x, const Ints& shape) {
  return Tensor::Computed(results.dtype(), shape, {x}, [=](char* out) {
    const Bytes table = results.Read();
    x.CopyTo(out);
    std::transform(out, out + x.size(), out,
                   [&](char byte) { return table.data()[static_cast<uint8_t>(byte)]; });
  });
}

}  // namespace

Tensor Converted(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return Tensor::Computed(dtype, x.shape(), {x}, [=](char* out) {
    const Bytes bytes = x.Read();
    VisitElementType(x.dtype(), [&]<typename From>(From) {
      VisitElementType(dtype, [&]<typename To>(To) {
        for (int64_t i = 0; i < x.size(); ++i) {
          Store(out, i, ConvertElement<To>(Load<From>(bytes.data(), i)));
        }
      });
    });
  });
}

std::optional<Tensor> ComputeUnary(std::string_view op, const Tensor& x) {
  if (!ComputeType(x.dtype())) return std::nullopt;
  if (!IsFloat(x.dtype())) return ComputeIntegerUnary(op, x);
  const FloatFunction function = FindFloatFunction(op);
  if (function == nullptr) return std::nullopt;
  const Tensor wide = Tensor::Computed(DType::kFloat64, x.shape(), {x}, [=](char* out) {
    int64_t index = 0;
    for (const double value : x.ToDoubles()) Store(out, index++, function(value));
  });
  return Converted(wide, x.dtype());
}

std::optional<Tensor> ComputeBinary(std::string_view op, const Tensor& a, const Tensor& b,
                                    const Type& result) {
  const std::optional<DType> dtype = ComputeType(a.dtype());
  const auto kernel = dtype ? FindBinaryKernel(op, *dtype) : nullptr;
  if (kernel == nullptr) return std::nullopt;
  if (!IsFloat(*dtype) && IsOneOf(op, {"Div", "Mod", "FMod"}) && Contains(b.ToInts(), 0)) {
    return std::nullopt;
  }
  const Ints shape = *StaticSizes(result.shape);
  // Unpacking 4-bit weights takes several such steps, which would each need eight times the memory.
  if (!a.is_small() && b.size() == 1 && SizeOf(a.dtype()) == 1 && SizeOf(result.dtype) == 1) {
    const Tensor bytes = Tensor::FromInts(a.dtype(), {256}, Iota(0, 256));
    const std::optional<Tensor> table =
        ComputeBinary(op, bytes, b.Reshaped({}), {result.dtype, Dims{256}});
    return table ? std::optional(LookedUp(*table, a, shape)) : std::nullopt;
  }
  const Tensor left = Converted(a, *dtype);
  const Tensor right = Converted(b, *dtype);
  const Tensor wide = Tensor::Computed(*dtype, shape, {left, right}, [=](char* out) {
    const Loop loop(shape, {BroadcastStrides(left.shape(), shape.size()),
                            BroadcastStrides(right.shape(), shape.size()), RowMajorStrides(shape)});
    // Scaling a transposed weight in place needs no second buffer.
    const bool in_place = left.is_recipe() && left.size() == ElementCount(shape);
    if (in_place) left.CopyTo(out);
    kernel(loop, in_place ? out : left.Read().data(), right.Read().data(), out);
  });
  return Converted(wide, result.dtype);
}

Tensor Selected(const Tensor& condition, const Tensor& a, const Tensor& b, const Ints& shape) {
  return Tensor::Computed(a.dtype(), shape, {condition, a, b}, [=](char* out) {
    const Bytes flags = Expanded(condition, shape).Read();
    const Bytes chosen = Expanded(a, shape).Read();
    const Bytes otherwise = Expanded(b, shape).Read();
    const int64_t width = SizeOf(a.dtype());
    for (int64_t i = 0; i < std::ssize(flags.view()); ++i) {
      const Bytes& source = Load<bool>(flags.data(), i) ? chosen : otherwise;
      std::memcpy(out + i * width, source.data() + i * width, width);
    }
  });
}

std::optional<Tensor> ComputeReduction(std::string_view op, const Tensor& x, const Ints& axes) {
  static const absl::flat_hash_map<std::string_view, std::string_view> steps = {
      {"ReduceSum", "Add"}, {"ReduceProd", "Mul"}, {"ReduceMax", "Max"}, {"ReduceMin", "Min"}};
  const auto step = steps.find(op);
  if (step == steps.end() || !ComputeType(x.dtype())) return std::nullopt;
  const bool from_first = op == "ReduceMax" || op == "ReduceMin";
  if (from_first && x.size() == 0) return std::nullopt;

  Ints shape = x.shape();
  std::vector<AxisSlice> firsts;
  for (const int64_t axis : axes) {
    shape[axis] = 1;
    firsts.push_back({axis, 0, 1, 1});
  }
  const DType dtype = IsFloat(x.dtype()) ? DType::kFloat64 : DType::kInt64;
  const Tensor wide = Converted(x, dtype);
  const Tensor start =
      from_first ? Sliced(wide, firsts)
                 : Tensor::Splat(Tensor::FromInts(dtype, {}, {op == "ReduceProd" ? 1 : 0}), shape);
  const auto kernel = FindBinaryKernel(step->second, dtype);
  const Tensor reduced = Tensor::Computed(dtype, shape, {wide}, [=](char* out) {
    std::ranges::copy(start.Read().view(), out);
    const Ints onto = BroadcastStrides(shape, shape.size());
    kernel(Loop(wide.shape(), {onto, RowMajorStrides(wide.shape()), onto}), out, wide.Read().data(),
           out);
  });
  return Converted(reduced, x.dtype());
}

}  // namespace tf2onnx
