#include "onnx_ops/builder.h"

#include "harness/ir_text.h"
#include "ir/axes.h"
#include "onnx_ops/tensor_movement.h"

namespace tf2onnx {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::string ResultType(const Graph& graph) {
  return ToString(graph.outputs()[0]->type, &graph.symbols);
}

TEST(Builder, ResolvesShapeArithmeticOnAFreeBatch) {
  const auto graph = Built(R"(graph(%x: float32[batch,4,5]) {
    %first = Constant() {value=int64[1]{0}}
    %rest = Constant() {value=int32[1]{-1}}
    %shape = Shape(%x)
    %narrow = Cast(%shape) {to=int32}
    %batch = Gather(%narrow, %first) {axis=0}
    %target = Concat(%batch, %rest) {axis=0}
    %wide = Cast(%target) {to=int64}
    %y = Reshape(%x, %wide) {allowzero=1}
    return %y })");
  EXPECT_THAT(OpsOf(*graph), ElementsAre("Reshape"));
  EXPECT_EQ(ResultType(*graph), "float32[batch,20]");
}

TEST(Builder, KeepsASizeThroughPadAndConv) {
  const auto graph = Built(R"(graph(%x: float32[1,2,length]) {
    %pads = Constant() {value=int64[6]{0,0,2,0,0,0}}
    %w = Constant() {value=float32[4,2,3]{1}}
    %padded = Pad(%x, %pads)
    %y = Conv(%padded, %w) {kernel_shape=[3]}
    return %y })");
  EXPECT_EQ(ResultType(*graph), "float32[1,4,length]");
}

TEST(Builder, CarriesSymbolsThroughLibonnx) {
  const auto graph = Built(R"(graph(%a: float32[n,3], %b: float32[3,m]) {
    %y = MatMul(%a, %b) return %y })");
  EXPECT_EQ(ResultType(*graph), "float32[n,m]");
}

TEST(Builder, FoldsConstantsWithWrappingIntegers) {
  const auto graph = Built(R"(graph() {
    %a = Constant() {value=int8[2,1]{100,-100}}
    %b = Constant() {value=int8[2]{1,2}}
    %y = Mul(%a, %b) return %y })");
  EXPECT_THAT(OpsOf(*graph), IsEmpty());
  EXPECT_THAT(graph->outputs()[0]->constant()->ToInts(), ElementsAre(100, -56, -100, 56));
}

TEST(Builder, LeavesWhatWouldFailOrGrowToRunTime) {
  const auto graph = Built(R"(graph() {
    %zero = Constant() {value=int64[]{0}}
    %huge = Constant() {value=int64[1]{1000000}}
    %a = Div(%huge, %zero)
    %b = Expand(%zero, %huge)
    %c = Gather(%huge, %huge) {axis=0}
    return %a, %b, %c })");
  EXPECT_THAT(OpsOf(*graph), ElementsAre("Div", "Expand", "Gather"));
}

TEST(Builder, RejectsInputsThatDontFit) {
  Graph graph;
  Builder builder(graph);
  Value* x = builder.Input("x", {DType::kFloat32, Dims{2, 3}});
  EXPECT_THAT([&] { builder.Reshape(x, Ints{4, -1}); }, FailsWith("can't reshape [2,3] to [4,-1]"));
  EXPECT_THAT([&] { builder.Add(x, builder.Int64(x)); }, FailsWith("both float32 and int64"));
}

TEST(TensorMovement, TransposesAcrossTileEdges) {
  const Ints shape = {3, 37, 21};
  const Tensor x = Tensor::FromInts(DType::kInt32, shape, Iota(0, ElementCount(shape)));
  Ints expected;
  for (int64_t k = 0; k < 21; ++k) {
    for (int64_t j = 0; j < 37; ++j) {
      for (int64_t i = 0; i < 3; ++i) expected.push_back((i * 37 + j) * 21 + k);
    }
  }
  EXPECT_EQ(Transposed(x, {2, 1, 0}).ToInts(), expected);
}

}  // namespace
}  // namespace tf2onnx
