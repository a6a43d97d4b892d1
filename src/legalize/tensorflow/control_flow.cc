#include "legalize/spelling/control_flow.h"

#include <algorithm>

#include "ir/regions.h"
#include "legalize/tensorflow/legalize.h"
#include "onnx_ops/einsum_labels.h"
#include "onnx_ops/op_traits.h"

namespace tf2onnx {
namespace {

Values EmitWithShapes(Builder& b, std::string_view op, const Values& inputs,
                      const std::vector<Type>& types, Attributes attributes) {
  std::vector<Shape> shapes;
  shapes.reserve(types.size());
  for (const Type& type : types) shapes.push_back(type.shape);
  attributes.Set("output_shapes", shapes);
  return EmitMany(b, op, inputs, types, attributes);
}

// The shape of a list's elements. Where it can, it takes a free size from one of the loop's inputs:
// TensorFlow needs all sizes to stack an empty list, and its TFLite converter reads -1 as 1.
Value* ElementShape(const Spelling& s, const Shape& shape) {
  if (!shape) return s.Int32(-1);
  Values sizes = {s.b.Vector({})};
  for (const Dim& dim : *shape) {
    Value* size = SizeBeforeLoop(s, dim);
    sizes.push_back(size != nullptr ? size : s.b.Vector({-1}));
  }
  return s.Int32(s.b.Concat(sizes));
}

// TensorFlow may fold or merge a stateless op, whatever its regions hold.
bool DrawsInside(const Node& node) {
  return std::ranges::any_of(RegionsOf(node), [](const Graph* region) {
    return HasNode(*region, [](const Node& each) { return IsRandom(each.op); });
  });
}

}  // namespace

Values SpellIf(const Spelling& s) {
  const Values inputs = Chained<Value*>({{s.input(0)}, ShareCaptures(s.node)});
  return EmitWithShapes(s.b, DrawsInside(s.node) ? "If" : "StatelessIf", inputs,
                        TypesOf(s.node.outputs()), s.node.attributes);
}

// The loop's variables are the body's inputs, then a list for each stacked value, then the limit.
Values SpellLoop(const Spelling& s) {
  Builder& b = s.b;
  const Region region = s.node.attributes.Get<Region>("body");
  Graph& body = *region.graph;
  Builder inner(body);
  inner.SetOrigin(b.origin());
  const Values results = body.outputs();
  const Values own = body.inputs();
  const int64_t carried = body.own_input_count() - kFirstCarried;
  body.AdoptCaptures();
  Values start = s.node.inputs();
  Value* limit = std::exchange(start[0], b.Scalar(DType::kInt64, 0));
  if (start[1] == nullptr) start[1] = b.Scalar(DType::kBool, 1);
  Values next = Chained<Value*>({{inner.Add(own[0], 1)},
                                 {results.begin(), results.begin() + 1 + carried},
                                 {own.begin() + kFirstCarried + carried, own.end()}});
  const Type list = {DType::kVariant, Dims{}};
  const Values stacked(results.begin() + 1 + carried, results.end());
  // TensorFlow's TFLite converter takes only lists that have their length from the start.
  const bool is_counted = IsCounted(s.node);
  for (Value* element : stacked) {
    Value* length = is_counted ? s.Int32(b.Max(limit, 0)) : s.Int32(-1);
    start.push_back(Emit(b, is_counted ? "TensorListReserve" : "EmptyTensorList",
                         {ElementShape(s, element->type.shape), length}, list,
                         {{"element_dtype", element->dtype()}}));
    Value* so_far = inner.Input("", list);
    next.push_back(is_counted ? Emit(inner, "TensorListSetItem",
                                     {so_far, inner.Cast(own[0], DType::kInt32), element}, list)
                              : Emit(inner, "TensorListPushBack", {so_far, element}, list));
  }
  start.push_back(limit != nullptr ? limit : b.Scalar(DType::kInt64, INT64_MAX));
  next.push_back(inner.Input("", {DType::kInt64, Dims{}}));
  body.results().SetInputs(next);

  const Region test = {std::make_shared<Graph>(), 1};
  test.graph->symbols = body.symbols;
  Builder tester(*test.graph);
  tester.SetOrigin(b.origin());
  const std::vector<Type> types = TypesOf(body.inputs());
  Values variables;
  for (const Type& type : types) variables.push_back(tester.Input("", type));
  test.graph->AddOutput("", tester.And(variables[1], tester.Less(variables[0], variables.back())));

  const Values last = EmitWithShapes(b, DrawsInside(s.node) ? "While" : "StatelessWhile", start,
                                     types, {{"body", region}, {"cond", test}});
  Values outputs(last.begin() + kFirstCarried, last.begin() + kFirstCarried + carried);
  for (size_t i = 0; i < stacked.size(); ++i) {
    outputs.push_back(Emit(b, "TensorListStack",
                           {last[own.size() + i], ElementShape(s, stacked[i]->type.shape)},
                           s.node.output(std::ssize(outputs))->type));
  }
  return outputs;
}

}  // namespace tf2onnx
