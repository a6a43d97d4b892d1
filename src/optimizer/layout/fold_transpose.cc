#include "ir/axes.h"
#include "ir/pattern.h"
#include "onnx_ops/quantization.h"
#include "optimizer/algebra/fusion.h"
#include "optimizer/layout/passes.h"

namespace tf2onnx {
namespace {

Value* FoldTranspose(Builder& b, const Node& dense, WhyNot& why_not) {
  using namespace pattern;
  const Node* flatten = nullptr;
  const Node* transpose = nullptr;
  const auto flattened = OneUse(As(flatten, Op("Reshape", OneUse(As(transpose, Op("Transpose"))))));
  if (!IsOneOf(dense.op, {"Gemm", "MatMul"}) || !flattened(dense.input(0))) return nullptr;
  if (!flatten->output()->has_rank() || flatten->output()->rank() != 2) return nullptr;

  Value* weights = dense.input(1);
  if (!IsWeights(weights) || weights->rank() != 2)
    return why_not("the weights are not a constant matrix");
  const Ints& perm = transpose->attributes.Get<Ints>("perm");
  const Dims& image = transpose->output()->dims();
  std::optional<Ints> shape = StaticSizes(Dims(image.begin() + 1, image.end()));
  if (perm[0] != 0) return why_not("the Transpose moves the batch axis");
  if (!shape) return why_not("the flattened axes have no fixed size");
  if (!weights->dim(0).Is(ElementCount(*shape)))
    return why_not("the Reshape does not flatten all axes but the batch");
  const int64_t features = ElementCount(*shape);

  // The weights have a row for each element of the image. Reorder them to match the image before
  // its Transpose.
  shape->push_back(weights->dim(1).value());
  Ints back = Inverse(perm);
  back.erase(back.begin());
  for (int64_t& axis : back) --axis;
  back.push_back(std::ssize(back));
  weights = b.Reshape(b.Transpose(b.Reshape(weights, *shape), back), Ints{features, shape->back()});
  const std::string origin = b.origin();
  b.SetOrigin(flatten->name);
  Value* rows = b.Reshape(transpose->input(0), Ints{-1, features});
  b.SetOrigin(origin);
  return b.Op(dense.op, {rows, weights, dense.optional_input(2)}, dense.attributes);
}

}  // namespace

bool FoldTransposeIntoDense(Graph& graph, const Log& log) {
  return FuseNodes(graph, "fold-transpose", log, FoldTranspose);
}

}  // namespace tf2onnx
