#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "harness/ir_text.h"
#include "optimizer/optimizer.h"

// A test runs the pass that its suite is named after: TEST(FuseGelu, ...) runs "fuse-gelu".
namespace tf2onnx {

inline bool IsSuiteOf(std::string_view suite, const Pass& pass) {
  return absl::EqualsIgnoreCase(suite, absl::StrReplaceAll(pass.name, {{"-", ""}}));
}

inline Pass PassUnderTest(int opset, const Log& log) {
  const char* suite = testing::UnitTest::GetInstance()->current_test_info()->test_suite_name();
  for (const Pass& pass : OptimizerPasses({.opset = opset}, log)) {
    if (IsSuiteOf(suite, pass)) return pass;
  }
  FailInternal("no pass is named like the suite ", suite);
}

// As ExpectRewrite(), and the pass must log nothing.
inline void ExpectBecomes(std::string_view input, std::string_view expected,
                          int opset = kNewestOpset) {
  const Log log([](Log::Level, const std::string& text) { ADD_FAILURE() << "logged: " << text; });
  ExpectRewrite(PassUnderTest(opset, log), input, expected);
}

// As ExpectNoRewrite(). The pass must log one line that ends in `reason`, or without one nothing.
inline void ExpectStays(std::string_view input, const std::string& reason = "") {
  std::vector<std::string> lines;
  const Log log([&](Log::Level, const std::string& text) { lines.push_back(text); });
  ExpectNoRewrite(PassUnderTest(kNewestOpset, log), input);
  EXPECT_THAT(lines, testing::SizeIs(reason.empty() ? 0 : 1)) << input;
  EXPECT_THAT(lines, testing::Each(testing::EndsWith(reason))) << input;
}

}  // namespace tf2onnx
