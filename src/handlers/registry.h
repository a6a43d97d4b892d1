#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "handlers/node_context.h"

namespace tf2onnx {

// The reason in a Problem for an op that has no handler at all.
inline constexpr std::string_view kNoHandler = "not supported";

// Builds a node's outputs. One that it leaves off the end is refused if the model reads it.
using Handler = std::function<Values(NodeContext&)>;

// The kinds of node that an op can have a handler for.
enum class Operands {
  // Quantized tensors count as the integers that they are stored as.
  kReal,
  // An input or output is complex. The handler sees it as floats with a last axis of 2.
  kComplex,
  // An input or output is a list; see onnx_ops/lists.h.
  kLists,
};

// The names of ops: one, or several in braces.
struct OpNames : std::vector<std::string> {
  OpNames(const char* op) : vector{op} {}
  OpNames(std::initializer_list<const char*> ops) : vector(ops.begin(), ops.end()) {}
};

class Registry {
 public:
  static const Registry& BuiltIn();

  // `function` returns Values, or one Value*.
  template <typename Function>
  void Add(const OpNames& ops, Function function, Operands operands = Operands::kReal) {
    if constexpr (std::is_same_v<std::invoke_result_t<Function, NodeContext&>, Values>) {
      Insert(ops, operands, std::move(function));
    } else {
      Insert(ops, operands, [function](NodeContext& node) { return Values{function(node)}; });
    }
  }
  // Tells users, in a few words, which modes of these ops are refused or inexact.
  void Limit(const OpNames& ops, std::string_view limit);

  // Null where the op is unsupported.
  const Handler* Find(std::string_view op, Operands operands = Operands::kReal) const;
  // Every op that has a handler, sorted.
  std::vector<std::string> Ops() const;
  std::vector<std::string> LimitsOf(std::string_view op) const;

 private:
  struct Entry {
    absl::flat_hash_map<Operands, Handler> handlers;
    std::vector<std::string> limits;
  };
  void Insert(const OpNames& ops, Operands operands, const Handler& handler);

  absl::flat_hash_map<std::string, Entry> entries_;
};

// The handler of an op that is just this ONNX op on the same inputs.
inline auto Direct(const char* onnx_op) {
  return [onnx_op](NodeContext& node) { return node.builder().Op(onnx_op, node.inputs()); };
}

}  // namespace tf2onnx
