#include "ir/attribute.h"

#include <algorithm>

namespace tf2onnx {
namespace {

template <typename T>
bool SameValue(const T& a, const T& b) {
  if constexpr (std::is_same_v<T, Tensor>) {
    return a.KnownEqual(b);
  } else if constexpr (std::is_same_v<T, Shape> || std::is_same_v<T, std::vector<Shape>> ||
                       std::is_same_v<T, FunctionRef> || std::is_same_v<T, Region> ||
                       std::is_same_v<T, std::vector<FunctionRef>>) {
    return false;
  } else {
    return a == b;
  }
}

bool SameEntry(const Attributes::Entry& a, const Attributes::Entry& b) {
  const auto same_value = [&]<typename T>(const T& value) {
    const T* other = std::get_if<T>(&b.second);
    return other != nullptr && SameValue(value, *other);
  };
  return a.first == b.first && std::visit(same_value, a.second);
}

auto Position(auto& entries, std::string_view name) {
  return std::ranges::lower_bound(entries, name, std::less<>(), &Attributes::Entry::first);
}

}  // namespace

Attributes::Attributes(std::initializer_list<Entry> entries) {
  for (const auto& [name, value] : entries) Set(name, value);
}

const Attribute* Attributes::Find(std::string_view name) const {
  // Most names differ in their length, so a scan beats a binary search.
  constexpr size_t kMostScanned = 16;
  const auto position = entries_.size() <= kMostScanned
                            ? std::ranges::find(entries_, name, &Entry::first)
                            : Position(entries_, name);
  return position != entries_.end() && position->first == name ? &position->second : nullptr;
}

void Attributes::Set(std::string_view name, Attribute value) {
  const auto position = Position(entries_, name);
  if (position != entries_.end() && position->first == name) {
    position->second = std::move(value);
  } else {
    entries_.emplace(position, name, std::move(value));
  }
}

void Attributes::Erase(std::string_view name) {
  if (Has(name)) entries_.erase(Position(entries_, name));
}

bool Attributes::KnownEqual(const Attributes& other) const {
  return std::ranges::equal(entries_, other.entries_, SameEntry);
}

}  // namespace tf2onnx
