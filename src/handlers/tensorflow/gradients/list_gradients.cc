// The gradient of a loop that reads a list, such as a recurrent layer, is summed up in a list.
#include <utility>

#include "handlers/registry.h"
#include "ir/match.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/lists.h"

namespace tf2onnx {
namespace {

void RequireListsOfNumbers(const NodeContext& node) {
  for (const Value* input : node.inputs()) {
    if (!input->type.list) FailUnsupported("it can't take a variant");
    if (input->dtype() != node.input(0)->dtype() || input->dtype() == DType::kString)
      FailUnsupported("it needs lists of numbers of one type");
  }
}

Value* ZerosLikeList(NodeContext& node) {
  RequireListsOfNumbers(node);
  Builder& b = node.builder();
  Value* list = node.input(0);
  if (!list->type.list->has_elements) return list;
  Value* empty =
      ListReserve(b, list->dtype(), b.Scalar(DType::kInt64, 0), ListElementShape(b, list));
  return BuildLoop(
      b, {ListLength(b, list), {empty}}, [&](Builder& in, Value* i, const Values& now) {
        Value* shape = in.ShapeOf(ListGet(in, list, i, nullptr));
        return LoopStep{{ListPush(in, now[0], in.Expand(in.Scalar(list->dtype(), 0), shape))}};
      })[0];
}

// The gradient of reading one item has this form.
bool HoldsOneItem(const Value* list) {
  const Node* write = MadeBy(list, "ListSet");
  return write != nullptr && MadeBy(write->input(0), "ListReserve") != nullptr;
}

Value* WithItemAdded(Builder& b, Value* list, Value* index, Value* item) {
  return ListSet(b, list, index, b.Add(ListGet(b, list, index, b.ShapeOf(item)), item), false);
}

Value* SumOfTwoLists(Builder& b, Value* sum, Value* term) {
  if (HoldsOneItem(sum) || (term->type.list->has_gaps && !HoldsOneItem(term))) std::swap(sum, term);
  if (HoldsOneItem(term))
    return WithItemAdded(b, sum, term->producer()->input(1), term->producer()->input(2));
  if (term->type.list->has_gaps && !StaticSizes(term->type.shape))
    Fail(ErrorKind::kNotStatic, "the shape of its lists' unwritten items must be known");
  return BuildLoop(b, {ListLength(b, term), {sum}}, [&](Builder& in, Value* i, const Values& now) {
    return LoopStep{{WithItemAdded(in, now[0], i, ListGet(in, term, i, nullptr))}};
  })[0];
}

Value* SumOfLists(NodeContext& node) {
  RequireListsOfNumbers(node);
  Value* sum = node.input(0);
  for (int64_t i = 1; i < node.input_count(); ++i)
    sum = SumOfTwoLists(node.builder(), sum, node.input(i));
  return sum;
}

}  // namespace

void RegisterListGradients(Registry& registry) {
  registry.Add("ZerosLike", ZerosLikeList, Operands::kLists);
  registry.Add("AddN", SumOfLists, Operands::kLists);
}

}  // namespace tf2onnx
