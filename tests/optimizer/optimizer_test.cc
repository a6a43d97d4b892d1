#include "gtest/gtest-spi.h"
#include "optimizer/pass_under_test.h"

namespace tf2onnx {
namespace {

TEST(Optimizer, HasATestSuiteForEachPass) {
  const testing::UnitTest& tests = *testing::UnitTest::GetInstance();
  const Log log;
  for (const Pass& pass : OptimizerPasses({.opset = kNewestOpset}, log)) {
    bool has_suite = false;
    for (int i = 0; i < tests.total_test_suite_count(); ++i) {
      has_suite = has_suite || IsSuiteOf(tests.GetTestSuite(i)->name(), pass);
    }
    EXPECT_TRUE(has_suite) << pass.name << " needs a test in tests/optimizer/*/passes_test.cc";
  }
}

TEST(ExpectGraph, SeesOperandsAttributesWeightsAndStatedTypes) {
  const auto expect = [](std::string_view node) {
    const char* header = "graph(%x: float32[99]) { %y = ";
    ExpectGraph(*Typed(absl::StrCat(header, "Sub(%x, float32[99]{1}) {a=1} return %y }")),
                absl::StrCat(header, node, " return %y }"));
  };
  expect("Sub(%x, float32[99]{1}) {a=1} : float32[99]");
  EXPECT_NONFATAL_FAILURE(expect("Sub(float32[99]{1}, %x) {a=1}"), "With diff");
  EXPECT_NONFATAL_FAILURE(expect("Sub(%x, float32[99]{1}) {a=2}"), "With diff");
  EXPECT_NONFATAL_FAILURE(expect("Sub(%x, float32[99]{2}) {a=1}"), "With diff");
  EXPECT_NONFATAL_FAILURE(expect("Sub(%x, float32[99]{1}) {a=1} : float32[1]"), "With diff");
}

}  // namespace
}  // namespace tf2onnx
