#pragma once

#include <string>
#include <string_view>
#include <type_traits>
#include <variant>

#include "absl/container/flat_hash_map.h"
#include "ir/graph.h"

namespace tf2onnx {

// The IR spells every ONNX op as this opset does. Legalizing respells it for the target.
inline constexpr int kCanonicalOpset = 23;
inline constexpr int kLowestOpset = 7;
// The highest opset that the newest tested ONNX Runtime loads.
inline constexpr int kNewestOpset = 28;

// A value, or a number that becomes a scalar of the other operands' type.
class Operand {
 public:
  Operand(Value* value) : content_(value) {}
  template <std::integral T>
  Operand(T number) : content_(static_cast<int64_t>(number)) {}
  Operand(double number) : content_(number) {}

 private:
  friend class Builder;
  std::variant<Value*, int64_t, double> content_;
};

// Adds ONNX nodes to a graph, and infers their types. A node whose result is known is folded to a
// constant, and one that changes nothing is left out, so a result may be an existing value.
class Builder {
 public:
  explicit Builder(Graph& graph) : graph_(graph) {}
  // Builds a region of a node that `outer` will add. Values from outside are captured as needed.
  Builder(Graph& region, Builder& outer);

  Graph& graph() { return graph_; }
  // New nodes go in front of `node`, or at the end for null.
  void InsertBefore(Node* node) { before_ = node; }
  // The name of the source node that new nodes come from.
  void SetOrigin(std::string_view name) { origin_ = name; }
  const std::string& origin() const { return origin_; }

  Value* Op(std::string_view op, const Values& inputs, Attributes attributes = {});
  Values MultiOp(std::string_view op, const Values& inputs, Attributes attributes,
                 int64_t output_count);
  // Adds the node as it is, with the given output types.
  Node* Raw(std::string_view op, const Values& inputs, Attributes attributes,
            const std::vector<Type>& types);
  Value* Input(std::string name, Type type);
  // The value as this graph sees it: one from outside is captured, or copied if it is constant.
  Value* Local(Value* value);
  // The outer values for the inputs that Local() added.
  const Values& captures() const { return captures_; }
  // How many regions lie around this graph.
  int depth() const { return outer_ != nullptr ? outer_->depth() + 1 : 0; }
  // Adds what the caller knows about a value's shape.
  Value* Refine(Value* value, const Shape& shape);
  Value* RefineAxis(Value* value, int64_t axis, const Dim& size);

  Value* Constant(Tensor tensor);
  Value* Scalar(DType dtype, const Operand& number);
  // A vector of int64.
  Value* Vector(const Ints& values);

  Value* Binary(std::string_view op, const Operand& a, const Operand& b);
  Value* Add(const Operand& a, const Operand& b) { return Binary("Add", a, b); }
  Value* Sub(const Operand& a, const Operand& b) { return Binary("Sub", a, b); }
  Value* Mul(const Operand& a, const Operand& b) { return Binary("Mul", a, b); }
  Value* Div(const Operand& a, const Operand& b) { return Binary("Div", a, b); }
  Value* Max(const Operand& a, const Operand& b) { return Binary("Max", a, b); }
  Value* Min(const Operand& a, const Operand& b) { return Binary("Min", a, b); }
  Value* Less(const Operand& a, const Operand& b) { return Binary("Less", a, b); }
  Value* Equal(const Operand& a, const Operand& b) { return Binary("Equal", a, b); }
  Value* And(Value* a, Value* b) { return Binary("And", a, b); }
  Value* Or(Value* a, Value* b) { return Binary("Or", a, b); }
  Value* Not(Value* x) { return Op("Not", {x}); }
  Value* Where(Value* condition, const Operand& a, const Operand& b);
  Value* Clip(Value* x, const Operand& low, const Operand& high);

  Value* Cast(Value* x, DType dtype);
  Value* Int64(Value* x) { return Cast(x, DType::kInt64); }
  // These take axes in range and not negative; the shape arguments may be any integer type.
  Value* Transpose(Value* x, const Ints& perm);
  // As in TensorFlow, a 0 in the shape means a size of 0; it does not copy the input's size.
  Value* Reshape(Value* x, Value* shape);
  Value* Reshape(Value* x, const Ints& shape) { return Reshape(x, Vector(shape)); }
  Value* Squeeze(Value* x, const Ints& axes);
  Value* Unsqueeze(Value* x, const Ints& axes);
  Value* Concat(const Values& parts, int64_t axis = 0);
  Value* Gather(Value* x, Value* indices, int64_t axis = 0);
  Value* Slice(Value* x, int64_t axis, int64_t begin, int64_t end);
  Value* Slice(Value* x, Value* begins, Value* ends, const Ints& axes, Value* steps = nullptr);
  Value* Expand(Value* x, Value* shape);
  // `pads` holds all the beginnings, then all the ends. Pads with 0 where `fill` is null.
  Value* Pad(Value* x, Value* pads, Value* fill = nullptr);
  Value* Reduce(std::string_view op, Value* x, const Ints& axes, bool keep_dims);
  // 0, 1, ..., count - 1, for a count with one element.
  Value* Iota(Value* count);

  Value* ShapeOf(Value* x) { return Op("Shape", {x}); }
  // The sizes along some axes, as a vector of int64.
  Value* Sizes(Value* x, const Ints& axes);

 private:
  void NameUnknowns(Value* value);
  Values Operands(std::initializer_list<Operand> operands);
  std::optional<Values> Fold(const Node& node);

  Graph& graph_;
  Node* before_ = nullptr;
  std::string origin_;
  Builder* outer_ = nullptr;
  Values captures_;
  absl::flat_hash_map<const Value*, Value*> locals_;
};

}  // namespace tf2onnx
