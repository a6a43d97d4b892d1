#include "optimizer/loops/reversals.h"

#include "ir/match.h"
#include "onnx_ops/slice_bounds.h"
#include "optimizer/loops/loop_view.h"

namespace tf2onnx {
namespace {

struct Reversal {
  Value* lengths;
  int64_t time_axis;
  int64_t batch_axis;
};

std::optional<Reversal> AsReversal(const Node& node) {
  if (node.op == "ReverseSequence") {
    // ReverseSteps() replaces the lengths with where(0 < lengths, lengths, ...). Skip that.
    const Node* choice = MadeBy(node.input(1), "Where");
    const Node* test = choice != nullptr ? MadeBy(choice->input(0), "Less") : nullptr;
    const bool is_ours = test != nullptr && ConstantScalar(test->input(0)) == 0 &&
                         test->input(1) == choice->input(1);
    return Reversal{is_ours ? choice->input(1) : node.input(1),
                    node.attributes.Get<int64_t>("time_axis"),
                    node.attributes.Get<int64_t>("batch_axis")};
  }
  const auto slices = node.op == "Slice" ? ConstantSlices(node) : std::nullopt;
  if (!slices || slices->size() != 1) return std::nullopt;
  const auto [axis, begin, end, step] = slices->at(0);
  if (begin != -1 || end != kToTheStart || step != -1) return std::nullopt;
  return Reversal{nullptr, axis, 0};
}

bool SameLengths(Value* a, Value* b) {
  if (a == nullptr || b == nullptr) return a == b;
  if (a->constant() != nullptr && b->constant() != nullptr)
    return a->constant()->ToInts() == b->constant()->ToInts();
  return SameNumber(a, b);
}

}  // namespace

Value* BeforeReversal(Builder& b, Value* x, Value* lengths, int64_t time_axis, int64_t batch_axis) {
  const Node* node = x->producer();
  if (node == nullptr || time_axis < 0) return nullptr;
  if (node->op == "Transpose") {
    const Ints& perm = node->attributes.Get<Ints>("perm");
    Value* before =
        BeforeReversal(b, node->input(0), lengths, perm.at(time_axis), perm.at(batch_axis));
    return before != nullptr ? b.Transpose(before, perm) : nullptr;
  }
  const std::optional<Reversal> found = AsReversal(*node);
  const bool is_same = found && found->time_axis == time_axis &&
                       SameLengths(found->lengths, lengths) &&
                       (lengths == nullptr || found->batch_axis == batch_axis);
  return is_same ? node->input(0) : nullptr;
}

Value* CancelReversals(Builder& b, const Node& node) {
  const std::optional<Reversal> own = AsReversal(node);
  return own ? BeforeReversal(b, node.input(0), own->lengths, own->time_axis, own->batch_axis)
             : nullptr;
}

}  // namespace tf2onnx
