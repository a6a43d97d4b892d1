#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "handlers/node_context.h"
#include "keras_ops/python_json.h"

namespace tf2onnx {

// A Python value in a layer's config or among a call's arguments. It is None where it is left out.
// Each accessor fails, with the argument's name, on a value of another kind. Those that take a
// fallback give it for None.
class Argument {
 public:
  Argument(const KerasJson& json, std::string name, const NodeContext& node)
      : json_(&json), name_(std::move(name)), node_(&node) {}

  const KerasJson& json() const { return *json_; }
  const std::string& name() const { return name_; }

  bool is_none() const { return json_->is_null(); }
  bool is_tensor() const;
  bool is_flag() const { return json_->is_boolean(); }
  bool is_integer() const { return json_->is_number_integer(); }
  bool is_number() const { return json_->is_number(); }
  bool is_text() const { return json_->is_string(); }
  // A list or a tuple.
  bool is_sequence() const { return json_->is_array() || is_tuple(); }
  bool is_tuple() const;
  bool is_slice() const;
  bool is_ellipsis() const;

  // These also take a constant tensor.
  bool flag(bool fallback = false) const;
  int64_t integer() const;
  int64_t integer(int64_t fallback) const { return is_none() ? fallback : integer(); }
  double number() const;
  double number(double fallback) const { return is_none() ? fallback : number(); }
  // One number counts as a list of one, and None as an empty list.
  Ints integers() const;
  // One number counts for all `count`.
  Ints integers(int64_t count, int64_t fallback) const;

  std::string text() const;
  std::string text(std::string_view fallback) const {
    return is_none() ? std::string(fallback) : text();
  }
  // Refuses any other text. None gives the first.
  std::string one_of(std::initializer_list<std::string_view> choices) const;
  DType dtype(DType fallback) const;

  // A tensor as it is. A Python value or nested lists become a constant of type `literal`, or
  // without one of bool, int32, float32 or string. Lists that hold tensors are stacked.
  Value* tensor(DType literal = DType::kUnknown) const;
  // Null for None.
  Value* optional_tensor() const { return is_none() ? nullptr : tensor(); }
  // One for each item, with null for None.
  Values tensors() const;

  // Of a sequence, or the start, stop and step of a slice. None has no items, and any other value
  // is its own only item.
  std::vector<Argument> items() const;
  // Of a dict.
  Argument member(std::string_view key) const;

  // Fails with "its NAME must be WHAT".
  [[noreturn]] void Reject(std::string_view what) const;

 private:
  // The elements of a constant, in order.
  Tensor constant(std::string_view what) const;

  const KerasJson* json_;
  std::string name_;
  const NodeContext* node_;
};

}  // namespace tf2onnx
