#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

#include "absl/container/flat_hash_map.h"
#include "handlers/node_context.h"

namespace tf2onnx {

// Builds a node's outputs. One that it leaves off the end is refused if the model reads it.
using Handler = std::function<Values(NodeContext&)>;

class Registry {
 public:
  static const Registry& BuiltIn();

  // `function` returns Values, or one Value*.
  template <typename Function>
  void Add(const char* op, Function function) {
    if constexpr (std::is_same_v<std::invoke_result_t<Function, NodeContext&>, Values>) {
      Insert(op, std::move(function));
    } else {
      Insert(op, [function](NodeContext& node) { return Values{function(node)}; });
    }
  }
  template <typename Function>
  void Add(std::initializer_list<const char*> ops, Function function) {
    for (const char* op : ops) Add(op, function);
  }

  // Null where the op is unsupported.
  const Handler* Find(std::string_view op) const;

 private:
  void Insert(std::string_view op, Handler handler);

  absl::flat_hash_map<std::string, Handler> handlers_;
};

// The handler of an op that is just this ONNX op on the same inputs.
inline auto Direct(const char* onnx_op) {
  return [onnx_op](NodeContext& node) { return node.builder().Op(onnx_op, node.inputs()); };
}

// One for each file of handlers.
void RegisterActivations(Registry& registry);
void RegisterArithmetic(Registry& registry);
void RegisterBlockRearrangements(Registry& registry);
void RegisterConvolutions(Registry& registry);
void RegisterFakeQuantization(Registry& registry);
void RegisterGathers(Registry& registry);
void RegisterJoinsAndSplits(Registry& registry);
void RegisterLogic(Registry& registry);
void RegisterLookups(Registry& registry);
void RegisterMatrixProducts(Registry& registry);
void RegisterNormalizations(Registry& registry);
void RegisterPads(Registry& registry);
void RegisterPartitions(Registry& registry);
void RegisterPools(Registry& registry);
void RegisterRandom(Registry& registry);
void RegisterReductions(Registry& registry);
void RegisterResizes(Registry& registry);
void RegisterScatters(Registry& registry);
void RegisterShapes(Registry& registry);
void RegisterSlices(Registry& registry);
void RegisterSources(Registry& registry);

}  // namespace tf2onnx
