// Random tensors that depend only on a seed. They have the values of TensorFlow's CPU kernels.
#include "handlers/registry.h"
#include "handlers/tensorflow/random/philox.h"
#include "handlers/tensorflow/random/random.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/index_vectors.h"

namespace tf2onnx {
namespace {

// The common parts of the ops whose first input is the result's shape.
class Draw {
 public:
  explicit Draw(NodeContext& node)
      : b(node.builder()),
        dtype(node.output_dtype()),
        words_per_element(SizeOf(dtype) == 8 ? 2 : 1),
        generator(node.op().ends_with("V2") ? Philox::FromKeyInputs(node)
                                            : Philox::FromSeed(node, node.input(1))),
        shape(b.Int64(node.input_of_rank(0, 1))),
        count(b.Reduce("ReduceProd", shape, {0}, true)) {}

  Value* Words() const { return generator.Stream(b.Mul(count, words_per_element)); }

  // One int64 for each element, with 32 random bits or with 64.
  Value* Bits() const { return words_per_element == 2 ? JoinWords(b, Words()) : Words(); }

  // Takes as many elements as the shape needs, and gives them that shape and the output type.
  Value* Finish(Value* elements) const {
    Value* used = RowsBetween(b, b.Reshape(elements, Ints{-1}), b.Vector({0}), count);
    return b.Reshape(b.Cast(used, dtype), shape);
  }

  Builder& b;
  DType dtype;
  int64_t words_per_element;
  Philox generator;
  Value* shape;
  Value* count;
};

Value* StatelessUniform(NodeContext& node) {
  const Draw draw(node);
  return draw.Finish(UnitFloats(draw.b, draw.Words(), draw.dtype));
}

Value* UniformFullInt(NodeContext& node) {
  const Draw draw(node);
  return draw.Finish(draw.Bits());
}

Value* StatelessUniformInt(NodeContext& node) {
  Builder& b = node.builder();
  const Draw draw(node);
  Value* low = b.Int64(node.input_of_rank(node.input_count() - 2, 0));
  Value* range = b.Sub(b.Int64(node.input_of_rank(node.input_count() - 1, 0)), low);
  // Avoids a Mod by 0, as the range may be empty if the result is.
  range = b.Add(range, b.Int64(b.Equal(range, 0)));
  const DType wide = draw.words_per_element == 2 ? DType::kUInt64 : DType::kInt64;
  Value* offsets = b.Binary("Mod", b.Cast(draw.Bits(), wide), b.Cast(range, wide));
  return draw.Finish(b.Add(b.Int64(offsets), low));
}

Value* StatelessNormal(NodeContext& node) {
  const Draw draw(node);
  return draw.Finish(NormalPairs(draw.b, draw.Words(), draw.dtype));
}

// TensorFlow draws the results in groups, each from its own section of the stream. A group takes
// the first normal numbers in its section that lie between -2 and 2.
Value* StatelessTruncatedNormal(NodeContext& node) {
  // The chance that a group finds too few valid numbers among this many is 2e-20.
  constexpr int64_t kCandidates = 20;
  constexpr int64_t kBlocksReservedPerResult = 64;
  Builder& b = node.builder();
  const Draw draw(node);
  const int64_t group_size = kWordsPerBlock / draw.words_per_element;
  Value* groups = b.Unsqueeze(b.Iota(b.Add(b.Div(draw.count, group_size), 1)), {1});
  Value* numbers = b.Add(b.Mul(groups, group_size * kBlocksReservedPerResult),
                         b.Iota(b.Vector({kCandidates / group_size})));
  Value* words = draw.generator.Blocks(b.Reshape(numbers, Ints{-1}));
  Value* candidates = b.Reshape(NormalPairs(b, words, draw.dtype), Ints{-1, kCandidates});
  Value* fits = b.Cast(b.Less(b.Op("Abs", {candidates}), 2), DType::kFloat32);
  // TopK keeps the order of equal elements.
  Value* places = b.MultiOp("TopK", {fits, b.Vector({group_size})}, {{"axis", 1}}, 2)[1];
  return draw.Finish(
      b.Gather(b.Reshape(candidates, Ints{-1}), b.Add(places, b.Mul(groups, kCandidates))));
}

Value* StatelessMultinomial(NodeContext& node) {
  Builder& b = node.builder();
  Value* logits = node.input_of_rank(0, 2);
  Value* rows = RowNumbers(b, logits);
  Value* samples = b.Int64(node.input_of_rank(1, 0));
  Value* words =
      Philox::FromSeed(node, node.input(2)).Stream(b.Mul(RowCount(b, logits), b.Mul(samples, 2)));
  Value* places = b.Add(b.Unsqueeze(b.Mul(rows, samples), {1}), b.Iota(samples));
  Value* noise = b.Gather(UnitFloats(b, words, DType::kFloat64), places);
  return b.Cast(DrawClasses(b, logits, noise), node.output_dtype());
}

// The permutation that a Fisher-Yates shuffle gives, where step i swaps elements i and targets[i]
// >= i, computed without a loop over the steps. Position i ends up with what is at targets[i]
// during step i. That is the original element, unless an earlier step j had the same target; then
// it is what was at position j during step j.
Value* OrderAfterSwaps(Builder& b, Value* targets) {
  Value* steps = RowNumbers(b, targets);
  // For each position, the last step that swapped into it. The loop follows these links to their
  // ends.
  Value* origins = b.Op("ScatterElements", {steps, targets, steps});
  const LoopBody double_the_reach = [](Builder& in, Value* /*round*/, const Values& carried) {
    return LoopStep{{in.Gather(carried[0], carried[0])}};
  };
  constexpr int64_t kRounds = 32;
  origins = RepeatSteps(b, b.Vector({kRounds}), {origins}, double_the_reach)[0];

  Value* order = RisingOrder(b, targets);
  const auto previous = [&](Value* x) { return b.Slice(b.Concat({b.Vector({-1}), x}), 0, 0, -1); };
  Value* sorted = b.Gather(targets, order);
  Value* taken =
      b.Where(b.Equal(sorted, previous(sorted)), previous(b.Gather(origins, order)), sorted);
  return b.Op("ScatterElements", {steps, order, taken});
}

Value* StatelessShuffle(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  if (x->rank() == 0 || x->dim(0).Is(0)) return x;
  Value* steps = RowNumbers(b, x);
  Value* words = b.Gather(Philox::FromKeyInputs(node).Stream(RowCount(b, x)), steps);
  Value* targets = b.Add(steps, b.Binary("Mod", words, b.Sub(RowCount(b, x), steps)));
  return b.Refine(b.Gather(x, OrderAfterSwaps(b, targets)), x->type.shape);
}

Value* Algorithm(NodeContext& node) { return node.builder().Scalar(DType::kInt32, Philox::kId); }

Values KeyAndCounter(NodeContext& node) {
  const Philox generator = Philox::FromSeed(node, node.input(0));
  Values results = {generator.PackedKey(), generator.PackedCounter()};
  if (node.output_count() > 2) results.push_back(Algorithm(node));
  return results;
}

}  // namespace

void RegisterStatelessRandom(Registry& registry) {
  registry.Add({"StatelessRandomUniform", "StatelessRandomUniformV2"}, StatelessUniform);
  registry.Add({"StatelessRandomUniformInt", "StatelessRandomUniformIntV2"}, StatelessUniformInt);
  registry.Add({"StatelessRandomUniformFullInt", "StatelessRandomUniformFullIntV2"},
               UniformFullInt);
  registry.Add({"StatelessRandomNormal", "StatelessRandomNormalV2"}, StatelessNormal);
  registry.Add({"StatelessTruncatedNormal", "StatelessTruncatedNormalV2"},
               StatelessTruncatedNormal);
  registry.Add("StatelessMultinomial", StatelessMultinomial);
  registry.Limit("StatelessMultinomial",
                 "as on one thread; TensorFlow's draws for several rows may depend on its threads");
  registry.Add("StatelessShuffle", StatelessShuffle);
  registry.Add({"StatelessRandomGetKeyCounter", "StatelessRandomGetKeyCounterAlg"}, KeyAndCounter);
  registry.Add("StatelessRandomGetAlg", Algorithm);
  registry.Limit(
      {"StatelessRandomUniformV2", "StatelessRandomUniformIntV2", "StatelessRandomUniformFullIntV2",
       "StatelessRandomNormalV2", "StatelessTruncatedNormalV2", "StatelessShuffle"},
      "Philox, as on a CPU; not ThreeFry");
}

}  // namespace tf2onnx
