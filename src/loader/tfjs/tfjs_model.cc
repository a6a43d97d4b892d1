#include "loader/tfjs/tfjs_model.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "base/file_system.h"
#include "base/text.h"
#include "loader/tensorflow/proto_file.h"
#include "loader/tensorflow/saved_model.h"
#include "loader/tensorflow/tensorflow_model.h"
#include "loader/tfjs/graph_repairs.h"
#include "loader/tfjs/model_json.h"
#include "loader/tfjs/tfjs_importer.h"
#include "tf_ops/tensor_proto.h"
#include "tf_saved_model.pb.h"

namespace tf2onnx {
namespace {

// An empty object where the JSON has no such member.
const ModelJson& MemberOf(const ModelJson& json, const char* key) {
  static const ModelJson kNothing = ModelJson::object();
  const auto found = json.find(key);
  return found != json.end() && found->is_object() ? *found : kNothing;
}

std::string TensorOf(const std::string& key, const ModelJson& info) {
  return info.value("name", key);
}

std::string NodeOfTensor(const std::string& tensor) { return tensor.substr(0, tensor.find(':')); }

// TensorFlow.js prefers the older place.
ModelJson TakeSignature(ModelJson& json) {
  const bool is_older = !MemberOf(MemberOf(json, "userDefinedMetadata"), "signature").empty();
  return std::move((is_older ? json["userDefinedMetadata"] : json)["signature"]);
}

int64_t ResourceIdOf(const ModelJson& info) {
  const ModelJson& id = info["resourceId"];
  if (!id.is_number_integer()) FailInvalid("a resourceId is no whole number");
  return id.get<int64_t>();
}

// An input with a `resourceId` is fed the initializer's output that has the same.
std::map<std::string, std::string> CapturedTables(const ModelJson& json,
                                                  const ModelJson& signature) {
  std::map<int64_t, std::string> tensors;
  for (const auto& [key, info] :
       MemberOf(MemberOf(json, "initializerSignature"), "outputs").items()) {
    if (info.contains("resourceId")) tensors[ResourceIdOf(info)] = TensorOf(key, info);
  }
  std::map<std::string, std::string> captured;
  for (const auto& [key, info] : MemberOf(signature, "inputs").items()) {
    const auto tensor =
        info.contains("resourceId") ? tensors.find(ResourceIdOf(info)) : tensors.end();
    if (tensor != tensors.end()) captured[NodeOfTensor(TensorOf(key, info))] = tensor->second;
  }
  return captured;
}

std::vector<Signature::Entry> SignatureEntries(ModelJson& signature, const char* side) {
  std::vector<Signature::Entry> entries;
  if (MemberOf(signature, side).empty()) return entries;
  for (const auto& [key, info] : signature[side].items()) {
    if (info.contains("resourceId")) continue;
    const std::string tensor = TensorOf(key, info);
    tf::TensorInfo proto;
    ParseMessage(std::move(info), proto);
    const Shape shape = proto.has_tensor_shape() ? FromProto(proto.tensor_shape()) : std::nullopt;
    entries.push_back({key, tensor, {FromProto(proto.dtype()), shape}, key});
  }
  std::ranges::stable_sort(entries, NaturalLess, &Signature::Entry::key);
  return entries;
}

// The converter drops an input that nothing reads, and leaves it in the signature.
Signature SignatureFor(ModelJson json, const Graph& graph) {
  Signature signature = {kDefaultSignature, SignatureEntries(json, "inputs"),
                         SignatureEntries(json, "outputs")};
  absl::flat_hash_map<std::string_view, const Node*> nodes;
  for (const Node& node : graph.nodes()) nodes[node.name] = &node;
  std::erase_if(signature.inputs, [&](const Signature::Entry& input) {
    return !nodes.contains(NodeOfTensor(input.tensor));
  });
  // A signature made from a frozen graph may list only the outputs.
  const bool lists_inputs = !signature.inputs.empty();
  for (const Node& node : graph.nodes()) {
    if (lists_inputs || node.op != "Placeholder" || node.output_count() == 0 || !node.IsUsed())
      continue;
    const Value& input = *node.output();
    signature.inputs.push_back({input.name, input.name, input.type, input.name});
  }
  // Where an old graph states no shape, the converter writes that of a scalar.
  for (Signature::Entry& input : signature.inputs) {
    const Node& node = *nodes.at(NodeOfTensor(input.tensor));
    const bool is_scalar = input.type.shape && input.type.shape->empty();
    if (is_scalar && node.output_count() > 0 && !node.output()->has_rank())
      input.type.shape.reset();
  }
  return signature;
}

void ReadGraphModel(ModelJson& json, TensorFlowModel& model) {
  const auto graph_def = NewMessage<tf::GraphDef>();
  ParseMessage(std::move(json.at("modelTopology")), *graph_def);
  if (graph_def->node().empty()) FailInvalid("its graph has no nodes");
  ModelJson ports = TakeSignature(json);
  if (!MemberOf(json, "modelInitializer").empty()) {
    tf::GraphDef initializer;
    ParseMessage(std::move(json["modelInitializer"]), initializer);
    AddInitializer(initializer, CapturedTables(json, ports), *graph_def);
  }
  RepairGraph(*graph_def);
  auto importer =
      std::make_unique<TfjsImporter>(graph_def, ReadShards(json["weightsManifest"], model.files));
  model.graph = importer->ImportWithWeights();
  model.functions = std::move(importer);
  const Signature signature = SignatureFor(std::move(ports), *model.graph);
  if (!signature.outputs.empty()) model.signatures = {signature};
}

std::unique_ptr<SourceModel> LoadTfjs(const LoadRequest& request) {
  auto model = std::make_unique<TensorFlowModel>();
  model->format = ModelFormat::kTfjs;
  model->format_name = "TensorFlow.js";
  const std::string& path = model->path = ModelJsonPath(request.path);
  model->files = {path};
  model->folder = model->asset_folder = ParentPath(path);
  model->name = NameOfTfjsModel(path);
  ReadModelJson(path, [&](ModelJson& json) {
    // Any other layers model has gone to its own loader.
    if (IsLayersModel(json))
      FailInvalid("a layers model can't come through a pipe; give its file or its folder");
    ReadGraphModel(json, *model);
  });
  return model;
}

}  // namespace

constexpr Loader kTfjsLoader = {.recognizes = RecognizesModelJson, .load = LoadTfjs};

}  // namespace tf2onnx
