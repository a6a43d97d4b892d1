// A list becomes an ONNX sequence with one header tensor, followed by its items. The header, and
// each slot that was never written, is a "blank": an empty tensor of shape [0, kBlankMark, each
// declared size + 1]. That way even an empty list records its declared element shape.

#include "ir/match.h"
#include "ir/regions.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/lists.h"
#include "onnx_ops/rewrite.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx {
namespace {

constexpr int64_t kBlankMark = 1'000'003;

// ONNX's sequences don't hold bfloat16.
DType StoredType(DType dtype) { return dtype == DType::kBFloat16 ? DType::kFloat32 : dtype; }

Value* Index(Builder& b, int64_t number) { return b.Scalar(DType::kInt64, number); }

Value* Zeros(Builder& b, DType dtype, Value* shape) {
  Value* zero =
      dtype == DType::kString ? b.Constant(Tensor::FromStrings({}, {""})) : b.Scalar(dtype, 0);
  return b.Expand(zero, shape);
}

Value* Edit(Builder& b, const char* op, const Values& inputs) {
  return b.Raw(op, inputs, {}, {{inputs[0]->dtype(), std::nullopt, ListType{}}})->output();
}

Value* AppendToList(Builder& b, Value* list, Value* item) {
  return Edit(b, "SequenceInsert", {list, item});
}

// Avoids SequenceConstruct, after which ONNX would infer the first item's shape for every item that
// a Loop adds.
Value* SequenceOf(Builder& b, Value* first) {
  const Type type = {first->dtype(), std::nullopt, ListType{}};
  return AppendToList(b, b.Raw("SequenceEmpty", {}, {{"dtype", first->dtype()}}, {type})->output(),
                      first);
}

Value* At(Builder& b, Value* list, Value* position) {
  return b.Raw("SequenceAt", {list, position}, {}, {{list->dtype(), std::nullopt}})->output();
}

Value* Length(Builder& b, Value* list) {
  return b.Sub(b.Raw("SequenceLength", {list}, {}, {{DType::kInt64, Dims{}}})->output(), 1);
}

Value* IsBlank(Builder& b, Value* item) {
  Value* sizes = b.Concat({b.ShapeOf(item), b.Vector({1, 1})});
  return b.And(b.Equal(b.Gather(sizes, Index(b, 0)), 0),
               b.Equal(b.Gather(sizes, Index(b, 1)), kBlankMark));
}

Value* EmptyList(Builder& b, DType dtype, Value* element_shape) {
  Value* shape = b.Vector({0, kBlankMark});
  if (element_shape != nullptr) shape = b.Concat({shape, b.Add(element_shape, 1)});
  return SequenceOf(b, Zeros(b, dtype, shape));
}

// Runs `step` on the list `count` times; not at all for a negative count.
Value* Repeat(Builder& b, Value* list, Value* count,
              const std::function<Value*(Builder&, Value* list, Value* i)>& step) {
  if (const auto known = ConstantScalar(count); known && *known <= 0) return list;
  return BuildLoop(b, {count, {list}}, [&](Builder& body, Value* i, const Values& now) {
    return LoopStep{{step(body, now[0], i)}};
  })[0];
}

Value* Grown(Builder& b, Value* list, Value* more) {
  Value* blank = At(b, list, Index(b, 0));
  return Repeat(b, list, more,
                [&](Builder& body, Value* now, Value*) { return AppendToList(body, now, blank); });
}

Value* DeclaredShape(Builder& b, Value* list) {
  return b.Sub(b.Slice(b.ShapeOf(At(b, list, Index(b, 0))), 0, 2, kToTheEnd), 1);
}

// Reading a blank gives zeros. Their shape is that of a written item, or else the declared one.
Value* BlankShape(Builder& b, Value* list, Value* element_shape) {
  if (IsFullShape(element_shape)) return element_shape;
  Value* declared = DeclaredShape(b, list);
  if (element_shape != nullptr) {
    // `declared` is empty if the list declared no rank.
    Value* padded = b.Concat({declared, element_shape});
    declared = b.Max(b.Slice(padded, b.Vector({0}), b.ShapeOf(element_shape), {0}), element_shape);
  }
  const LoopStart start = {Length(b, list), {b.Max(declared, 0)}};
  return BuildLoop(b, start, [&](Builder& body, Value* i, const Values& now) {
    Value* item = At(body, list, body.Add(i, 1));
    Value* is_blank = IsBlank(body, item);
    return LoopStep{BuildIf(
                        body, is_blank, [&](Builder&) { return now; },
                        [&](Builder& inner) { return Values{inner.ShapeOf(item)}; }),
                    {},
                    is_blank};
  })[0];
}

// `blank_shape` is null where the list has no blanks.
Value* Item(Builder& b, Value* list, Value* index,
            const std::function<Value*(Builder&)>& blank_shape) {
  Value* item = At(b, list, b.Add(index, 1));
  if (!blank_shape) return item;
  return BuildIf(
      b, IsBlank(b, item),
      [&](Builder& inner) { return Values{Zeros(inner, list->dtype(), blank_shape(inner))}; },
      [&](Builder&) { return Values{item}; })[0];
}

class Expander {
 public:
  Expander(Builder& builder, const Node& node)
      : b_(builder), node_(node), has_gaps_(node.attributes.GetOr("has_gaps", false)) {}

  Values Run() {
    const std::string& op = node_.op;
    Value* list = node_.input(0);
    if (op == "ListReserve") {
      return {Grown(b_, EmptyList(b_, node_.output()->dtype(), node_.optional_input(1)), list)};
    }
    if (op == "ListFromTensor") return {FromRows(list)};
    if (op == "ListSet") return {Set(list, node_.input(1))};
    if (op == "ListPush") return {AppendToList(b_, list, Stored(node_.input(1)))};
    if (op == "ListResize") return {Resize(list, node_.input(1))};
    if (op == "ListLength") return {Length(b_, list)};
    if (op == "ListElementShape") return {DeclaredShape(b_, list)};
    Values results = op == "ListGet" ? Get(list) : op == "ListGather" ? Gather(list) : Concat(list);
    results[0] = b_.Cast(results[0], node_.output()->dtype());
    return results;
  }

 private:
  Value* Stored(Value* item) { return b_.Cast(item, StoredType(item->dtype())); }

  std::function<Value*(Builder&)> IfGaps(Value* shape) const {
    if (!has_gaps_) return nullptr;
    return [shape](Builder&) { return shape; };
  }

  Value* FromRows(Value* rows) {
    rows = Stored(rows);
    return Repeat(b_, EmptyList(b_, rows->dtype(), node_.optional_input(1)), b_.Sizes(rows, {0}),
                  [&](Builder& body, Value* now, Value* i) {
                    return AppendToList(body, now, body.Gather(rows, i));
                  });
  }

  Value* Set(Value* list, Value* index) {
    Value* position = b_.Add(index, 1);
    if (node_.attributes.Get<bool>("grows"))
      list = Grown(b_, list, b_.Sub(position, Length(b_, list)));
    // Inserts before it erases, as ONNX Runtime can't insert at the end by position.
    Value* longer = Edit(b_, "SequenceInsert", {list, Stored(node_.input(2)), position});
    return Edit(b_, "SequenceErase", {longer, b_.Add(position, 1)});
  }

  Value* Resize(Value* list, Value* count) {
    Value* more = b_.Sub(count, Length(b_, list));
    return Repeat(
        b_, Grown(b_, list, more), b_.Sub(0, more),
        [](Builder& body, Value* now, Value*) { return Edit(body, "SequenceErase", {now}); });
  }

  Values Get(Value* list) {
    const auto blank_shape = [&](Builder& b) {
      return BlankShape(b, list, node_.optional_input(2));
    };
    return {has_gaps_ ? Item(b_, list, node_.input(1), blank_shape)
                      : Item(b_, list, node_.input(1), nullptr)};
  }

  Values Gather(Value* list) {
    Value* indices = node_.optional_input(1);
    Value* count = indices ? b_.Sizes(indices, {0}) : b_.Unsqueeze(Length(b_, list), {0});
    Value* shape = BlankShape(b_, list, node_.optional_input(2));
    const auto item = [&](Builder& body, Value* i) {
      return Item(body, list, indices != nullptr ? body.Gather(indices, i) : i, IfGaps(shape));
    };
    Value* no_rows = Zeros(b_, list->dtype(), b_.Concat({b_.Vector({0}), shape}));
    if (list->dtype() == DType::kString) {
      return {Joined(no_rows, count, [&](Builder& body, Value* i) {
        return body.Unsqueeze(item(body, i), {0});
      })[0]};
    }
    Value* rows = BuildLoop(b_, {count}, [&](Builder& body, Value* i, const Values&) {
      return LoopStep{{}, {item(body, i)}};
    })[0];
    return BuildIf(
        b_, b_.Equal(count, 0), [&](Builder&) { return Values{no_rows}; },
        [&](Builder&) { return Values{rows}; });
  }

  Values Concat(Value* list) {
    Value* shape = BlankShape(b_, list, node_.optional_input(1));
    Value* no_rows =
        Zeros(b_, list->dtype(), b_.Concat({b_.Vector({0}), b_.Slice(shape, 0, 1, kToTheEnd)}));
    return Joined(no_rows, Length(b_, list),
                  [&](Builder& body, Value* i) { return Item(body, list, i, IfGaps(shape)); });
  }

  // Returns the concatenated parts, and the length of each.
  Values Joined(Value* no_rows, Value* count, const std::function<Value*(Builder&, Value*)>& part) {
    const LoopStart start = {count, {SequenceOf(b_, no_rows)}};
    const Values found = BuildLoop(b_, start, [&](Builder& body, Value* i, const Values& now) {
      Value* next = part(body, i);
      return LoopStep{{AppendToList(body, now[0], next)},
                      {body.Gather(body.ShapeOf(next), Index(body, 0))}};
    });
    const Type joined = {no_rows->dtype(), std::nullopt};
    return {b_.Raw("ConcatFromSequence", {found[0]}, {{"axis", 0}}, {joined})->output(), found[1]};
  }

  Builder& b_;
  const Node& node_;
  bool has_gaps_;
};

bool IsListOp(const Node& node) { return node.op.starts_with("List"); }

// Drops the shapes of lists, as they don't hold for the blanks in a sequence. First saves
// `has_gaps` on the nodes that read a list.
void ForgetListTypes(Graph& graph) {
  const auto forget = [](const Values& values) {
    for (Value* value : values) {
      if (value->type.list) value->type = {StoredType(value->dtype()), std::nullopt, ListType{}};
    }
  };
  for (Node& node : graph.nodes()) {
    if (!IsListOp(node) || !node.input(0)->type.list) continue;
    node.attributes.Set("has_gaps", node.input(0)->type.list->has_gaps);
  }
  forget(graph.inputs());
  for (const Node& node : graph.nodes()) forget(node.outputs());
}

}  // namespace

void ExpandLists(Graph& graph) {
  if (!HasNode(graph, IsListOp)) return;
  ForEachGraph(graph, [](Graph& each) {
    ForgetListTypes(each);
    RewriteNodes(each, [](Builder& b, Node& node) {
      return IsListOp(node) ? Expander(b, node).Run() : Values{};
    });
  });
}

}  // namespace tf2onnx
