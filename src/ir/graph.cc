#include "ir/graph.h"

#include <algorithm>

#include "ir/axes.h"

namespace tf2onnx {
namespace {

Values Pointers(const std::vector<std::unique_ptr<Value>>& owned) {
  Values values;
  values.reserve(owned.size());
  for (const auto& value : owned) values.push_back(value.get());
  return values;
}

}  // namespace

const Graph* Value::graph() const { return producer_ != nullptr ? producer_->graph_ : graph_; }

void Value::ReplaceUsesWith(Value* other) {
  if (other == this) return;
  while (!uses_.empty()) uses_.back().node->SetInput(uses_.back().index, other);
}

const Dims& Value::dims() const {
  if (!type.shape) {
    Fail(ErrorKind::kNotStatic, "the rank of ", name.empty() ? "a tensor" : name, " must be known");
  }
  return *type.shape;
}

const Dim& Value::dim(int64_t axis) const { return dims()[NormalizeAxis(axis, rank())]; }

const Quantization* Value::uniform_levels() const {
  const bool is_uniform = quantization != nullptr && quantization->is_for_whole_tensor();
  return is_uniform && IsInteger(dtype()) ? quantization.get() : nullptr;
}

const Tensor* Value::constant() const {
  if (producer_ == nullptr || (producer_->op != "Constant" && producer_->op != "Const")) {
    return nullptr;
  }
  return producer_->attributes.GetIf<Tensor>("value");
}

Value* Node::input(int64_t index) const {
  Value* value = optional_input(index);
  if (value == nullptr) FailInvalid(op, " lacks input ", index);
  return value;
}

Value* Node::optional_input(int64_t index) const {
  return index < std::ssize(inputs_) ? inputs_[index] : nullptr;
}

void Node::AddInput(Value* value) {
  inputs_.push_back(nullptr);
  use_positions_.push_back(0);
  SetInput(std::ssize(inputs_) - 1, value);
}

void Node::SetInput(int64_t index, Value* value) {
  if (Value* old = inputs_.at(index)) {
    const Use moved = old->uses_.back();
    old->uses_[use_positions_[index]] = moved;
    moved.node->use_positions_[moved.index] = use_positions_[index];
    old->uses_.pop_back();
  }
  inputs_[index] = value;
  if (value != nullptr) {
    use_positions_[index] = value->uses_.size();
    value->uses_.push_back({this, index});
  }
}

void Node::SetInputs(const Values& values) {
  for (int64_t i = 0; i < std::ssize(inputs_); ++i) SetInput(i, nullptr);
  inputs_.clear();
  use_positions_.clear();
  inputs_.reserve(values.size());
  use_positions_.reserve(values.size());
  for (Value* value : values) AddInput(value);
}

Values Node::outputs() const { return Pointers(outputs_); }

Value* Node::output(int64_t index) const {
  if (index >= output_count()) FailInvalid(op, " has no output ", index);
  return outputs_[index].get();
}

Value* Node::AddOutput(Type type) {
  return outputs_.emplace_back(std::make_unique<Value>(std::move(type), this, output_count()))
      .get();
}

bool Node::IsUsed() const {
  return std::ranges::any_of(outputs_, [](const auto& value) { return !value->uses().empty(); });
}

Node* Graph::AddNode(std::string op, std::string name, const Values& inputs, Node* before) {
  const auto position = nodes_.emplace(before != nullptr ? before->position_ : nodes_.end(),
                                       std::move(op), std::move(name));
  position->position_ = position;
  position->graph_ = this;
  position->dialect = dialect_;
  position->SetInputs(inputs);
  return &*position;
}

void Graph::Erase(Node* node) {
  if (node->IsUsed()) FailInternal("erasing ", node->op, " ", node->name, ", which is still used");
  node->SetInputs({});
  nodes_.erase(node->position_);
}

void Graph::KeepOnly(const std::vector<Node*>& order) {
  std::list<Node> dropped;
  dropped.splice(dropped.end(), nodes_);
  for (Node* node : order) nodes_.splice(nodes_.end(), dropped, node->position_);
  for (Node& node : dropped) node.SetInputs({});
}

void Graph::TakeNodes(Graph& other) {
  for (Node& node : other.nodes_) node.graph_ = this;
  nodes_.splice(nodes_.end(), other.nodes_);
}

Node* Graph::After(const Node* node) {
  const auto next = std::next(node->position_);
  return next == nodes_.end() ? nullptr : &*next;
}

Values Graph::inputs() const { return Pointers(inputs_); }

Value* Graph::AddInput(std::string name, Type type) {
  inputs_.push_back(std::make_unique<Value>(std::move(type), nullptr, std::ssize(inputs_)));
  inputs_.back()->name = std::move(name);
  inputs_.back()->graph_ = this;
  return inputs_.back().get();
}

Value* Graph::AddCapture(std::string name, Type type) {
  ++capture_count_;
  return AddInput(std::move(name), std::move(type));
}

void Graph::KeepInputs(const Ints& positions) {
  const int64_t own = own_input_count();
  capture_count_ = std::ranges::count_if(positions, [own](int64_t at) { return at >= own; });
  std::vector<std::unique_ptr<Value>> kept;
  for (const int64_t position : positions) {
    kept.push_back(std::move(inputs_.at(position)));
    kept.back()->index_ = std::ssize(kept) - 1;
  }
  inputs_ = std::move(kept);
}

void Graph::AddOutput(std::string name, Value* value) {
  output_names_.push_back(std::move(name));
  results_.AddInput(value);
}

}  // namespace tf2onnx
