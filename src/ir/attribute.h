#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/error.h"
#include "ir/tensor.h"
#include "ir/type.h"

namespace tf2onnx {

class Attributes;
class Graph;

// A function of the model's library, with the values of its attribute placeholders.
struct FunctionRef {
  std::string name;
  std::shared_ptr<const Attributes> attributes;
};

// A graph inside a node, such as the body of a Loop; see ir/regions.h.
struct Region {
  std::shared_ptr<Graph> graph;
  // Its place among the node's regions, which is the order in which their captures are passed.
  int position = 0;
};

// An empty list is always stored as Ints: TensorFlow's files don't say what it is a list of.
using Attribute = std::variant<int64_t, float, bool, std::string, DType, Shape, Tensor, FunctionRef,
                               Region, Ints, std::vector<float>, std::vector<std::string>,
                               std::vector<DType>, std::vector<Shape>, std::vector<FunctionRef>>;

// Sorted by name, so that equal nodes print and compare equal.
class Attributes {
 public:
  using Entry = std::pair<std::string, Attribute>;

  Attributes() = default;
  Attributes(std::initializer_list<Entry> entries);

  const Attribute* Find(std::string_view name) const;
  bool Has(std::string_view name) const { return Find(name) != nullptr; }
  void Set(std::string_view name, Attribute value);
  void Erase(std::string_view name);

  // Null where the attribute is missing or has another type.
  template <typename T>
  const T* GetIf(std::string_view name) const {
    return std::get_if<T>(Find(name));
  }

  template <typename T>
  const T& Get(std::string_view name) const {
    if (const T* value = GetIf<T>(name)) return *value;
    if constexpr (requires { typename T::value_type; } && !std::is_same_v<T, Shape> &&
                  !std::is_same_v<T, std::string>) {
      static const T empty;
      if (const Ints* list = GetIf<Ints>(name); list != nullptr && list->empty()) return empty;
    }
    FailInvalid("the attribute '", name, Has(name) ? "' has the wrong type" : "' is missing");
  }

  template <typename T>
  T GetOr(std::string_view name, T fallback) const {
    if (Has(name)) return Get<T>(name);
    return fallback;
  }

  bool empty() const { return entries_.empty(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

  // True only where it is cheap to tell.
  bool KnownEqual(const Attributes& other) const;

 private:
  std::vector<Entry> entries_;
};

}  // namespace tf2onnx
