#include "emitter/onnx/strict_inference.h"

#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "onnx/defs/parser.h"

namespace tf2onnx {
namespace {

// Hundreds of conditionals hand x on, and then a weight is added to it.
void InferChain(int weight_size, int declared_size) {
  std::string text = absl::Substitute(
      "<ir_version: 8, opset_import: [\"\": 15]> g (bool p, float[3] x0) => (float[$1] y) "
      "<int64[1] size = {$0}> {",
      weight_size, declared_size);
  constexpr int kConditionals = 200;
  for (int i = 0; i < kConditionals; ++i) {
    absl::SubstituteAndAppend(&text,
                              "x$1 = If(p) <then_branch = t () => (a$0) {a$0 = Neg(x$0)}, "
                              "else_branch = e () => (b$0) {b$0 = Abs(x$0)}>\n",
                              i, i + 1);
  }
  absl::StrAppend(&text, "w = ConstantOfShape(size)\n y = Add(x", kConditionals, ", w) }");
  onnx::ModelProto model;
  ASSERT_TRUE(onnx::OnnxParser::Parse(model, text.c_str()).IsOK());
  InferStrictly(model);
}

TEST(InferStrictly, FindsContradictionsPastManyRegions) {
  EXPECT_NO_THROW(InferChain(3, 3));
  EXPECT_THROW(InferChain(4, 3), std::runtime_error);
  EXPECT_THROW(InferChain(3, 4), std::runtime_error);
}

}  // namespace
}  // namespace tf2onnx
