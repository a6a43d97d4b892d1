#include "legalize/magnitudes.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ir/element.h"
#include "ir/match.h"

namespace tf2onnx {
namespace {

// Without their sign, floats are ordered as their bits are, and a loop over those vectorises.
double LargestFinite(const Tensor& tensor) {
  if (const Tensor* element = tensor.splat_element()) return LargestFinite(*element);
  constexpr int32_t kInfinity = 0x7f800000;
  int32_t largest = 0;
  tensor.ReadInPieces([&](std::string_view piece) {
    const char* floats = piece.data();
    int32_t so_far = largest;
    for (int64_t i = 0; i < std::ssize(piece) / 4; ++i) {
      const int32_t bits = Load<int32_t>(floats, i) & 0x7fffffff;
      so_far = std::max(so_far, bits < kInfinity ? bits : 0);
    }
    largest = so_far;
  });
  return std::bit_cast<float>(largest);
}

double SmallestNonZero(const Tensor& tensor) {
  double smallest = 0;
  for (const double element : tensor.ToDoubles()) {
    if (element != 0 && (smallest == 0 || std::abs(element) < smallest)) {
      smallest = std::abs(element);
    }
  }
  return smallest;
}

double Inverted(double magnitude) { return magnitude > 0 ? 1 / magnitude : 1; }

}  // namespace

bool SuitsFloat16(double magnitude) {
  return magnitude == 0 || (magnitude >= 0x1p-14 && magnitude <= 0x1p11);
}

bool IsLayer(const Node& node) {
  return IsOneOf(node.op,
                 {"Conv", "ConvTranspose", "Einsum", "Gemm", "GRU", "LSTM", "MatMul", "RNN"});
}

bool Normalizes(const Node& node) {
  return IsOneOf(node.op, {"GroupNormalization", "InstanceNormalization", "LayerNormalization",
                           "RMSNormalization"});
}

bool Squashes(const Node& node) {
  return IsOneOf(node.op,
                 {"Cos", "Erf", "HardSigmoid", "Sigmoid", "Sign", "Sin", "Softmax", "Tanh"});
}

double Magnitudes::Of(const Value* value) {
  if (const Tensor* tensor = value->constant()) {
    const auto [entry, is_new] = tensors_.try_emplace(*tensor);
    if (is_new) entry->second = LargestFinite(*tensor);
    return entry->second;
  }
  const auto found = values_.find(value);
  return found != values_.end() ? found->second : 1;
}

std::vector<double> Magnitudes::OfOperands(const Node& node) {
  std::vector<double> operands;
  for (const Value* input : node.inputs()) {
    if (input != nullptr && input->dtype() == DType::kFloat32) operands.push_back(Of(input));
  }
  // Before opset 11, Clip and Pad have these as attributes.
  for (const char* name : {"min", "max", "value"}) {
    const auto* number = node.attributes.GetIf<float>(name);
    if (number != nullptr && std::isfinite(*number)) operands.push_back(std::abs(*number));
  }
  return operands;
}

bool Magnitudes::OperandsSuitFloat16(const Node& node) {
  return std::ranges::all_of(OfOperands(node), SuitsFloat16);
}

double Magnitudes::OfResult(const Node& node) {
  std::vector<double> operands = OfOperands(node);
  if (operands.empty() || Squashes(node) || IsOneOf(node.op, {"DequantizeLinear", "Log"})) return 1;
  const double first = operands[0];
  if (node.op == "Sqrt") return std::sqrt(first);
  // Finite, so that a quotient of two is 1 again.
  if (node.op == "Exp") return std::exp(std::min(first, 80.0));
  if (node.op == "Reciprocal") return Inverted(first);
  if (node.op == "Mul") return first * operands[1];
  if (node.op == "Pow") return std::pow(first, ConstantScalar(node.input(1)).value_or(0));
  if (node.op == "Div") {
    const Tensor* divisor = node.input(1)->constant();
    return first * Inverted(divisor != nullptr ? SmallestNonZero(*divisor) : operands[1]);
  }
  if (Normalizes(node)) operands[0] = 0;
  if (node.op == "Attention") return operands[2];
  if (node.op == "BatchNormalization") return std::max(first * operands[1], operands[2]);
  if (IsLayer(node) && operands.size() > 1) {
    // Ordinary weights keep the size of what passes through them.
    const auto gain = [](double magnitude) { return SuitsFloat16(magnitude) ? 1 : magnitude; };
    operands[0] = gain(first) * gain(std::exchange(operands[1], 0));
  }
  return std::ranges::max(operands);
}

}  // namespace tf2onnx
