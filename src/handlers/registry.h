#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <set>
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

struct Walk;

// What lowering has to know of a dialect, beside its handlers.
struct DialectRules {
  // Checks the node's operands, and runs the handler that fits them.
  Values (*dispatch)(NodeContext&);
  // Fills in the attributes that a node leaves out.
  void (*add_defaults)(Node&);
  // What to call the value that stands for a source tensor; empty for no name.
  std::string (*name_for)(const Value& source, const Value& lowered);
  // Lowers the nodes of a graph, and gives the values of the interface's outputs.
  Values (*walk)(const Walk&);
};

class Registry;
// Registers the handlers of one file.
using Family = void(Registry&);

// The handlers of all dialects.
class Registry {
 public:
  // The calls that the families make apply to this dialect.
  void AddDialect(Dialect dialect, DialectRules rules, std::initializer_list<Family*> families);

  // `function` returns Values, or one Value*.
  template <typename Function>
  void Add(const OpNames& ops, Function function, Operands operands = Operands::kReal) {
    if constexpr (std::is_same_v<std::invoke_result_t<Function, NodeContext&>, Values>) {
      Insert(ops, operands, std::move(function));
    } else {
      Insert(ops, operands, [function](NodeContext& node) { return Values{function(node)}; });
    }
  }
  // For handlers of several steps, between which 16-bit floats would overflow or lose digits.
  void ComputeHalvesInFloat32(const OpNames& ops);
  // These tell users, in a few words, which modes of these ops are refused or inexact.
  void Limit(const OpNames& ops, std::string_view limit);
  void LimitIn(Runtime runtime, const OpNames& ops, std::string_view limit);
  // For ops that the runtime can't compute at all.
  void NotIn(Runtime runtime, const OpNames& ops);

  const DialectRules& RulesOf(Dialect dialect) const { return tables_.at(dialect).rules; }
  // Null where the op is unsupported.
  const Handler* Find(Dialect dialect, std::string_view op,
                      Operands operands = Operands::kReal) const;
  bool IsMissingIn(Runtime runtime, const Node& node) const;
  // The ops that the runtime gets, with their limits.
  std::map<std::string, std::vector<std::string>> Ops(Dialect dialect, Runtime runtime) const;

 private:
  struct Entry {
    std::map<Operands, Handler> handlers;
    std::vector<std::string> limits;
    std::multimap<Runtime, std::string> limits_by_runtime;
    std::set<Runtime> missing_in;
  };
  struct Table {
    DialectRules rules;
    absl::flat_hash_map<std::string, Entry> entries;
  };

  void Insert(const OpNames& ops, Operands operands, const Handler& handler);
  Entry& EntryToFill(const std::string& op) { return tables_[filled_].entries[op]; }
  const Entry* FindEntry(Dialect dialect, std::string_view op) const;

  std::map<Dialect, Table> tables_;
  // The dialect whose families are registering.
  Dialect filled_ = Dialect::kOwn;
};

// The handler of an op that is just this ONNX op on the same inputs.
inline auto Direct(const char* onnx_op) {
  return [onnx_op](NodeContext& node) { return node.builder().Op(onnx_op, node.inputs()); };
}

}  // namespace tf2onnx
