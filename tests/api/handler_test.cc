#include "tf2onnx/handler.h"

#include <stdexcept>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tf2onnx/convert.h"

namespace tf2onnx {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;
using Results = absl::StatusOr<TensorRefs>;

constexpr std::string_view kGraph = R"(
  node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
         attr { key: "shape" value { shape { dim { size: -1 } dim { size: 3 } } } } }
  node { name: "k" op: "Const" attr { key: "dtype" value { type: DT_INT32 } }
         attr { key: "value" value { tensor {
           dtype: DT_INT32 tensor_shape { dim { size: 2 } } int_val: 4 int_val: 5 } } } }
  node { name: "mine" op: "Mine" input: "x" input: "k"
         attr { key: "T" value { type: DT_FLOAT } } attr { key: "exact" value { b: true } }
         attr { key: "gains" value { list { f: 0.5 f: 2 } } } }
  node { name: "y" op: "Relu" input: "mine" attr { key: "T" value { type: DT_FLOAT } } })";

absl::StatusOr<ConvertedBytes> ConvertWith(const OpHandler& handler, const char* op = "Mine") {
  ConvertOptions options;
  options.handlers["Mine"] = [](HandlerContext& node) { return TensorRefs{node.input(0)}; };
  options.handlers[op] = handler;
  return ConvertGraphDef(kGraph, options);
}

std::string MessageOf(const OpHandler& handler, const char* op = "Mine") {
  const absl::Status status = ConvertWith(handler, op).status();
  EXPECT_EQ(ExitCodeOf(status), ExitCode::kUnsupported) << status;
  EXPECT_THAT(status.message(), HasSubstr(std::string(op) + ": its handler failed"));
  return std::string(status.message());
}

std::string RefusalOf(const std::function<TensorRef(HandlerContext&)>& build) {
  return MessageOf([&](HandlerContext& node) { return TensorRefs{build(node)}; });
}

std::string RefusalOfOp(const char* op, const std::vector<int>& inputs,
                        const OnnxAttributes& attributes = {}) {
  return RefusalOf([&](HandlerContext& node) {
    TensorRefs tensors;
    for (const int index : inputs) tensors.push_back(index < 0 ? TensorRef() : node.input(index));
    return node.Op(op, tensors, attributes);
  });
}

TEST(Handler, SeesItsNode) {
  const auto converted = ConvertWith([](HandlerContext& node) {
    EXPECT_EQ(node.name() + " " + node.op(), "mine Mine");
    EXPECT_EQ(TypeText(node.TypeOf(node.input(0))), "float32[-1,3]");
    EXPECT_EQ(node.ConstantDoubles(node.input(0)), std::nullopt);
    EXPECT_THAT(node.ConstantInts(node.input(1)), Optional(ElementsAre(4, 5)));
    const TensorRef sum = node.Op("Add", {node.input(1), node.Scalar(1, node.input(1))});
    EXPECT_THAT(node.ConstantDoubles(node.Cast(sum, "float32")), Optional(ElementsAre(5, 6)));
    EXPECT_EQ(node.TypeAttribute("T"), "float32");
    EXPECT_EQ(node.BoolAttribute("exact"), true);
    EXPECT_THAT(node.FloatsAttribute("gains"), Optional(ElementsAre(0.5, 2)));
    EXPECT_EQ(node.IntAttribute("absent"), std::nullopt);
    return TensorRefs{node.Op("Concat", {node.input(0), node.input(0)}, {{"axis", -1}})};
  });
  ASSERT_TRUE(converted.ok()) << converted.status();
  EXPECT_THAT(TypeText(converted->conversion.outputs.at(0)), testing::EndsWith(",6]"));
  EXPECT_EQ(converted->conversion.byte_count, std::ssize(converted->onnx));
}

TEST(Handler, WarnsOnceThoughSeveralOpsetsAreTried) {
  std::vector<std::string> warnings;
  ConvertOptions options;
  options.on_message = [&](Severity severity, const std::string& text) {
    if (severity == Severity::kWarning) warnings.push_back(text);
  };
  options.handlers["Mine"] = [](HandlerContext& node) {
    node.Warn("only roughly");
    return TensorRefs{node.Op("Gelu", {node.input(0)})};
  };
  const auto converted = ConvertGraphDef(kGraph, options);
  ASSERT_TRUE(converted.ok()) << converted.status();
  EXPECT_EQ(converted->conversion.opset, 20);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("only roughly")));
}

TEST(Handler, MayFail) {
  EXPECT_THAT(MessageOf([](auto&) { return absl::UnimplementedError("too odd"); }),
              HasSubstr("too odd (1 node: mine)"));
  EXPECT_THAT(MessageOf([](auto&) -> Results { throw std::range_error("far"); }), HasSubstr("far"));
  EXPECT_THAT(MessageOf([](auto&) -> Results { throw 1; }), HasSubstr("threw"));
}

TEST(Handler, MustGiveWhatTheNodeDeclares) {
  EXPECT_THAT(MessageOf([](auto&) { return TensorRefs{}; }), HasSubstr("no tensor"));
  EXPECT_THAT(RefusalOf([](auto&) { return TensorRef(); }), HasSubstr("empty TensorRef"));
  EXPECT_THAT(MessageOf([](auto& node) { return TensorRefs{node.IntVector({1})}; }, "Relu"),
              HasSubstr("int64 for output 0, which is float32"));
}

TEST(Handler, CannotKeepATensor) {
  TensorRef kept;
  ASSERT_TRUE(ConvertWith([&](auto& node) { return TensorRefs{kept = node.input(0)}; }).ok());
  EXPECT_THAT(RefusalOf([&](auto&) { return kept; }), HasSubstr("earlier call"));
}

TEST(Handler, FailsOnAMistakeThatItIgnores) {
  const auto after = [](const std::function<void(HandlerContext&)>& mistake) {
    return RefusalOf([&](HandlerContext& node) {
      const TensorRef x = node.input(0);
      mistake(node);
      EXPECT_EQ(node.MultiOp("Split", {x}, 3, {{"num_outputs", 3}}).size(), 3);
      return x;
    });
  };
  EXPECT_THAT(after([](auto& node) { node.input(2); }), HasSubstr("no input 2"));
  EXPECT_THAT(after([](auto& node) { node.input(-1); }), HasSubstr("no input -1"));
  EXPECT_THAT(after([](auto& node) { node.IntAttribute("gains"); }), HasSubstr("'gains' has"));
  EXPECT_THAT(after([](auto& node) { node.TypeOf({}); }), HasSubstr("empty TensorRef"));
  EXPECT_THAT(after([](auto& node) { node.ConstantInts(node.input(0)); }), HasSubstr("float32"));
  EXPECT_THAT(after([](auto& node) { node.Cast(node.input(0), "real"); }), HasSubstr("'real'"));
  EXPECT_THAT(after([](auto& node) { node.Constant("int8", {2}, {1}); }), HasSubstr("shape [2]"));
  EXPECT_THAT(after([](auto& node) { node.Constant("int8", {}, {300}); }), HasSubstr("can't hold"));
  EXPECT_THAT(after([](auto& node) { node.Scalar(0.5, node.input(1)); }), HasSubstr("can't hold"));
  EXPECT_THAT(after([](auto& node) { node.MultiOp("Abs", {node.input(0)}, 0); }), HasSubstr("Abs"));
}

TEST(Handler, MustFollowTheSchema) {
  EXPECT_THAT(RefusalOfOp("Rellu", {0}), HasSubstr("no such op"));
  EXPECT_THAT(RefusalOfOp("Add", {0}), HasSubstr("input size 1"));
  EXPECT_THAT(RefusalOfOp("Add", {-1, 0}), HasSubstr("empty string"));
  EXPECT_THAT(RefusalOfOp("Add", {0, 1}), HasSubstr("inconsistent type"));
  EXPECT_THAT(RefusalOfOp("Sqrt", {1}), HasSubstr("unsupported type"));
  EXPECT_THAT(RefusalOfOp("Relu", {0}, {{"slope", 0.5}}), HasSubstr("slope"));
  EXPECT_THAT(RefusalOfOp("Elu", {0}, {{"alpha", 1}}), HasSubstr("alpha"));
  EXPECT_THAT(RefusalOfOp("Concat", {0, 0}), HasSubstr("axis"));
  EXPECT_THAT(RefusalOfOp("Concat", {0, -1, 0}, {{"axis", 0}}), HasSubstr("Concat"));
  EXPECT_THAT(RefusalOfOp("Softmax", {0}, {{"axis", 2}}), HasSubstr("Softmax can't take"));
  EXPECT_THAT(RefusalOfOp("Transpose", {0}, {{"perm", std::vector<int64_t>{0, 0}}}),
              HasSubstr("Transpose"));
  EXPECT_THAT(RefusalOfOp("Loop", {}), HasSubstr("can't use Loop"));
}

TEST(Handler, IsRefusedWhereEmptyOrAlsoPassedThrough) {
  EXPECT_EQ(ExitCodeOf(ConvertWith(nullptr).status()), ExitCode::kWrongUsage);
  ConvertOptions options;
  options.handlers["Mine"] = [](auto& node) { return TensorRefs{node.input(0)}; };
  options.custom_ops = {"Mine"};
  EXPECT_THAT(ConvertGraphDef(kGraph, options).status().message(), HasSubstr("in both"));
}

TEST(ConvertGraphDef, RefusesOtherBytesAndOptionsForFiles) {
  for (const std::string_view bytes : {std::string_view(), kGraph.substr(0, 50), {"PK\3\4"}}) {
    const absl::Status status = ConvertGraphDef(bytes).status();
    EXPECT_EQ(ExitCodeOf(status), ExitCode::kInvalidInput) << status;
    EXPECT_THAT(status.message(), HasSubstr("the model in memory"));
  }
  const absl::Status status = ConvertGraphDef(kGraph, {.output = "x.onnx"}).status();
  EXPECT_EQ(ExitCodeOf(status), ExitCode::kWrongUsage);
  EXPECT_THAT(status.message(), HasSubstr("`output`"));
}

}  // namespace
}  // namespace tf2onnx
