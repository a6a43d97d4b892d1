#include "loader/tensorflow/graph_importer.h"

#include "google/protobuf/text_format.h"
#include "harness/ir_text.h"
#include "tf_ops/tensor_proto.h"

namespace tf2onnx {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

template <typename Message>
Message FromText(std::string_view text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message));
  return message;
}

Tensor TensorFrom(std::string_view fields, int64_t size) {
  return FromProto(
      FromText<tf::TensorProto>(absl::StrCat(fields, " tensor_shape { dim { size: ", size, " } }")),
      nullptr);
}

std::unique_ptr<Graph> Import(std::string_view text) {
  return GraphImporter(std::make_shared<tf::GraphDef>(FromText<tf::GraphDef>(text)), nullptr)
      .ImportGraph();
}

TEST(TensorProto, RepeatsTheLastValueAndIgnoresASurplus) {
  EXPECT_THAT(TensorFrom("dtype: DT_INT8 int_val: [1, -2]", 4).ToInts(),
              ElementsAre(1, -2, -2, -2));
  EXPECT_THAT(TensorFrom("dtype: DT_FLOAT", 2).ToDoubles(), ElementsAre(0, 0));
  EXPECT_THAT(TensorFrom("dtype: DT_INT64 int64_val: [1, 2, 3]", 2).ToInts(), ElementsAre(1, 2));
  EXPECT_THAT(TensorFrom("dtype: DT_STRING string_val: 'a'", 2).strings(), ElementsAre("a", "a"));
}

TEST(TensorProto, ReadsHalvesAsBitPatterns) {
  EXPECT_THAT(TensorFrom("dtype: DT_HALF half_val: 0x3e00", 1).ToDoubles(), ElementsAre(1.5));
  EXPECT_THAT(TensorFrom("dtype: DT_BFLOAT16 half_val: 0x3fc0", 1).ToDoubles(), ElementsAre(1.5));
}

TEST(TensorProto, PrefersContentAndChecksItsLength) {
  const std::string fields = R"(dtype: DT_UINT8 int_val: 9 tensor_content: "\1\2")";
  EXPECT_THAT(TensorFrom(fields, 2).ToInts(), ElementsAre(1, 2));
  EXPECT_THAT([&] { TensorFrom(fields, 3); }, FailsWith("needs 3 bytes"));
  EXPECT_THAT(TensorFrom(R"(dtype: DT_STRING tensor_content: "\1\2xyz")", 2).strings(),
              ElementsAre("x", "yz"));
}

TEST(TensorProto, KeepsASplatUnexpanded) {
  EXPECT_NE(TensorFrom("dtype: DT_FLOAT float_val: 1", 1LL << 50).splat_element(), nullptr);
}

constexpr std::string_view kScalarPlaceholder = R"(
    node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
           attr { key: "shape" value { shape {} } } })";

TEST(GraphImporter, ReadsAnOldEmptyShapeAsUnknown) {
  EXPECT_FALSE(Import(kScalarPlaceholder)->first()->output()->has_rank());
  const auto recent = Import(absl::StrCat(kScalarPlaceholder, "versions { producer: 22 }"));
  EXPECT_EQ(recent->first()->output()->rank(), 0);
}

TEST(GraphImporter, FillsInStrippedDefaults) {
  const auto graph =
      Import(absl::StrCat(R"(node { name: "y" op: "LeakyRelu" input: "x" })", kScalarPlaceholder));
  EXPECT_EQ(graph->first()->attributes.Get<float>("alpha"), 0.2F);
  EXPECT_EQ(graph->first()->output()->dtype(), DType::kFloat32);
}

TEST(GraphImporter, MarksUnsoundNodesAndGoesOn) {
  const auto graph = Import(absl::StrCat(kScalarPlaceholder, R"(
      node { name: "a" op: "LogicalNot" input: "x" }
      node { name: "b" op: "LeakyRelu" }
      node { name: "c" op: "LeakyRelu" input: "x:1" })"));
  std::vector<std::string> defects;
  for (const Node& node : graph->nodes()) {
    if (node.defect) defects.push_back(node.name + ": " + node.defect->what());
  }
  EXPECT_THAT(defects, ElementsAre(HasSubstr("a: its input x:0 is float32, not bool"),
                                   HasSubstr("b: it has 0 inputs"), HasSubstr("x:1: other nodes")));
}

}  // namespace
}  // namespace tf2onnx
