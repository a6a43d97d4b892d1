#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "ir/attribute.h"
#include "ir/tensor.h"
#include "ir/type.h"

namespace tf2onnx {

class Graph;
class Node;

// The set of ops that a node's op belongs to. One graph may mix dialects.
enum class Dialect : uint8_t {
  // What handlers build and passes rewrite: ONNX ops as kCanonicalOpset spells them, and a few
  // more.
  kOwn,
  // As an ONNX file spells them, at any opset.
  kOnnx,
  kTensorFlow,
  kTflite,
  kKeras,
};

struct Use {
  Node* node;
  int64_t index;
};

// What the integers of a source tensor stand for: (level - zero) * scale.
struct Quantization {
  // Both broadcast to the tensor. The scale is float32, and the zero point has the levels' type.
  Tensor scale;
  Tensor zero;
  // If not 0, each scale and zero point serves this many neighbours along `block_axis`.
  int64_t block_size = 0;
  int64_t block_axis = 0;

  bool is_for_whole_tensor() const { return scale.size() == 1 && zero.size() == 1; }
  // Only sums, such as a bias, have levels of more than 16 bits.
  bool is_for_sums() const { return SizeOf(zero.dtype()) > 2; }
};

// A tensor that flows through a graph: an input of the graph or an output of a node.
class Value {
 public:
  Value(Type value_type, Node* producer, int64_t index)
      : type(std::move(value_type)), producer_(producer), index_(index) {}
  Value(const Value&) = delete;
  Value& operator=(const Value&) = delete;

  // Null for an input of the graph.
  Node* producer() const { return producer_; }
  int64_t index() const { return index_; }
  const Graph* graph() const;
  const std::vector<Use>& uses() const { return uses_; }
  void ReplaceUsesWith(Value* other);

  DType dtype() const { return type.dtype; }
  bool has_rank() const { return type.shape.has_value(); }
  // These three fail, with advice for the user, where the rank is unknown.
  const Dims& dims() const;
  int64_t rank() const { return std::ssize(dims()); }
  const Dim& dim(int64_t axis) const;

  // Null unless a Constant (ONNX) or Const (TensorFlow) node makes it.
  const Tensor* constant() const;
  // Null unless it holds integers that all share one scale and one zero point.
  const Quantization* uniform_levels() const;

  Type type;
  // The name of the source model's tensor that this value stands for, if there is one.
  std::string name;
  // For a small integer tensor of static shape: what is known of each element.
  std::optional<Dims> elements;
  // Only in a source graph. A float tensor that has it stays within the levels' range.
  std::shared_ptr<const Quantization> quantization;

 private:
  friend class Graph;
  friend class Node;
  Node* producer_;
  // Set only for an input.
  const Graph* graph_ = nullptr;
  int64_t index_;
  std::vector<Use> uses_;
};

using Values = std::vector<Value*>;

class Node {
 public:
  Node(std::string node_op, std::string node_name)
      : op(std::move(node_op)), name(std::move(node_name)) {}
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  // An optional input that is left out is null.
  const Values& inputs() const { return inputs_; }
  Value* input(int64_t index) const;
  Value* optional_input(int64_t index) const;
  void AddInput(Value* value);
  void SetInput(int64_t index, Value* value);
  void SetInputs(const Values& values);

  Values outputs() const;
  int64_t output_count() const { return std::ssize(outputs_); }
  Value* output(int64_t index = 0) const;
  Value* AddOutput(Type type);
  bool IsUsed() const;

  Dialect dialect = Dialect::kOwn;
  std::string op;
  // Its name in the source model. A node that we build has that of the source node it came from.
  std::string name;
  Attributes attributes;
  // TensorFlow only: nodes that must run first.
  std::vector<Node*> control_inputs;
  // What is wrong with the node in the file. It is reported only if an output needs the node.
  std::optional<Error> defect;
  // For a constant that folding made: how much of the budget for chained folds it has used.
  int64_t fold_cost = 0;

 private:
  friend class Graph;
  friend class Value;
  const Graph* graph_ = nullptr;
  Values inputs_;
  // Where each input lists this use, which makes dropping it cheap however wide the fan.
  std::vector<size_t> use_positions_;
  std::vector<std::unique_ptr<Value>> outputs_;
  std::list<Node>::iterator position_;
};

// Owns its nodes. ONNX graphs keep them in topological order; TensorFlow's are sorted on demand.
class Graph {
 public:
  explicit Graph(Dialect dialect = Dialect::kOwn) : dialect_(dialect) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  std::list<Node>& nodes() { return nodes_; }
  const std::list<Node>& nodes() const { return nodes_; }
  // Adds it at the end, or in front of `before`.
  Node* AddNode(std::string op, std::string name, const Values& inputs, Node* before = nullptr);
  // The node must be unused.
  void Erase(Node* node);
  // Keeps these nodes, in this order. No other may be used by them.
  void KeepOnly(const std::vector<Node*>& order);
  // Moves all nodes of `other` to the end of this graph.
  void TakeNodes(Graph& other);
  Node* first() { return nodes_.empty() ? nullptr : &nodes_.front(); }
  Node* After(const Node* node);

  Values inputs() const;
  Value* AddInput(std::string name, Type type);
  // For a region: an input whose value comes from the graph around it. Captures are the last
  // inputs.
  Value* AddCapture(std::string name, Type type);
  int64_t capture_count() const { return capture_count_; }
  int64_t own_input_count() const { return std::ssize(inputs_) - capture_count_; }
  // Makes the captures ordinary inputs, for a format whose functions have no others.
  void AdoptCaptures() { capture_count_ = 0; }
  // Keeps the inputs at these positions. No other may be used.
  void KeepInputs(const Ints& positions);

  const Values& outputs() const { return results_.inputs(); }
  const std::vector<std::string>& output_names() const { return output_names_; }
  void AddOutput(std::string name, Value* value);

  // The node that uses the graph's outputs. Its control inputs are a function's side effects.
  Node& results() { return results_; }
  const Node& results() const { return results_; }

  Symbols symbols;

 private:
  // What AddNode() gives to new nodes.
  Dialect dialect_;
  std::list<Node> nodes_;
  std::vector<std::unique_ptr<Value>> inputs_;
  int64_t capture_count_ = 0;
  Node results_{"return", ""};
  std::vector<std::string> output_names_;
};

}  // namespace tf2onnx
