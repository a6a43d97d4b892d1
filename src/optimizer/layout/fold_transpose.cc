#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/rewrite.h"
#include "optimizer/layout/passes.h"

namespace tf2onnx {
namespace {

Value* FoldTranspose(Builder& b, const Node& dense) {
  if (!IsOneOf(dense.op, {"Gemm", "MatMul"})) return nullptr;
  Value* weights = dense.input(1);
  const Node* flatten = MadeOnlyForOneUserBy(dense.input(0), "Reshape");
  const Node* transpose = flatten ? MadeOnlyForOneUserBy(flatten->input(0), "Transpose") : nullptr;
  if (transpose == nullptr || weights->constant() == nullptr || weights->rank() != 2 ||
      !flatten->output()->has_rank() || flatten->output()->rank() != 2) {
    return nullptr;
  }
  const Ints& perm = transpose->attributes.Get<Ints>("perm");
  const Dims& image = transpose->output()->dims();
  std::optional<Ints> shape = StaticSizes(Dims(image.begin() + 1, image.end()));
  if (perm[0] != 0 || !shape || !weights->dim(0).Is(ElementCount(*shape))) return nullptr;
  const int64_t features = ElementCount(*shape);

  // The rows of the weights are the image's pixels; they get the order that it had before.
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

bool FoldTransposeIntoDense(Graph& graph) {
  return RewriteNodes(graph,
                      [](Builder& b, Node& node) { return OneOrNone(FoldTranspose(b, node)); });
}

}  // namespace tf2onnx
