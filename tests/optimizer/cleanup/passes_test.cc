#include "absl/strings/substitute.h"
#include "optimizer/pass_under_test.h"

namespace tf2onnx {
namespace {

TEST(MergeDuplicates, MergesEqualNodesButNotRandomOnes) {
  ExpectBecomes(R"(graph(%x: float32[2]) {
    %a = Add(%x, 1.0)
    %b = Add(%x, 1.0)
    %c = RandomUniformLike(%x)
    %d = RandomUniformLike(%x) return %a, %b, %c, %d })",
                R"(
    %a = Add(%x, 1.0)
    %c = RandomUniformLike(%x)
    %d = RandomUniformLike(%x) return %a, %a, %c, %d)");
}

TEST(MergeWeights, MergesEqualLargeWeights) {
  const char* text = R"(graph(%x: float32[1,64]) {
    %a = MatMul(%x, float32[64,64]{1})
    %y = MatMul(%a, float32[64,64]{$0}) return %y })";
  ExpectBecomes(absl::Substitute(text, 1), R"(
    %w = Constant() {value=float32[64,64]{1}}
    %a = MatMul(%x, %w)
    %y = MatMul(%a, %w) return %y)");
  ExpectStays(absl::Substitute(text, 2));
}

TEST(TiedWeights, TransposesTheEmbeddings) {
  const char* text = R"(graph(%ids: int64[3]) {
    %rows = Gather(float32[100,16]{1}, %ids) {axis=0}
    %y = MatMul(%rows, float32[16,100]{$0}) return %y })";
  ExpectBecomes(absl::Substitute(text, 1), R"(
    %table = Constant() {value=float32[100,16]{1}}
    %rows = Gather(%table, %ids) {axis=0}
    %w = Transpose(%table) {perm=[1,0]}
    %y = MatMul(%rows, %w) return %y)");
  ExpectStays(absl::Substitute(text, 2));
}

TEST(FewerCopies, WritesToTheWholeCacheAtOnce) {
  const char* text =
      R"(graph(%cache: float32[2,5], %at: int64[1,1], %k: float32[1], %v: float32[1]) {
    %keys = Gather(%cache, int64[]{0}) {axis=0}
    %values = Gather(%cache, int64[]{$0}) {axis=0}
    %new_keys = ScatterND(%keys, %at, %k)
    %new_values = ScatterND(%values, %at, %v)
    %a = Unsqueeze(%new_keys, [0])
    %b = Unsqueeze(%new_values, [0])
    %y = Concat(%a, %b) {axis=0} return %y })";
  ExpectBecomes(absl::Substitute(text, 1), R"(
    %in_keys = Pad(%at, [0,0,0,1], int64[]{0})
    %in_values = Pad(%at, [0,0,0,1], int64[]{1})
    %both = Concat(%in_keys, %in_values) {axis=0}
    %points = Gather(%both, [1,0]) {axis=1}
    %updates = Concat(%k, %v) {axis=0}
    %y = ScatterND(%cache, %points, %updates) return %y)");
  ExpectStays(absl::Substitute(text, 0));
}

TEST(EinsumToMatMul, TransposesTheOperandThatNeedsIt) {
  ExpectBecomes(R"(graph(%q: float32[2,3,4], %k: float32[2,5,4]) {
    %y = Einsum(%q, %k) {equation="bid,bjd->bij"} return %y })",
                R"(
    %turned = Transpose(%k) {perm=[0,2,1]}
    %y = MatMul(%q, %turned) return %y)");
}

TEST(SimplifyProducts, DropsTheFlatteningOfTensordot) {
  const char* text = R"(graph(%x: float32[2,3,4]) {
    %flat = Reshape(%x, [6,4])
    %product = MatMul(%flat, float32[4,5]{1})
    %biased = Add(%product, float32$0{2})
    %y = Reshape(%biased, [2,3,5]) return %y })";
  ExpectBecomes(absl::Substitute(text, "[5]"), R"(
    %product = MatMul(%x, float32[4,5]{1})
    %y = Add(%product, float32[5]{2}) return %y)");
  ExpectStays(absl::Substitute(text, "[6,5]"), "the bias is not one number for each column");
}

TEST(CheaperOps, UsesReshapeAndBatchNormalization) {
  ExpectBecomes(R"(graph(%x: float32[n,1,1,2]) {
    %first = Transpose(%x) {perm=[0,3,1,2]}
    %scaled = Mul(%first, float32[2,1,1]{2,3})
    %y = Add(%scaled, float32[2,1,1]{4,5}) return %y })",
                R"(
    %first = Reshape(%x, [0,2,1,1])
    %y = BatchNormalization(%first, float32[2]{2,3}, float32[2]{4,5}, float32[2]{0},
                            float32[2]{0.99998474}) {epsilon=1.5258789e-05} return %y)");
}

TEST(CheaperOps, JoinsConcatsAlongOneAxis) {
  const char* text = R"(graph(%a: float32[2,2], %b: float32[2,2], %c: float32[$1]) {
    %inner = Concat(%a, %b) {axis=$0}
    %y = Concat(%c, %inner, %c) {axis=0} return %y })";
  ExpectBecomes(absl::Substitute(text, 0, "2,2"), "%y = Concat(%c, %a, %b, %c) {axis=0} return %y");
  ExpectStays(absl::Substitute(text, 1, "2,4"));
}

TEST(SimplifyShapes, ReadsSizesWithoutTheDetourThroughInt32) {
  ExpectBecomes(R"(graph(%x: float32[n,m]) {
    %negated = Neg(%x)
    %shape = Shape(%negated)
    %narrow = Cast(%shape) {to=int32}
    %wide = Cast(%narrow) {to=int64}
    %y = Expand(1.0, %wide) return %y })",
                R"(
    %shape = Shape(%x)
    %y = Expand(1.0, %shape) return %y)");
}

}  // namespace
}  // namespace tf2onnx
