#include "absl/strings/substitute.h"
#include "optimizer/pass_under_test.h"

namespace tf2onnx {
namespace {

TEST(SimplifyLoops, TurnsACounterIntoATripCount) {
  ExpectBecomes(R"(graph(%x: float32[2], %n: int64[]) {
    %first = Less(0, %n)
    %count, %y = Loop(_, %first, 0, %x, %n) {body=graph(%i: int64[], %go: bool[], %k: int64[],
                                                        %v: float32[2]; %n: int64[]) {
      %next = Add(%k, 1)
      %more = Less(%next, %n)
      %w = Neg(%v)
      return %more, %next, %w }} : int64[], float32[2]
    return %y })",
                R"(
    %y = Loop(%n, _, %x) {body=graph(%i: int64[], %go: bool[], %v: float32[2]) {
      %w = Neg(%v)
      return %go, %w }}
    return %y)");
}

TEST(FuseRecurrent, MakesAnRnnOfAPlainCell) {
  const char* text = R"(graph(%x: float32[5,1,1]) {
    %y = Loop(5, _, float32[1,2]{0}, %x) {body=graph(%i: int64[], %go: bool[], %h: float32[1,2];
                                                     %x: float32[5,1,1]) {
      %step = Gather(%x, %i) {axis=0}
      %of_step = MatMul(%step, float32[1,2]{1,2})
      %of_state = MatMul(%h, float32[2,2]{3,4,5,6})
      %sum = Add(%of_step, %of_state)
      $0
      return %go, %next }} : float32[1,2]
    return %y })";
  const char* fused = R"(
    %all, %last = RNN(%x, float32[1,2,1]{1,2}, float32[1,2,2]{3,5,4,6})
        {direction="forward", hidden_size=2, $0}
    %y = Squeeze(%last, [0]) return %y)";
  ExpectBecomes(absl::Substitute(text, "%next = Tanh(%sum)"),
                absl::Substitute(fused, R"(activations=["Tanh"])"));
  ExpectBecomes(
      absl::Substitute(text, "%a = Min(%sum, 4.0) %b = Max(%a, 0.0) %next = Div(%b, 4.0)"),
      absl::Substitute(fused, R"(activations=["HardSigmoid"], activation_alpha=[0.25],
                                           activation_beta=[0.0])"));
  ExpectStays(absl::Substitute(text, "%next = Sin(%sum)"), "is not that of an LSTM, GRU or RNN");
}

TEST(JoinDirections, MakesOneBidirectionalNode) {
  ExpectBecomes(R"(graph(%x: float32[5,1,1]) {
    %ahead = RNN(%x, float32[1,1,1]{1}, float32[1,1,1]{2}) {direction="forward", hidden_size=1}
    %back = RNN(%x, float32[1,1,1]{3}, float32[1,1,1]{4}) {direction="reverse", hidden_size=1}
    %a = Squeeze(%ahead, [1])
    %b = Squeeze(%back, [1]) return %a, %b })",
                R"(
    %both = RNN(%x, float32[2,1,1]{1,3}, float32[2,1,1]{2,4})
        {direction="bidirectional", hidden_size=1}
    %a = Gather(%both, 0) {axis=1}
    %b = Gather(%both, 1) {axis=1} return %a, %b)");
}

TEST(JoinDirections, SaysWhyTwoCellsStayApart) {
  const auto graph = Typed(R"(graph(%x: float32[5,1,1]) {
    %a = RNN(%x, float32[1,1,1]{1}, float32[1,1,1]{2}) {direction="forward", hidden_size=1}
    %b = RNN(%x, float32[1,2,1]{3}, float32[1,2,2]{4}) {direction="reverse", hidden_size=2}
    return %a, %b })");
  std::string logged;
  const Log log([&](Log::Level, const std::string& text) { logged += text; });
  PassUnderTest(kNewestOpset, log).run(*graph);
  EXPECT_THAT(OpsOf(*graph), testing::ElementsAre("RNN", "RNN"));
  EXPECT_EQ(logged,
            "join-directions: a is not joined with b: the two directions have different cells");
}

}  // namespace
}  // namespace tf2onnx
