#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "onnx_ops/builder.h"

namespace tf2onnx {

// A function of scalars that an XLA op is given, such as a reducer or a comparator. It is held in
// ONNX's ops, so how the source spelled it does not matter.
class Computation {
 public:
  using Body = std::function<Values(Builder&, const Values& parameters)>;
  // The replacements for values of graph().
  using Bindings = absl::flat_hash_map<const Value*, Value*>;

  // Refuses a body that is not elementwise. `name` is for messages.
  Computation(std::string name, const std::vector<DType>& parameters,
              const std::vector<DType>& results, const Body& body);

  const Graph& graph() const { return *graph_; }
  [[noreturn]] void Refuse(std::string_view why) const;

  // Applies it to each element of tensors that have one shape.
  Values Apply(Builder& b, const Values& arguments) const;
  // Builds all that follows from the bound values, and adds it to them.
  void Extend(Builder& b, Bindings& bindings) const;

  // A reducer takes all accumulators, then all new elements. These describe one.
  //
  // Add, Mul, Max, Min, And or Or, if that op on its own two parameters gives this result.
  // Otherwise empty.
  std::string_view PlainOp(int64_t result = 0) const;
  bool GivesParameter(int64_t parameter) const;
  // True only where it is proven, as for the reducer of an argmax.
  bool IsAssociativeChoice() const;

 private:
  std::string name_;
  std::unique_ptr<Graph> graph_ = std::make_unique<Graph>();
};

// The scalar that such a plain op ignores.
Value* IdentityElement(Builder& b, std::string_view op, DType dtype);
// Combines `x` with the scalar `initial` by such an op, unless that changes nothing.
Value* WithInitialValue(Builder& b, std::string_view op, Value* x, Value* initial);

}  // namespace tf2onnx
