#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

#include "tf_graph.pb.h"

namespace tf2onnx {

// Random choices, and random edits of the values that a node's attributes hold.
class ValueMutator {
 public:
  explicit ValueMutator(uint32_t seed) : random_(seed) {}

  int Below(size_t count) { return static_cast<int>(random_() % count); }
  bool OneIn(size_t count) { return Below(count) == 0; }
  template <typename List>
  auto& AnyOf(List& list) {
    return list[Below(list.size())];
  }
  template <typename T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[Below(choices.size())];
  }

  tf::DataType AnyType();
  void Edit(tf::AttrValue& value);
  void Edit(tf::TensorShapeProto& shape);
  // Replaces the elements by a few of the tensor's type.
  void Refill(tf::TensorProto& tensor);

 private:
  int64_t AnyInteger();
  float AnyFloat();
  const char* AnyWord();
  void Edit(tf::TensorProto& tensor);
  void Edit(tf::AttrValue::ListValue& list);
  template <typename List, typename Element>
  void EditList(List& list, Element element);

  std::mt19937 random_;
};

}  // namespace tf2onnx
