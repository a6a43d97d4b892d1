#include "optimizer/loops/collected_lists.h"

#include <algorithm>

#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/lists.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

// Whether the size follows from what the loop is given, and so is the same in each iteration.
bool IsFixed(const Dim& size, const Node& loop) {
  const auto has_symbol = [&](const std::optional<Dims>& dims) {
    return dims && std::ranges::count(*dims, size.symbol(), &Dim::symbol) > 0;
  };
  return size.is_static() ||
         (size.is_symbolic() && std::ranges::any_of(loop.inputs(), [&](const Value* given) {
            return given != nullptr &&
                   (has_symbol(given->type.shape) || has_symbol(given->elements));
          }));
}

bool HasFixedShape(const Value* item, const Node& loop) {
  return std::ranges::all_of(item->dims(), [&](const Dim& size) { return IsFixed(size, loop); });
}

// Whether the list is stacked, which proves that its items have one shape. Concatenating does not.
bool IsStacked(const Value* list) {
  return std::ranges::any_of(list->uses(), [](const Use& use) {
    return use.node->op == "ListGather" && use.node->optional_input(1) == nullptr;
  });
}

bool IsWrite(const Node& node) { return IsOneOf(node.op, {"ListSet", "ListPush"}); }

// Matches a push, or array.write(array.size(), item) if nothing else uses that size.
bool Appends(const Node& write) {
  if (write.op == "ListPush") return true;
  const Value* index = write.input(1);
  while (const Node* cast = MadeOnlyForOneUserBy(index, "Cast")) index = cast->input(0);
  const Node* length = MadeOnlyForOneUserBy(index, "ListLength");
  return length != nullptr && length->input(0) == write.input(0);
}

// Matches a new list whose first slots were written in order. Returns its ListReserve, or null,
// and adds what was written to `items`.
const Node* FirstItems(const Value* list, Values& items) {
  Dims slots;
  const Node* node = list->producer();
  for (; node != nullptr && IsWrite(*node); node = node->input(0)->producer()) {
    items.push_back(node->inputs().back());
    slots.push_back(node->op == "ListSet" ? ElementsOf(node->input(1))->at(0)
                                          : node->input(0)->type.list->length);
  }
  std::ranges::reverse(items);
  std::ranges::reverse(slots);
  const bool in_order = StaticSizes(slots) == Iota(0, std::ssize(slots));
  return node != nullptr && node->op == "ListReserve" && in_order ? node : nullptr;
}

bool HasStaticHole(const Value* element_shape) {
  const auto is_hole = [](const Dim& size) { return size.is_static() && size.value() < 0; };
  return element_shape == nullptr ||
         std::ranges::any_of(ElementsOf(element_shape).value_or(Dims{}), is_hole);
}

}  // namespace

std::optional<CollectedList> CollectedList::Match(const LoopView& loop, int64_t slot) {
  const Node* write = loop.result(slot)->producer();
  if (write == nullptr || !IsWrite(*write) || write->input(0) != loop.current(slot) ||
      write->output()->uses().size() != 1) {
    return std::nullopt;
  }
  const bool appends = Appends(*write);
  if (write->input(0)->uses().size() != (appends && write->op == "ListSet" ? 2 : 1))
    return std::nullopt;
  CollectedList list;
  const Node* reserve = FirstItems(loop.initial(slot), list.earlier_items_);
  if (reserve == nullptr) return std::nullopt;
  const int64_t earlier = std::ssize(list.earlier_items_);
  list.item_ = write->inputs().back();
  list.reserved_count_ = reserve->input(0);
  list.element_shape_ = reserve->optional_input(1);
  list.grows_ = appends || write->attributes.Get<bool>("grows");
  const Dim length = loop.initial(slot)->type.list->length;
  list.keeps_last_only_ =
      !appends && earlier == 0 && length.Is(1) && ConstantScalar(write->input(1)) == 0;
  const bool in_order =
      appends ? length.Is(earlier) : loop.IterationOffset(write->input(1)) == earlier;
  if (!list.item_->has_rank() || list.item_->dtype() == DType::kString) return std::nullopt;
  if (list.keeps_last_only_) return list;
  const bool has_one_shape = IsStacked(loop.node().output(slot)) ||
                             (earlier == 0 && HasFixedShape(list.item_, loop.node()));
  return in_order && has_one_shape ? std::optional(list) : std::nullopt;
}

Value* CollectedList::Blank(Builder& b) const {
  Ints sizes;
  for (const Dim& size : item_->dims()) sizes.push_back(size.is_static() ? size.value() : 0);
  Value* shape = b.Vector(sizes);
  if (element_shape_ != nullptr) shape = b.Max(shape, element_shape_);
  return b.Expand(b.Scalar(item_->dtype(), 0), shape);
}

Value* CollectedList::Rebuilt(Builder& b, Value* items) const {
  if (keeps_last_only_) return ListFromTensor(b, b.Unsqueeze(items, {0}), element_shape_);
  const int64_t rank = item_->rank();
  if (!earlier_items_.empty()) {
    Values parts;
    for (Value* earlier : earlier_items_) parts.push_back(b.Unsqueeze(earlier, {0}));
    // If the Loop never runs, its output lacks the items' sizes. Take them from an earlier item.
    parts.push_back(
        b.Reshape(items, b.Concat({b.Sizes(items, {0}), b.ShapeOf(earlier_items_[0])})));
    items = b.Concat(parts);
  }
  const Dim count = ElementsOf(reserved_count_)->at(0);
  Value* missing_rows = b.Vector({0});
  if (!count.SameAs(items->dim(0)) && !(grows_ && count.Is(0))) {
    missing_rows = b.Max(b.Sub(reserved_count_, b.Sizes(items, {0})), 0);
  }
  // If the Loop never runs, the items' sizes come from the list's declared shape. If that leaves a
  // size open, TensorFlow fails too.
  Value* missing_sizes = b.Vector(Ints(rank, 0));
  if (earlier_items_.empty() && !StaticSizes(item_->type.shape) && !HasStaticHole(element_shape_)) {
    missing_sizes = b.Max(b.Sub(element_shape_, b.Sizes(items, Iota(1, rank + 1))), 0);
  }
  Value* pads = b.Concat({b.Vector(Ints(rank + 1, 0)), missing_rows, missing_sizes});
  return ListFromTensor(b, b.Pad(items, pads), element_shape_);
}

Values ReadFromRows(Builder& b, const Node& node) {
  if (!node.op.starts_with("List") || MadeBy(node.input(0), "ListFromTensor") == nullptr) return {};
  Value* list = node.input(0);
  if (node.op == "ListLength") return {ListLength(b, list)};
  if (node.op == "ListGet") return {ListGet(b, list, node.input(1), node.optional_input(2))};
  if (node.op == "ListConcat") return ListConcat(b, list, node.optional_input(1));
  if (node.op != "ListGather") return {};
  return {ListGather(b, list, node.optional_input(1), node.optional_input(2))};
}

}  // namespace tf2onnx
