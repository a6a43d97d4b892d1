#include "loader/tensorflow/saved_model.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/file_system.h"
#include "loader/format.h"
#include "loader/model_file.h"
#include "loader/tensorflow/meta_graph.h"
#include "loader/tensorflow/object_graph.h"
#include "loader/tensorflow/proto_file.h"
#include "loader/tensorflow/signature_defs.h"
#include "loader/tensorflow/traces.h"

namespace tf2onnx {
namespace {

template <typename Tags>
std::string TagSet(const Tags& tags) {
  return absl::StrJoin(std::set<std::string>(tags.begin(), tags.end()), ",");
}

std::string InitOpOf(const tf::MetaGraphDef& meta_graph) {
  const auto signature = meta_graph.signature_def().find("__saved_model_init_op");
  if (signature != meta_graph.signature_def().end() && !signature->second.outputs().empty()) {
    return signature->second.outputs(0).value().name();
  }
  for (const char* name : {"saved_model_main_op", "legacy_init_op"}) {
    const auto collection = meta_graph.collection_def().find(name);
    if (collection != meta_graph.collection_def().end() &&
        !collection->second.node_list().value().empty()) {
      return collection->second.node_list().value(0);
    }
  }
  return "";
}

std::map<std::string, std::string> AssetsOf(const tf::MetaGraphDef& meta_graph) {
  std::map<std::string, std::string> assets;
  for (const auto& asset : meta_graph.asset_file_def())
    assets[asset.tensor_info().name()] = asset.filename();
  const auto collection = meta_graph.collection_def().find("saved_model_assets");
  if (collection == meta_graph.collection_def().end()) return assets;
  for (const auto& packed : collection->second.any_list().value()) {
    if (tf::AssetFileDef asset; asset.ParseFromString(packed.value()))
      assets[asset.tensor_info().name()] = asset.filename();
  }
  return assets;
}

int ChooseMetaGraph(const std::vector<std::string>& tag_sets, const LoadRequest& request) {
  if (!request.tags && tag_sets.size() == 1) return 0;
  const std::vector<std::string> tags =
      absl::StrSplit(request.tags.value_or("serve"), absl::ByAnyChar(", "), absl::SkipEmpty());
  const auto found = std::ranges::find(tag_sets, TagSet(tags));
  if (found != tag_sets.end()) return static_cast<int>(found - tag_sets.begin());
  FailUsage(request.path, " has no graph tagged '", TagSet(tags), "'; choose one with --tag: '",
            absl::StrJoin(tag_sets, "', '"), "'");
}

void AdoptTraces(const LoadRequest& request, tf::MetaGraphDef& meta_graph, TensorFlowModel& model) {
  const std::vector<Trace> traces = TracesOf(meta_graph.object_graph_def());
  for (const Trace& trace : traces) model.saved_functions.push_back(trace.Name());
  if (request.concrete_function) {
    AddCallOfTrace(ChooseTrace(traces, *request.concrete_function), meta_graph);
    model.calls_trace = true;
    return;
  }
  if (HasSignature(meta_graph)) return;
  model.trace_list = ListTraces(traces);
  const Trace* for_inference = TraceForInference(traces, "__call__");
  if (for_inference == nullptr) return;
  try {
    AddCallOfTrace(*for_inference, meta_graph);
    model.calls_trace = true;
  } catch (const Error& error) {
    // The model can still be inspected, and another of its functions be chosen.
    if (error.kind() != ErrorKind::kUnsupported) throw;
  }
}

}  // namespace

std::optional<std::string> FindSavedModelFile(const std::string& folder) {
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    if (IsPresent(JoinPath(folder, name))) return JoinPath(folder, name);
  }
  if (PathExists(JoinPath(folder, "saved_model.cpb"))) {
    FailUnsupported(folder,
                    " is a SavedModel in chunks (saved_model.cpb), which is not supported; ",
                    "export it with its weights as variables, so that the graph is below 2 GB");
  }
  return std::nullopt;
}

TensorFlowModel LoadSavedModel(const std::shared_ptr<const MappedFile>& file,
                               const LoadRequest& request) {
  DetectFormat(*file);  // Explains a file that is something else.
  auto saved = NewMessage<tf::SavedModel>();
  ParseProtoFile(file, "SavedModel", *saved);
  if (saved->meta_graphs().empty())
    FailInvalid(
        file->path(),
        " is not a SavedModel, or is cut short: it has no graph; copy or download it again");

  TensorFlowModel model;
  model.format = ModelFormat::kSavedModel;
  model.path = request.path;
  const std::string folder = ParentPath(file->path());
  model.name = BaseName(folder.empty() ? "." : folder);
  for (const auto& each : saved->meta_graphs()) {
    model.tag_sets.push_back(TagSet(each.meta_info_def().tags()));
  }
  const int chosen = ChooseMetaGraph(model.tag_sets, request);
  std::swap(model.tag_sets[0], model.tag_sets[chosen]);
  tf::MetaGraphDef& meta_graph = *saved->mutable_meta_graphs(chosen);

  model.init_op = absl::StripSuffix(InitOpOf(meta_graph), ":0");
  model.folder = folder;
  model.asset_folder = JoinPath(folder, "assets");
  model.assets = AssetsOf(meta_graph);
  BlamingFile(*file, [&] { AdoptTraces(request, meta_graph, model); });
  AttachCheckpoint(JoinPath(folder, "variables/variables"), model);
  try {
    if (model.checkpoint) model.object_keys = KeysByObjectGraph(meta_graph, *model.checkpoint);
  } catch (const Error& error) {
    model.checkpoint.reset();
    model.checkpoint_problem = error;
  }
  ImportMetaGraph({saved, &meta_graph}, file, model);
  return model;
}

}  // namespace tf2onnx
