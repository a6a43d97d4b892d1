#include "legalize/halved_tensor.h"

#include "ir/element.h"

namespace tf2onnx {
namespace {

void Halve(std::string_view floats, char* out) {
  const int64_t count = std::ssize(floats) / 4;
  const char* in = floats.data();
  for (int64_t i = 0; i < count; ++i) Store(out, i, Float16(Load<float>(in, i)).bits());
}

}  // namespace

Tensor Halved(const Tensor& tensor) {
  return Tensor::Computed(DType::kFloat16, tensor.shape(), {tensor}, [tensor](char* out) {
    tensor.ReadInPieces([&out](std::string_view piece) {
      Halve(piece, out);
      out += piece.size() / 2;
    });
  });
}

}  // namespace tf2onnx
