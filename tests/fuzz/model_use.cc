#include "fuzz/model_use.h"

#include <set>

#include "fuzz/harness.h"
#include "loader/tensorflow/tensor_slices.h"

namespace tf2onnx {
namespace {

void UseGraph(const Graph& graph, FunctionLibrary& library, std::set<std::string>& imported) {
  const auto call = [&](const FunctionRef& function) {
    if (!library.Has(function.name) || !imported.insert(function.name).second) return;
    Accepts([&] { UseGraph(*library.Instantiate(function, "call/"), library, imported); });
  };
  for (const Node& node : graph.nodes()) {
    call({node.op, std::make_shared<Attributes>(node.attributes)});
    for (const auto& [name, attribute] : node.attributes) {
      if (const auto* tensor = std::get_if<Tensor>(&attribute)) ReadElements(*tensor);
      if (const auto* function = std::get_if<FunctionRef>(&attribute)) call(*function);
      if (const auto* functions = std::get_if<std::vector<FunctionRef>>(&attribute)) {
        for (const FunctionRef& function : *functions) call(function);
      }
    }
  }
}

}  // namespace

void ReadElements(const Tensor& tensor) {
  constexpr int64_t kMostBytes = 1 << 20;
  if (tensor.dtype() == DType::kString) {
    Require(std::ssize(tensor.strings()) == tensor.size(), "a tensor has all its strings");
  } else if (tensor.byte_size() <= kMostBytes) {
    const std::string copy(tensor.Read().view());
    Require(std::ssize(copy) == tensor.byte_size(), "a tensor has all its bytes");
  }
}

void ReadStoredTensor(Checkpoint& checkpoint, const StoredAs& stored) {
  Accepts([&] {
    const std::optional<Type> type = checkpoint.TypeOf(stored.key);
    if (!type) return;
    const Tensor tensor = checkpoint.Read(stored.key);
    Require(ToString(tensor.type()) == ToString(*type), "a stored tensor has its listed type");
    ReadElements(tensor);
    ReadElements(TakeSlice(tensor, stored.slice));
  });
}

void UseEverything(TensorFlowModel& model) {
  std::set<std::string> imported;
  UseGraph(*model.graph, *model.functions, imported);
  if (!model.checkpoint) return;
  for (const VariableKeys* keys : {&model.object_keys, &model.partition_keys}) {
    for (const auto& [variable, stored] : *keys) ReadStoredTensor(*model.checkpoint, stored);
  }
}

}  // namespace tf2onnx
