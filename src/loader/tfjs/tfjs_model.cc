#include "loader/tfjs/tfjs_model.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/file_system.h"
#include "base/json.h"
#include "base/text.h"
#include "base/text_encoding.h"
#include "loader/format.h"
#include "loader/model_file.h"
#include "loader/tensorflow/proto_file.h"
#include "loader/tensorflow/saved_model.h"
#include "loader/tensorflow/tensorflow_model.h"
#include "loader/tfjs/graph_repairs.h"
#include "loader/tfjs/tfjs_importer.h"
#include "tf_ops/tensor_proto.h"
#include "tf_saved_model.pb.h"

namespace tf2onnx {
namespace {

constexpr std::string_view kUsualName = "model.json";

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

constexpr size_t kJsonHeadSize = 4096;

bool StartsAsJsonObject(std::string_view bytes) {
  const std::string_view head = bytes.substr(0, kJsonHeadSize);
  return IsText(head) && absl::StripLeadingAsciiWhitespace(DecodeTextStart(head)).starts_with('{');
}

ModelJson ParseModelJson(const std::string& path) {
  const auto file = Gunzipped(OpenNamedFile(path));
  RefuseFailedDownload(*file);
  if (!StartsAsJsonObject(file->bytes())) {
    FailInvalid(path, " is no JSON object; give the model's model.json, or for a model of another ",
                "format, leave --tfjs out and give only its path");
  }
  ModelJson json = BlamingFile(*file, [&] { return ModelJson::parse(DecodeText(file->bytes())); });
  const ModelJson& topology = MemberOf(json, "modelTopology");
  if (topology.contains("model_config") || topology.contains("class_name")) {
    FailUnsupported(
        path,
        " is a TensorFlow.js layers model, which holds no graph; make a graph model of it with ",
        "'tensorflowjs_converter --input_format=tfjs_layers_model "
        "--output_format=tfjs_graph_model'");
  }
  if (!json.contains("modelTopology")) {
    FailInvalid(
        path,
        " is JSON, such as a server's reply, but no TensorFlow.js model; give the model.json that ",
        "has a \"modelTopology\", or a model of another format");
  }
  return json;
}

std::unique_ptr<SourceModel> LoadTfjs(const LoadRequest& request) {
  auto model = std::make_unique<TensorFlowModel>();
  model->format = ModelFormat::kTfjs;
  model->format_name = "TensorFlow.js";
  const std::string& path = model->path =
      IsFolder(request.path) ? JoinPath(request.path, kUsualName) : request.path;
  model->files = {path};
  model->folder = model->asset_folder = ParentPath(path);
  model->name = BaseName(path) == kUsualName ? BaseName(JoinPath(model->folder, "."))
                                             : WithoutExtension(BaseName(path));
  const auto fail = [&](ErrorKind kind, std::string_view why, bool has_way_out) {
    Fail(kind, "can't read ", path, ": ", why,
         has_way_out ? "" : "; copy or download the whole model again");
  };
  try {
    ModelJson json = ParseModelJson(path);
    try {
      ReadGraphModel(json, *model);
    } catch (const Error& error) {
      // A way out follows a semicolon.
      fail(error.kind(), error.what(), absl::StrContains(error.what(), "; "));
    }
  } catch (const ModelJson::exception& error) {
    fail(ErrorKind::kInvalidInput, ReasonOf(error), false);
  }
  return model;
}

bool RecognizesTfjs(const std::string& path) {
  if (IsFolder(path))
    return PathExists(JoinPath(path, kUsualName)) && !FindSavedModelFile(path) &&
           !PathExists(JoinPath(path, "checkpoint"));
  const std::string head = FirstBytes(path, kJsonHeadSize);
  if (head.starts_with("\x1f\x8b")) return path.ends_with(".json");
  return StartsAsJsonObject(head);
}

}  // namespace

constexpr Loader kTfjsLoader = {.recognizes = RecognizesTfjs, .load = LoadTfjs};

}  // namespace tf2onnx
