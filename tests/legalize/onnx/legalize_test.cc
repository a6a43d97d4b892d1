#include "legalize/onnx/legalize.h"

#include "harness/ir_text.h"

namespace tf2onnx {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ResultOf;

TEST(Legalize, MovesAxesToAnAttributeBeforeOpset18) {
  for (const int opset : {17, 18}) {
    const auto graph = Typed(R"(graph(%x: float32[2,3]) {
      %axes = Constant() {value=int64[1]{1}}
      %y = ReduceMax(%x, %axes) return %y })");
    EXPECT_THAT(LegalizeForOnnx(*graph, {.target = {.opset = opset}}), IsEmpty());
    EXPECT_EQ(graph->outputs()[0]->producer()->attributes.Has("axes"), opset == 17);
  }
}

TEST(Legalize, WidensATypeThatTheOpsetLacks) {
  const std::string text = "graph(%x: uint8[2]) { %y = Add(%x, %x) return %y }";
  const auto old = Typed(text);
  EXPECT_THAT(LegalizeForOnnx(*old, {.target = {.opset = 13}}), IsEmpty());
  EXPECT_THAT(OpsOf(*old), ElementsAre("Cast", "Add", "Cast"));
  const auto recent = Typed(text);
  EXPECT_THAT(LegalizeForOnnx(*recent, {.target = {.opset = 14}}), IsEmpty());
  EXPECT_THAT(OpsOf(*recent), ElementsAre("Add"));
}

TEST(Legalize, ReportsEveryObstacleAndNeverRoundsAnInteger) {
  const auto graph = Typed(R"(graph(%x: float32[2], %n: int64[2]) {
    %a = Round(%x)
    %b = Less(%n, %n) return %a, %b })");
  const auto reason = [](const Problem& problem) { return std::string(problem.error.what()); };
  EXPECT_THAT(LegalizeForOnnx(*graph, {.target = {.opset = 8}}),
              ElementsAre(ResultOf(reason, HasSubstr("Round")),
                          ResultOf(reason, HasSubstr("Less for int64"))));
}

}  // namespace
}  // namespace tf2onnx
