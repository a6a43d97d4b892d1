#include "handlers/registry.h"

namespace tf2onnx {

const Registry& Registry::BuiltIn() {
  static const Registry built_in = [] {
    Registry registry;
    RegisterActivations(registry);
    RegisterArithmetic(registry);
    RegisterBlockRearrangements(registry);
    RegisterConvolutions(registry);
    RegisterFakeQuantization(registry);
    RegisterGathers(registry);
    RegisterJoinsAndSplits(registry);
    RegisterLogic(registry);
    RegisterLookups(registry);
    RegisterMatrixProducts(registry);
    RegisterNormalizations(registry);
    RegisterPads(registry);
    RegisterPartitions(registry);
    RegisterPools(registry);
    RegisterRandom(registry);
    RegisterReductions(registry);
    RegisterResizes(registry);
    RegisterScatters(registry);
    RegisterShapes(registry);
    RegisterSlices(registry);
    RegisterSources(registry);
    return registry;
  }();
  return built_in;
}

const Handler* Registry::Find(std::string_view op) const {
  const auto found = handlers_.find(op);
  return found != handlers_.end() ? &found->second : nullptr;
}

void Registry::Insert(std::string_view op, Handler handler) {
  if (handlers_.contains(op)) FailInternal(op, " has two handlers");
  handlers_[op] = std::move(handler);
}

}  // namespace tf2onnx
