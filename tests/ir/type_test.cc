#include "ir/type.h"

#include "harness/ir_text.h"

namespace tf2onnx {
namespace {

TEST(Dim, FollowsLinearArithmetic) {
  Symbols symbols;
  const Dim h = symbols.Named("h");
  EXPECT_TRUE(((h + 3) * 2 - h * 2).Is(6));
  EXPECT_TRUE((h * 4 + 8).DividedExactlyBy(4).SameAs(h + 2));
  EXPECT_TRUE((h + 1).DividedExactlyBy(2).is_unknown());
  EXPECT_TRUE((h + symbols.Named("w")).is_unknown());
  EXPECT_TRUE((h + 1).IsNonNegative());
  EXPECT_FALSE((h - 1).IsNonNegative());
}

TEST(Dim, KnowsNothingAfterOverflow) {
  EXPECT_TRUE((Dim(int64_t{1} << 62) * 4).is_unknown());
  EXPECT_FALSE(Dim().SameAs(Dim()));
}

TEST(Shape, BroadcastClaimsOnlyWhatIsProven) {
  Symbols symbols;
  const Dim a = symbols.Named("a");
  const Dim b = symbols.Named("b");
  EXPECT_EQ(ToString(Broadcast(Dims{7, a, a, a, 1}, Dims{a, b, 5, b}), &symbols), "[7,a,?,5,b]");
  EXPECT_THAT([] { Broadcast(Dims{2}, Dims{3}); }, FailsWith("can't be broadcast"));
}

TEST(Shape, CountingRejectsOverflow) {
  EXPECT_THAT([] { ElementCount(Ints{1LL << 40, 0, 1LL << 40}); }, FailsWith("overflows"));
}

TEST(Type, JoinKeepsWhatBothSay) {
  const Dim batch = Symbols().Fresh();
  const Type joined =
      Join(Type{DType::kFloat32, Dims{batch, 2, 3}}, {DType::kFloat32, Dims{batch, 4, 3}});
  EXPECT_TRUE(SameType(joined, {DType::kFloat32, Dims{batch, Dim(), 3}}));
  EXPECT_FALSE(Join(Shape(Dims{2}), Shape(Dims{2, 1})).has_value());
}

TEST(Type, AListWithoutElementsDoesNotLoosenTheirShape) {
  const Type blank = {DType::kFloat32, std::nullopt, ListType{5, false, true}};
  const Type written = {DType::kFloat32, Dims{3}, ListType{5, true, false}};
  EXPECT_TRUE(SameType(Join(blank, written), {DType::kFloat32, Dims{3}, ListType{5, true, true}}));
}

TEST(DType, KnowsWhichTypesHoldWhich) {
  EXPECT_TRUE(HoldsExactly(DType::kFloat64, DType::kInt32));
  EXPECT_FALSE(HoldsExactly(DType::kFloat32, DType::kInt32));
  EXPECT_FALSE(HoldsExactly(DType::kUInt32, DType::kInt8));
  EXPECT_FALSE(HoldsExactly(DType::kFloat16, DType::kBFloat16));
}

TEST(Tensor, RunsALargeRecipeOnlyWhenRead) {
  int runs = 0;
  const Tensor tensor = Tensor::Computed(DType::kUInt8, {1 << 16}, {}, [&](char* out) {
    ++runs;
    std::fill_n(out, 1 << 16, 7);
  });
  const Tensor matrix = tensor.Reshaped({256, 256});
  EXPECT_EQ(runs, 0);
  EXPECT_EQ(matrix.ToInts().back(), 7);
  EXPECT_EQ(runs, 1);
}

}  // namespace
}  // namespace tf2onnx
