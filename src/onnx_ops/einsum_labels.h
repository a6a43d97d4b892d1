#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>

#include "onnx_ops/builder.h"

// The labels of an Einsum's axes. A letter is its character code. The axes of an ellipsis are
// negative, and count from its end, as they broadcast.
namespace tf2onnx {

Ints LabelsOf(std::string_view term, int64_t ellipsis_rank);
bool RepeatsALabel(std::string_view term);

// Those of `labels` that `others` has, or lacks, in their order.
Ints Common(Ints labels, const Ints& others);
Ints Without(Ints labels, const Ints& others);

// Concatenates vectors.
template <typename T>
std::vector<T> Chained(std::initializer_list<std::vector<T>> parts) {
  std::vector<T> all;
  for (const std::vector<T>& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

struct Labelled {
  Value* value;
  Ints labels;

  int64_t EllipsisRank() const;
  // Fails on a label that it lacks.
  Ints AxesOf(const Ints& wanted) const;
  Dims DimsOf(const Ints& wanted) const;
  Value* InOrder(Builder& builder, const Ints& order) const;
};

// Returns nothing if the rank is unknown or a label repeats. Fails if the term does not fit the
// rank.
std::optional<Labelled> WithLabels(Value* value, std::string_view term);

}  // namespace tf2onnx
