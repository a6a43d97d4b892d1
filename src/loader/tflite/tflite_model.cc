#include "loader/tflite/tflite_model.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "base/file_kind.h"
#include "base/file_system.h"
#include "base/limits.h"
#include "base/name_pool.h"
#include "loader/format.h"
#include "loader/model_file.h"
#include "loader/tflite/metadata.h"
#include "loader/tflite/subgraph_reader.h"
#include "loader/tflite/tensor_reader.h"

namespace tf2onnx {
namespace {

using TensorMaps = flatbuffers::Vector<flatbuffers::Offset<tflite::TensorMap>>;

std::vector<Signature::Entry> EntriesOf(const TensorMaps* maps, const tflite::SubGraph& subgraph) {
  std::vector<Signature::Entry> entries;
  absl::flat_hash_set<std::string> keys;
  for (const tflite::TensorMap* map : TablesOf(maps)) {
    const std::string key = TextOf(map->name());
    if (key.empty()) FailInvalid("a signature has a tensor without a key");
    if (!keys.insert(key).second) FailInvalid("a signature has the key ", key, " twice");
    entries.push_back(
        {key, "", DeclaredType(TableAt(subgraph.tensors(), map->tensor_index(), "tensor")), key});
  }
  return entries;
}

// Where the user's choice is wrong or missing, SignatureNamed() says so later.
const tflite::SignatureDef* SignatureToRead(const TfliteFile& file, const LoadRequest& request) {
  const auto signatures = TablesOf(file.model().signature_defs());
  for (const tflite::SignatureDef* signature : signatures) {
    if (flatbuffers::GetStringView(signature->signature_key()) ==
        request.signature.value_or(kDefaultSignature))
      return signature;
  }
  return signatures.empty() ? nullptr : signatures[0];
}

// Any number of signatures may share one list or key, so the file's size is no bound.
void RequireAffordableSignatures(const TfliteFile& file) {
  constexpr int64_t kPerEntry = sizeof(Signature::Entry) + kMaxRank * sizeof(Dim);
  int64_t bytes = 0;
  for (const tflite::SignatureDef* signature : TablesOf(file.model().signature_defs())) {
    bytes += int64_t{sizeof(Signature)} + CountOf<char>(signature->signature_key());
    for (const TensorMaps* maps : {signature->inputs(), signature->outputs()}) {
      for (const tflite::TensorMap* map : TablesOf(maps))
        bytes += kPerEntry + CountOf<char>(map->name());
    }
  }
  if (bytes > kMostRepeatedNumberBytes)
    FailUnsupported("its signatures take more than ", kMostRepeatedNumberBytes >> 20, " MiB");
}

// Without `entries`, the tensors' own names are the keys. An output that is listed twice gets
// a second key, so that the others keep their places.
void BindEntries(const Values& values, std::vector<Signature::Entry>& entries) {
  NamePool keys;
  for (size_t i = 0; i < values.size(); ++i) {
    Value& value = *values[i];
    // The state of a variable tensor has no name.
    if (value.name.empty()) value.name = absl::StrCat(value.producer()->name, "/", value.index());
    if (i == entries.size()) {
      const std::string key = keys.Take(value.name);
      entries.push_back({key, "", value.type, key});
    }
    entries[i].tensor = value.name;
  }
}

// Before opset 21, QuantizeLinear and DequantizeLinear know only 8 bits and whole channels.
int OpsetForQuantization(const TfliteFile& file) {
  for (const tflite::SubGraph* subgraph : TablesOf(file.model().subgraphs())) {
    for (const tflite::Tensor* tensor : TablesOf(subgraph->tensors())) {
      using enum tflite::TensorType;
      const tflite::QuantizationParameters* parameters = tensor->quantization();
      if (parameters == nullptr) continue;
      const bool has_blocks = parameters->details_type() != tflite::QuantizationDetails::NONE;
      const tflite::TensorType type = tensor->type();
      const bool has_other_width = type == INT2 || type == INT4 || type == UINT4 || type == INT16;
      if (has_blocks || (has_other_width && CountOf(parameters->scale()) > 0)) return 21;
    }
  }
  return 0;
}

constexpr const char* kProducer = "tf2onnx-cpp";

bool IsOurs(const TfliteFile& file) {
  return flatbuffers::GetStringView(file.model().description()) == kProducer;
}

void ReadModel(const TfliteFile& file, const LoadRequest& request, TfliteModel& model) {
  const tflite::SignatureDef* chosen = SignatureToRead(file, request);
  model.subgraph = chosen != nullptr ? chosen->subgraph_index() : 0;
  RequireAffordableSignatures(file);
  const SubgraphPorts ports = ReadMainSubgraph(file, request.dequantize, chosen, model);
  ReadMetadata(file, ports.inputs, ports.outputs, model);
  if (IsOurs(file)) model.notes[kFromExportKey] = kProducer;

  for (const tflite::SignatureDef* each : TablesOf(file.model().signature_defs())) {
    const tflite::SubGraph& own = file.Subgraph(each->subgraph_index());
    Signature& signature = model.signatures.emplace_back(
        flatbuffers::GetString(each->signature_key()), EntriesOf(each->inputs(), own),
        EntriesOf(each->outputs(), own));
    if (each != chosen) continue;
    BindEntries(ports.signature_inputs, signature.inputs);
    BindEntries(ports.signature_outputs, signature.outputs);
  }
  if (chosen == nullptr) {
    Signature& signature = model.signatures.emplace_back(Signature{.is_implicit = true});
    BindEntries(ports.inputs, signature.inputs);
    BindEntries(ports.outputs, signature.outputs);
  }
  if (!request.dequantize) model.opset_for_quantization = OpsetForQuantization(file);
}

std::unique_ptr<SourceModel> LoadTflite(const LoadRequest& request) {
  const TfliteFile file(OpenNamedFile(request.path), request.bundle_model);
  auto model = std::make_unique<TfliteModel>();
  model->format_name = "TFLite";
  model->path = request.path;
  model->files = {request.path};
  model->bundled_models = file.bundled_models();
  model->member = file.member();
  model->name =
      WithoutExtension(BaseName(file.bundled_models().size() > 1 ? file.member() : request.path));
  try {
    ReadModel(file, request, *model);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInvalidInput)
      FailInvalid(request.path, " is damaged: ", error.what(), "; copy or download it again");
    Fail(error.kind(), request.path, " can't be converted: ", error.what());
  }
  return model;
}

bool RecognizesTflite(const std::string& path) try {
  constexpr size_t kHeadSize = 4096;
  if (KindOfFile(path) != FileKind::kFile) return false;
  const std::string head = FirstBytes(path, kHeadSize);
  return LooksLikeTflite(head) ||
         (absl::StrContains(head, "PK\3\4") && IsTfliteBundle(MappedFile::Open(path)->bytes()));
} catch (const Error&) {
  return false;
}

}  // namespace

constexpr Loader kTfliteLoader = {.recognizes = RecognizesTflite, .load = LoadTflite};

bool IsExportedTflite(const std::string& path) try {
  if (KindOfFile(path) != FileKind::kFile) return false;
  const TfliteFile file(MappedFile::Open(path), "");
  return file.member().empty() && IsOurs(file);
} catch (const Error&) {
  return false;
}

}  // namespace tf2onnx
