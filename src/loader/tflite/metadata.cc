#include "loader/tflite/metadata.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "base/json.h"
#include "base/limits.h"
#include "base/text_encoding.h"
#include "loader/zip_reader.h"
#include "tflite_metadata_generated.h"

namespace tf2onnx {
namespace {

namespace meta = tflite::metadata;

Json FloatList(const flatbuffers::Vector<float>* numbers) {
  return numbers != nullptr ? Json(std::vector<float>(numbers->begin(), numbers->end()))
                            : Json::array();
}

class MetadataReader {
 public:
  MetadataReader(const TfliteFile& file, TfliteModel& model)
      : archive_(file.bytes()), model_(model) {
    for (const ZipReader::Member& member : archive_.members())
      model.appended_files.push_back(member.name);
  }

  void Read(std::string_view buffer, const Values& inputs, const Values& outputs) {
    // The copy is aligned.
    const std::vector<uint8_t> bytes(buffer.begin(), buffer.end());
    flatbuffers::Verifier verifier(bytes.data(), bytes.size());
    if (!meta::VerifyModelMetadataBuffer(verifier)) FailInvalid("it is damaged");
    const meta::ModelMetadata& root = *meta::GetModelMetadata(bytes.data());
    for (const auto& [key, text] : {std::pair("model_name", root.name()),
                                    {"model_description", root.description()},
                                    {"model_version", root.version()},
                                    {"model_author", root.author()},
                                    {"model_license", root.license()}}) {
      if (CountOf<char>(text) > 0) model_.notes[key] = TextOf(text);
    }
    if (model_.subgraph >= CountOf(root.subgraph_metadata())) return;
    const meta::SubGraphMetadata& subgraph = *root.subgraph_metadata()->Get(model_.subgraph);
    for (const auto& [values, list] : {std::pair(&inputs, subgraph.input_tensor_metadata()),
                                       {&outputs, subgraph.output_tensor_metadata()}}) {
      for (int64_t i = 0; i < std::min(std::ssize(*values), CountOf(list)); ++i)
        ReadTensor(*list->Get(i), model_.tensor_notes[(*values)[i]]);
    }
  }

 private:
  void ReadTensor(const meta::TensorMetadata& tensor, Notes& notes) {
    for (const meta::ProcessUnit* unit : TablesOf(tensor.process_units())) {
      if (const auto* options = unit->options_as_NormalizationOptions())
        notes["normalization"] = Kept(DumpInOneLine(
            {{"mean", FloatList(options->mean())}, {"std", FloatList(options->std())}}));
    }
    // Further files hold the same labels in other languages.
    for (const meta::AssociatedFile* file : TablesOf(tensor.associated_files())) {
      const bool has_labels = file->type() == meta::FileType::AXIS_LABELS ||
                              file->type() == meta::FileType::VALUE_LABELS;
      if (has_labels && !notes.contains("labels"))
        notes["labels"] = Kept(LabelsIn(flatbuffers::GetString(file->name())));
    }
  }

  std::string LabelsIn(const std::string& name) const {
    const auto member = std::ranges::find(archive_.members(), name, &ZipReader::Member::name);
    if (member == archive_.members().end())
      FailInvalid("the labels' file ", name, " is not appended to the model");
    const std::string text = DecodeText(archive_.Unpack(*member));
    if (std::ranges::count(text, '\n') > kLongestIndexList)
      FailUnsupported(name, " has more than ", kLongestIndexList, " lines");
    Json labels = Json::array();
    for (const std::string_view line : absl::StrSplit(absl::StripSuffix(text, "\n"), '\n'))
      labels.push_back(absl::StripSuffix(line, "\r"));
    return DumpInOneLine(labels);
  }

  // Many tensors may name one file.
  std::string Kept(std::string note) {
    kept_bytes_ += std::ssize(note);
    if (kept_bytes_ > kMostUnpackedBytes)
      FailUnsupported("it takes more than ", kMostUnpackedBytes >> 20, " MiB");
    return note;
  }

  ZipReader archive_;
  TfliteModel& model_;
  int64_t kept_bytes_ = 0;
};

}  // namespace

void ReadMetadata(const TfliteFile& file, const Values& inputs, const Values& outputs,
                  TfliteModel& model) try {
  MetadataReader reader(file, model);
  for (const tflite::Metadata* entry : TablesOf(file.model().metadata())) {
    if (flatbuffers::GetStringView(entry->name()) == "TFLITE_METADATA")
      return reader.Read(file.Buffer(entry->buffer()), inputs, outputs);
  }
} catch (const Error& error) {
  model.warnings.push_back(
      absl::StrCat("some metadata of ", model.path, " is left out: ", error.what()));
}

}  // namespace tf2onnx
