#include "optimizer/collected_lists.h"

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

// TensorFlow stacks only items of one shape, but they may differ in a list that is concatenated.
bool HasOneShape(const Value* item, const Value* list, const Node& loop) {
  const auto stacks = [](const Use& use) {
    return use.node->op == "ListGather" && use.node->optional_input(1) == nullptr;
  };
  const auto is_fixed = [&](const Dim& size) { return IsFixed(size, loop); };
  return std::ranges::any_of(list->uses(), stacks) ||
         (item->has_rank() && std::ranges::all_of(item->dims(), is_fixed));
}

bool HasStaticHole(const Value* element_shape) {
  const auto is_hole = [](const Dim& size) { return size.is_static() && size.value() < 0; };
  return element_shape == nullptr ||
         std::ranges::any_of(ElementsOf(element_shape).value_or(Dims{}), is_hole);
}

}  // namespace

std::optional<CollectedList> CollectedList::Match(const LoopView& loop, int64_t slot) {
  const Node* reserve = MadeBy(loop.initial(slot), "ListReserve");
  const Node* write = loop.result(slot)->producer();
  if (reserve == nullptr || write == nullptr || !IsOneOf(write->op, {"ListSet", "ListPush"}) ||
      write->input(0) != loop.current(slot) || write->input(0)->uses().size() != 1 ||
      write->output()->uses().size() != 1) {
    return std::nullopt;
  }
  CollectedList list;
  list.item_ = write->inputs().back();
  list.reserved_count_ = reserve->input(0);
  list.element_shape_ = reserve->optional_input(1);
  const std::optional<double> count = ConstantScalar(list.reserved_count_);
  if (write->op == "ListPush") {
    if (count != 0) return std::nullopt;
    list.grows_ = true;
  } else {
    list.keeps_last_only_ = count == 1 && ConstantScalar(write->input(1)) == 0;
    if (!list.keeps_last_only_ && !loop.IsIteration(write->input(1))) return std::nullopt;
    list.grows_ = write->attributes.Get<bool>("grows");
  }
  if (!list.item_->has_rank() || list.item_->dtype() == DType::kString) return std::nullopt;
  if (!list.keeps_last_only_ && !HasOneShape(list.item_, loop.node().output(slot), loop.node())) {
    return std::nullopt;
  }
  return list;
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
  const Dim count = ElementsOf(reserved_count_)->at(0);
  Value* missing_rows = b.Vector({0});
  if (!count.SameAs(items->dim(0)) && !(grows_ && count.Is(0))) {
    missing_rows = b.Max(b.Sub(reserved_count_, b.Sizes(items, {0})), 0);
  }
  // Without an iteration, sizes come from what the list declares. If it can't tell, TensorFlow
  // fails.
  Value* missing_sizes = b.Vector(Ints(rank, 0));
  if (!StaticSizes(item_->type.shape) && !HasStaticHole(element_shape_)) {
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
