#include <algorithm>

#include "base/limits.h"
#include "handlers/onnx/arguments.h"
#include "handlers/onnx/free_rank.h"
#include "handlers/onnx/sequence.h"
#include "loader/onnx/onnx_schemas.h"
#include "onnx_ops/formulas/arrays.h"

namespace tf2onnx {
namespace {

Value* SequenceEmpty(NodeContext& node) {
  const DType dtype =
      node.has_attr("dtype") ? ElementTypeOf(node.attr<int64_t>("dtype")) : DType::kFloat32;
  return Sequence{dtype, {}}.AsValue(node.builder());
}

Value* SequenceConstruct(NodeContext& node) {
  Values items;
  for (int64_t i = 0; i < node.input_count(); ++i) items.push_back(node.input(i));
  return Sequence::OfItems(node.input(0)->dtype(), items).AsValue(node.builder());
}

// `last` is the highest position that the op takes.
int64_t PositionAmong(const NodeContext& node, int64_t input, int64_t count, int64_t last) {
  int64_t position = last;
  if (node.optional_input(input) != nullptr) {
    position = node.ConstantInt(input, "position");
    if (position < 0) position += count;
  }
  if (position < 0 || position > last) FailInvalid("its position is outside the sequence");
  return position;
}

Value* SequenceInsert(NodeContext& node) {
  Builder& b = node.builder();
  Sequence sequence = Sequence::Of(node.input(0));
  if (node.optional_input(2) == nullptr) {
    sequence.pieces.push_back({node.input(1)});
    return sequence.AsValue(b);
  }
  Values items = sequence.Items(b);
  const int64_t count = std::ssize(items);
  items.insert(items.begin() + PositionAmong(node, 2, count, count), node.input(1));
  return Sequence::OfItems(sequence.dtype, items).AsValue(b);
}

Value* SequenceErase(NodeContext& node) {
  Values items = Sequence::Of(node.input(0)).Items(node.builder());
  const int64_t count = std::ssize(items);
  items.erase(items.begin() + PositionAmong(node, 1, count, count - 1));
  return Sequence::OfItems(node.input(0)->dtype(), items).AsValue(node.builder());
}

Value* SequenceAt(NodeContext& node) {
  Builder& b = node.builder();
  if (!IsInteger(node.input(1)->dtype())) FailInvalid("its position is no integer");
  return Sequence::Of(node.input(0)).At(b, b.Int64(node.scalar_input(1)));
}

Value* SequenceLength(NodeContext& node) {
  return Sequence::Of(node.input(0)).Length(node.builder());
}

Value* SplitToSequence(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const int64_t axis = node.axis();
  Value* split = node.optional_input(1);
  if (split != nullptr && !IsInteger(split->dtype())) FailInvalid("its lengths are no integers");
  if (split != nullptr && split->rank() > 0) {
    const int64_t count = LengthOf(split);
    if (count < 1 || count > kMostUnrolledSteps)
      FailUnsupported("it makes ", count, " items, and 1 to ", kMostUnrolledSteps,
                      " are supported");
    const Values items = node.LowerAs(Dialect::kOnnx, "Split", {x, b.Int64(split)},
                                      {{"axis", axis}}, std::vector(count, x->dtype()));
    return Sequence::OfItems(x->dtype(), items).AsValue(b);
  }
  const int64_t chunk = split != nullptr ? node.ConstantInt(1, "length of a part") : 1;
  if (chunk < 1) FailInvalid("its parts have the length ", chunk);
  // ONNX Runtime heeds keepdims for a given length of 1 too, which PyTorch's unbind relies on.
  const bool keeps_axis = chunk > 1 || node.flag("keepdims");
  const Piece piece = {x, keeps_axis ? Piece::Kind::kChunks : Piece::Kind::kRows, axis,
                       std::min<int64_t>(chunk, INT32_MAX / 2)};
  return Sequence{x->dtype(), {piece}}.AsValue(b);
}

Value* ConcatFromSequence(NodeContext& node) {
  return Sequence::Of(node.input(0))
      .Joined(node.builder(), node.attr<int64_t>("axis"), node.flag("new_axis"));
}

Values SequenceMap(NodeContext& node) {
  Builder& b = node.builder();
  const size_t count = Sequence::Of(node.input(0)).Items(b).size();
  if (count == 0) FailUnsupported("its sequence is empty, so the types of its results are unknown");
  if (count > kMostLoopPasses)
    FailUnsupported("a sequence of more than ", kMostLoopPasses, " items is not supported");
  std::vector<Values> arguments(count);
  for (int64_t i = 0; i < node.input_count(); ++i) {
    Value* input = node.input(i);
    const Values items = IsSequence(input) ? Sequence::Of(input).Items(b) : Values(count, input);
    if (items.size() != count) FailInvalid("its sequences differ in length");
    for (size_t turn = 0; turn < count; ++turn) arguments[turn].push_back(items[turn]);
  }
  std::vector<Values> columns(node.output_count());
  for (const Values& inputs : arguments) {
    const Values results = node.Run(b, *node.attr<Region>("body").graph, inputs);
    if (results.size() != columns.size()) FailInvalid("its body has ", results.size(), " outputs");
    for (size_t i = 0; i < results.size(); ++i)
      columns[i].push_back(AtUsualRank(node, b, results[i]));
  }
  Values sequences;
  for (const Values& items : columns)
    sequences.push_back(Sequence::OfItems(items[0]->dtype(), items).AsValue(b));
  return sequences;
}

Value* OptionalOf(NodeContext& node) {
  return node.optional_input(0) != nullptr ? node.input(0) : EmptyOptional(node.builder());
}

Value* OptionalHasElement(NodeContext& node) {
  const Value* optional = node.optional_input(0);
  return node.builder().Scalar(DType::kBool,
                               int{optional != nullptr && !IsEmptyOptional(optional)});
}

Value* OptionalGetElement(NodeContext& node) {
  if (IsEmptyOptional(node.input(0))) FailInvalid("its optional is empty");
  return node.input(0);
}

}  // namespace

void RegisterOnnxSequenceOps(Registry& registry) {
  registry.Add("SequenceEmpty", SequenceEmpty);
  registry.Add("SequenceConstruct", SequenceConstruct);
  registry.Add("SequenceInsert", SequenceInsert);
  registry.Add("SequenceErase", SequenceErase);
  registry.Limit({"SequenceErase", "SequenceInsert"},
                 "a constant position, in a sequence of known length");
  registry.Add("SequenceAt", SequenceAt);
  registry.Limit("SequenceAt", "a computed position only among items of one shape");
  registry.Add("SequenceLength", SequenceLength);
  registry.Add("SplitToSequence", SplitToSequence);
  registry.Limit("SplitToSequence", "one constant length, or a known number of lengths");
  registry.Add("ConcatFromSequence", ConcatFromSequence);
  registry.Add("SequenceMap", SequenceMap);
  registry.Limit("SequenceMap", "sequences of known length");
  registry.Add("Optional", OptionalOf);
  registry.Add("OptionalHasElement", OptionalHasElement);
  registry.Add("OptionalGetElement", OptionalGetElement);
  registry.Limit("Optional", "whether it is empty must not depend on the run");
}

}  // namespace tf2onnx
