#include "onnx_ops/lists.h"

#include <algorithm>

#include "base/limits.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/integer_bounds.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

Dim AsCount(const Value* scalar) {
  const Dim count = ElementsOf(scalar).value_or(Dims(1)).at(0);
  return count.IsNonNegative() ? count : Dim();
}

Shape Declared(const Value* element_shape) {
  Shape shape = element_shape != nullptr ? ElementsOf(element_shape) : std::nullopt;
  if (shape) std::ranges::replace_if(*shape, std::not_fn(&Dim::IsNonNegative), Dim());
  return shape;
}

const ListType& ListOf(const Value* list) {
  if (!list->type.list) Fail(ErrorKind::kNotStatic, "it must be given a list");
  return *list->type.list;
}

Shape ItemShape(const Value* list, const Value* element_shape) {
  ListOf(list);
  return Merge(list->type.shape, Declared(element_shape));
}

Type WithItem(const Value* list, const Value* item, const Dim& length) {
  const ListType& before = ListOf(list);
  if (item->type.list) FailUnsupported("lists of lists are not supported");
  if (item->dtype() != list->dtype()) {
    FailInvalid("it puts ", NameOf(item->dtype()), " into a ", ToString(list->type));
  }
  const Shape shape = before.has_elements ? Join(list->type.shape, item->type.shape)
                                          : Merge(list->type.shape, item->type.shape);
  return {list->dtype(), shape, ListType{length, true, before.has_gaps}};
}

Shape WithFirstAxis(const Dim& size, Shape rest) {
  if (rest) rest->insert(rest->begin(), size);
  return rest;
}

Value* Add(Builder& b, const char* op, const Values& inputs, const Type& type) {
  return b.Raw(op, inputs, {}, {type})->output();
}

// The list's items, if each was written to a constant index in this graph.
std::optional<Values> KnownItems(const Value* list) {
  const Dim length = ListOf(list).length;
  if (!length.is_static() || length.value() > kMostUnrolledSteps) return std::nullopt;
  Values items(length.value(), nullptr);
  for (const Node* node = list->producer(); node != nullptr; node = node->input(0)->producer()) {
    if (!IsOneOf(node->op, {"ListSet", "ListPush"})) break;
    const Dim slot =
        node->op == "ListSet" ? AsCount(node->input(1)) : ListOf(node->input(0)).length;
    if (!slot.is_static() || slot.value() >= length.value()) return std::nullopt;
    if (items[slot.value()] == nullptr) items[slot.value()] = node->inputs().back();
  }
  if (items.empty() || std::ranges::count(items, nullptr) > 0) return std::nullopt;
  return items;
}

bool TakesAll(const Value* indices, const Value* list) {
  if (CountsUpTo(indices, ListOf(list).length)) return true;
  const Value* limit = LimitOfCount(indices);
  while (const Node* cast = MadeBy(limit, "Cast")) limit = cast->input(0);
  const Node* length = MadeBy(limit, "ListLength");
  return length != nullptr && length->input(0) == list;
}

}  // namespace

bool IsFullShape(const Value* element_shape) {
  const Shape shape = Declared(element_shape);
  return shape && std::ranges::none_of(*shape, &Dim::is_unknown);
}

Value* ListReserve(Builder& b, DType dtype, Value* count, Value* element_shape) {
  const Dim length = AsCount(count);
  return Add(b, "ListReserve", {count, element_shape},
             {dtype, Declared(element_shape), ListType{length, false, !length.Is(0)}});
}

Value* ListFromTensor(Builder& b, Value* rows, Value* element_shape) {
  Type type = {rows->dtype(), rows->type.shape, ListType{Dim(), true, false}};
  if (type.shape) {
    type.list->length = rows->dim(0);
    type.shape->erase(type.shape->begin());
  }
  type.shape = Merge(type.shape, Declared(element_shape));
  return Add(b, "ListFromTensor", {rows, element_shape}, type);
}

Value* ListSet(Builder& b, Value* list, Value* index, Value* item, bool grows) {
  const Dim slot = AsCount(index);
  Type type = WithItem(list, item, ListOf(list).length);
  if (grows) {
    const Dim before = type.list->length;
    const bool is_known = slot.is_static() && before.is_static();
    type.list->length = is_known ? Dim(std::max(before.value(), slot.value() + 1)) : Dim();
    type.list->has_gaps = type.list->has_gaps || !is_known || slot.value() > before.value();
  }
  return b.Raw("ListSet", {list, index, item}, {{"grows", grows}}, {type})->output();
}

Value* ListPush(Builder& b, Value* list, Value* item) {
  return Add(b, "ListPush", {list, item}, WithItem(list, item, ListOf(list).length + 1));
}

Value* ListResize(Builder& b, Value* list, Value* count) {
  Type type = list->type;
  type.list = {AsCount(count), ListOf(list).has_elements, true};
  return Add(b, "ListResize", {list, count}, type);
}

Value* ListLength(Builder& b, Value* list) {
  const Dim length = ListOf(list).length;
  if (length.is_static()) return b.Scalar(DType::kInt64, length.value());
  if (const Node* reserve = MadeBy(list, "ListReserve")) return reserve->input(0);
  if (const Node* split = MadeBy(list, "ListFromTensor")) {
    return b.Gather(b.ShapeOf(split->input(0)), b.Scalar(DType::kInt64, 0));
  }
  Value* result = Add(b, "ListLength", {list}, {DType::kInt64, Dims{}});
  Dim& element = result->elements->at(0);
  element = (length.is_unknown() ? element : length).AsSize();
  return result;
}

Value* ListElementShape(Builder& b, Value* list) {
  ListOf(list);
  return Add(b, "ListElementShape", {list}, {DType::kInt64, Dims(1)});
}

Value* ListGet(Builder& b, Value* list, Value* index, Value* element_shape) {
  const Shape shape = ItemShape(list, element_shape);
  if (const Node* split = MadeBy(list, "ListFromTensor")) {
    return b.Refine(b.Gather(split->input(0), index), shape);
  }
  const Dim slot = AsCount(index);
  const std::optional<Values> items = slot.is_static() ? KnownItems(list) : std::nullopt;
  if (items && slot.value() < std::ssize(*items)) return (*items)[slot.value()];
  return Add(b, "ListGet", {list, index, element_shape}, {list->dtype(), shape});
}

Value* ListGather(Builder& b, Value* list, Value* indices, Value* element_shape) {
  const Shape item = ItemShape(list, element_shape);
  if (indices != nullptr && TakesAll(indices, list)) indices = nullptr;
  const Shape shape = WithFirstAxis(indices ? indices->dim(0) : ListOf(list).length, item);
  if (const Node* split = MadeBy(list, "ListFromTensor")) {
    Value* rows = split->input(0);
    // If there are no rows, a Loop that made them can't know these sizes, so they are set here.
    if (IsFullShape(element_shape) &&
        !(rows->has_rank() && SameDims(*split->output()->type.shape, *item))) {
      rows = b.Reshape(rows, b.Concat({b.Sizes(rows, {0}), element_shape}));
    }
    return b.Refine(indices != nullptr ? b.Gather(rows, b.Int64(indices)) : rows, shape);
  }
  if (std::optional<Values> items = indices == nullptr ? KnownItems(list) : std::nullopt) {
    for (Value*& each : *items) each = b.Unsqueeze(each, {0});
    return b.Concat(*items);
  }
  return Add(b, "ListGather", {list, indices ? b.Int64(indices) : nullptr, element_shape},
             {list->dtype(), shape});
}

Values ListConcat(Builder& b, Value* list, Value* element_shape) {
  Shape shape = ItemShape(list, element_shape);
  if (shape && shape->empty()) FailInvalid("scalars can't be concatenated");
  const Dim length = ListOf(list).length;
  if (const Node* split = MadeBy(list, "ListFromTensor"); split && split->input(0)->has_rank()) {
    Value* rows = split->input(0);
    Value* total = b.Mul(b.Sizes(rows, {0}), b.Sizes(rows, {1}));
    return {b.Reshape(rows, b.Concat({total, b.Sizes(rows, Iota(2, rows->rank()))})),
            b.Expand(b.Sizes(rows, {1}), b.Sizes(rows, {0}))};
  }
  if (std::optional<Values> items = KnownItems(list)) {
    Values sizes;
    for (Value* item : *items) sizes.push_back(b.Sizes(item, {0}));
    return {b.Concat(*items), b.Concat(sizes)};
  }
  if (shape) shape->front() = shape->front() * length;
  return b
      .Raw("ListConcat", {list, element_shape}, {},
           {{list->dtype(), shape}, {DType::kInt64, Dims{length}}})
      ->outputs();
}

}  // namespace tf2onnx
