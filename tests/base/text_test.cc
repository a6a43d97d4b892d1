#include "base/text.h"

#include <algorithm>

#include "base/error.h"
#include "base/text_encoding.h"
#include "gmock/gmock.h"

namespace tf2onnx {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using namespace std::string_view_literals;

TEST(DecodeText, DropsTheMarkAndConvertsToUtf8) {
  EXPECT_EQ(DecodeText("\xef\xbb\xbfnode"), "node");
  EXPECT_EQ(DecodeText("\xff\xfeh\0\xe9\0"sv), "h\xc3\xa9");
  EXPECT_EQ(DecodeText("\xfe\xff\0h\0i"sv), "hi");
  EXPECT_EQ(DecodeText("\xff\xfe\0\0h\0\0\0"sv), "h");
  EXPECT_EQ(DecodeText("\xff\xfe"), "");
  EXPECT_THROW(DecodeText("\xff\xfeh\0i"sv), Error);
}

TEST(NearestNames, FindsSlipsAndForgottenScopes) {
  const std::vector<std::string> names = {"logits", "model/dense/Softmax", "input"};
  EXPECT_THAT(NearestNames("Logit", names), ElementsAre("logits"));
  EXPECT_THAT(NearestNames("softmax", names), ElementsAre("model/dense/Softmax"));
  EXPECT_THAT(NearestNames("boxes", names), IsEmpty());
}

TEST(MatchesPattern, TakesPartsAndWildcards) {
  EXPECT_TRUE(MatchesPattern("conv", "block/Conv2D"));
  EXPECT_TRUE(MatchesPattern("block*2?", "block/Conv2D"));
  EXPECT_FALSE(MatchesPattern("Conv*", "block/Conv2D"));
}

TEST(NaturalLess, ComparesNumbersByValue) {
  std::vector<std::string> names = {"out_10", "out_2", "Zed", "out", "out_02", "alpha"};
  std::ranges::sort(names, NaturalLess);
  EXPECT_THAT(names, ElementsAre("Zed", "alpha", "out", "out_02", "out_2", "out_10"));
}

TEST(ShellQuoted, QuotesOnlyWhatTheShellWouldTouch) {
  EXPECT_EQ(ShellQuoted("a/b:0,c"), "a/b:0,c");
  EXPECT_EQ(ShellQuoted("x[1]"), "'x[1]'");
  EXPECT_EQ(ShellQuoted("it's"), "'it'\\''s'");
}

}  // namespace
}  // namespace tf2onnx
