#include "onnx_ops/builder.h"

#include "ir/axes.h"
#include "onnx_ops/evaluate.h"
#include "onnx_ops/infer.h"
#include "onnx_ops/simplify.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

// A folded constant is named after its largest float input, so that weights keep their names.
const std::string& NameOfFoldedResult(const Node& node) {
  const Value* largest = nullptr;
  for (const Value* input : node.inputs()) {
    if (input == nullptr || input->constant() == nullptr || !IsFloat(input->dtype())) continue;
    if (largest == nullptr || input->constant()->size() > largest->constant()->size()) {
      largest = input;
    }
  }
  return largest != nullptr ? largest->producer()->name : node.name;
}

}  // namespace

Builder::Builder(Graph& region, Builder& outer)
    : graph_(region), origin_(outer.origin_), outer_(&outer) {
  region.symbols = outer.graph_.symbols;
}

Value* Builder::Local(Value* value) {
  if (outer_ == nullptr || value == nullptr || value->graph() == &graph_) return value;
  if (const auto known = locals_.find(value); known != locals_.end()) return known->second;
  Value* local = nullptr;
  if (const Tensor* tensor = value->constant()) {
    local = Constant(*tensor);
    local->producer()->name = value->producer()->name;
  } else if (Value* outside = outer_->Local(value); outside != value) {
    local = Local(outside);
  } else {
    captures_.push_back(value);
    local = graph_.AddCapture(value->name, value->type);
    local->elements = value->elements;
  }
  return locals_[value] = local;
}

Value* Builder::Op(std::string_view op, const Values& inputs, Attributes attributes) {
  return MultiOp(op, inputs, std::move(attributes), 1)[0];
}

Values Builder::MultiOp(std::string_view op, const Values& inputs, Attributes attributes,
                        int64_t output_count) {
  Values present = inputs;
  while (!present.empty() && present.back() == nullptr) present.pop_back();
  Node* node = Raw(op, present, std::move(attributes), std::vector<Type>(output_count));
  InferTypes(*node);
  PropagateElements(*node);

  std::optional<Values> replacement = Fold(*node);
  if (!replacement && output_count == 1) {
    if (Value* simpler = Simplify(*this, *node)) replacement = {simpler};
  }
  if (replacement) {
    graph_.Erase(node);
    return *replacement;
  }
  Values outputs = node->outputs();
  for (Value* output : outputs) NameUnknowns(output);
  return outputs;
}

std::optional<Values> Builder::Fold(const Node& node) {
  const std::optional<std::vector<Tensor>> tensors = Evaluate(node);
  if (!tensors) return std::nullopt;
  Values constants;
  for (const Tensor& tensor : *tensors) {
    constants.push_back(Constant(tensor));
    constants.back()->producer()->name = NameOfFoldedResult(node);
    RecordFolding(node, *constants.back()->producer());
  }
  return constants;
}

Node* Builder::Raw(std::string_view op, const Values& inputs, Attributes attributes,
                   const std::vector<Type>& types) {
  Values locals = inputs;
  for (Value*& input : locals) input = Local(input);
  Node* node = graph_.AddNode(std::string(op), origin_, locals, before_);
  node->attributes = std::move(attributes);
  for (const Type& type : types) NameUnknowns(node->AddOutput(type));
  return node;
}

Value* Builder::Input(std::string name, Type type) {
  Value* input = graph_.AddInput(std::move(name), std::move(type));
  NameUnknowns(input);
  return input;
}

Value* Builder::Refine(Value* value, const Shape& shape) {
  value = Local(value);  // Keeps what a branch learns from leaking out of it.
  value->type.shape = Merge(value->type.shape, shape);
  NameUnknowns(value);
  return value;
}

Value* Builder::RefineAxis(Value* value, int64_t axis, const Dim& size) {
  Dims dims(value->rank());
  dims[NormalizeAxis(axis, value->rank())] = size;
  return Refine(value, dims);
}

// Gives each unknown size a new symbol, so that later nodes can tell when two sizes are equal.
void Builder::NameUnknowns(Value* value) {
  if (!value->has_rank() || value->constant() != nullptr || value->type.list) return;
  for (Dim& dim : *value->type.shape)
    dim = (dim.is_unknown() ? graph_.symbols.Fresh() : dim).AsSize();
  if (!value->elements && HasTrackedElements(value->type)) {
    value->elements = Dims(ElementCount(value->dims()).value());
  }
  if (!value->elements) return;
  for (Dim& element : *value->elements) {
    if (element.is_unknown()) element = graph_.symbols.Fresh();
  }
}

Value* Builder::Constant(Tensor tensor) {
  const Type type = tensor.type();
  Attributes attributes;
  attributes.Set("value", std::move(tensor));
  return Raw("Constant", {}, std::move(attributes), {type})->output();
}

Value* Builder::Scalar(DType dtype, const Operand& number) {
  if (const auto* value = std::get_if<Value*>(&number.content_)) return *value;
  if (const auto* integer = std::get_if<int64_t>(&number.content_)) {
    return Constant(Tensor::FromInts(dtype, {}, {*integer}));
  }
  return Constant(Tensor::FromDoubles(dtype, {}, {std::get<double>(number.content_)}));
}

Value* Builder::Vector(const Ints& values) {
  return Constant(Tensor::FromInts(DType::kInt64, {std::ssize(values)}, values));
}

Values Builder::Operands(std::initializer_list<Operand> operands) {
  DType dtype = DType::kInt64;
  for (const Operand& operand : operands) {
    if (const auto* value = std::get_if<Value*>(&operand.content_)) dtype = (*value)->dtype();
  }
  Values values;
  for (const Operand& operand : operands) values.push_back(Scalar(dtype, operand));
  return values;
}

Value* Builder::Binary(std::string_view op, const Operand& a, const Operand& b) {
  return Op(op, Operands({a, b}));
}

Value* Builder::Where(Value* condition, const Operand& a, const Operand& b) {
  const Values choices = Operands({a, b});
  return Op("Where", {condition, choices[0], choices[1]});
}

Value* Builder::Clip(Value* x, const Operand& low, const Operand& high) {
  return Op("Clip", Operands({x, low, high}));
}

Value* Builder::Cast(Value* x, DType dtype) {
  return x->dtype() == dtype ? x : Op("Cast", {x}, {{"to", dtype}});
}

Value* Builder::Transpose(Value* x, const Ints& perm) {
  return Op("Transpose", {x}, {{"perm", perm}});
}

Value* Builder::Reshape(Value* x, Value* shape) {
  return Op("Reshape", {x, Int64(shape)}, {{"allowzero", 1}});
}

Value* Builder::Squeeze(Value* x, const Ints& axes) {
  return axes.empty() ? x : Op("Squeeze", {x, Vector(axes)});
}

Value* Builder::Unsqueeze(Value* x, const Ints& axes) {
  return axes.empty() ? x : Op("Unsqueeze", {x, Vector(axes)});
}

Value* Builder::Concat(const Values& parts, int64_t axis) {
  return Op("Concat", parts, {{"axis", axis}});
}

Value* Builder::Gather(Value* x, Value* indices, int64_t axis) {
  return Op("Gather", {x, indices}, {{"axis", axis}});
}

Value* Builder::Slice(Value* x, int64_t axis, int64_t begin, int64_t end) {
  return Slice(x, Vector({begin}), Vector({end}), {axis});
}

Value* Builder::Slice(Value* x, Value* begins, Value* ends, const Ints& axes, Value* steps) {
  if (axes.empty()) return x;
  return Op("Slice", {x, Int64(begins), Int64(ends), Vector(axes), steps ? Int64(steps) : nullptr});
}

Value* Builder::Expand(Value* x, Value* shape) { return Op("Expand", {x, Int64(shape)}); }

Value* Builder::Pad(Value* x, Value* pads, Value* fill) {
  return Op("Pad", {x, Int64(pads), fill});
}

Value* Builder::Reduce(std::string_view op, Value* x, const Ints& axes, bool keep_dims) {
  return axes.empty() ? x : Op(op, {x, Vector(axes)}, {{"keepdims", int64_t{keep_dims}}});
}

Value* Builder::Iota(Value* count) {
  return Op("Range", Operands({0, Reshape(Int64(count), Ints{}), 1}));
}

Value* Builder::Sizes(Value* x, const Ints& axes) { return Gather(ShapeOf(x), Vector(axes)); }

}  // namespace tf2onnx
