#include "base/text.h"

#include <algorithm>

#include "base/error.h"
#include "base/printable.h"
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
  EXPECT_EQ(DecodeText("\xef\xbb\xbf"), "");
  EXPECT_EQ(DecodeText("\0\0\xfe\xff\0\1\xf6\0"sv), "\xf0\x9f\x98\x80");
  EXPECT_EQ(DecodeText("n\0o\0d\0e\0"sv), "node");
  EXPECT_EQ(DecodeText("\0n\0o\0d\0e"sv), "node");
  EXPECT_FALSE(IsWideText(std::string(8, '\0')));
}

TEST(DecodeText, RefusesDamageUnlessOnlyTheStartIsWanted) {
  for (const std::string_view cut : {"\xff\xfeh\0i"sv, "\xff\xfeh\0\x3d\xd8"sv}) {
    EXPECT_THROW(DecodeText(cut), Error);
    EXPECT_THAT(DecodeTextStart(cut), testing::StartsWith("h"));
  }
}

TEST(Escaped, SpellsOutWhatIsHiddenOrInvalid) {
  EXPECT_EQ(Escaped("\xc3\xa9\n\xe2\x80\x8bz\xf3\xa0\x80\x81"), "\xc3\xa9\\x0a\\u200bz\\U000e0001");
  EXPECT_EQ(Escaped("x\xc0\x80y\xe2\x82"), "x\\xc0\\x80y\\xe2\\x82");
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
