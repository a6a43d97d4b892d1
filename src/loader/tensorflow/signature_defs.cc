#include "loader/tensorflow/signature_defs.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/error.h"
#include "base/text.h"
#include "tf_ops/expansion_budget.h"
#include "tf_ops/tensor_proto.h"

namespace tf2onnx {
namespace {

using Entry = Signature::Entry;
using EntryProtos = google::protobuf::RepeatedPtrField<tf::SignatureDef::Entry>;

bool NamesAnOp(std::string_view signature) { return signature.starts_with("__saved_model_"); }

std::string_view NodeOf(std::string_view tensor) { return tensor.substr(0, tensor.find(':')); }

Type TypeOf(const tf::TensorInfo& info) {
  return {FromProto(info.dtype()),
          info.has_tensor_shape() ? FromProto(info.tensor_shape()) : std::nullopt};
}

std::string NameOfPart(const tf::TensorInfo::CompositeTensor& whole, int index) {
  const std::string& kind = whole.type_spec().type_spec_class_name();
  if (kind != "RaggedTensorSpec") return absl::StrCat(index);
  // The splits of the outermost ragged axis come first.
  if (index < 2) return index == 0 ? "values" : "row_splits";
  return absl::StrCat("row_splits_", index - 1);
}

std::vector<Entry> PartsOf(const std::string& key, const tf::TensorInfo& info) {
  const Type type = TypeOf(info);
  std::vector<Entry> parts;
  const auto add = [&](std::string_view part, const std::string& tensor, const Type& its_type) {
    parts.push_back({absl::StrCat(key, "_", part), tensor, its_type, key});
  };
  if (info.has_coo_sparse()) {
    const tf::TensorInfo::CooSparse& sparse = info.coo_sparse();
    const Dim rank = type.shape ? Dim(std::ssize(*type.shape)) : Dim();
    add("indices", sparse.indices_tensor_name(), {DType::kInt64, Dims{Dim(), rank}});
    add("values", sparse.values_tensor_name(), {type.dtype, Dims(1)});
    add("dense_shape", sparse.dense_shape_tensor_name(), {DType::kInt64, Dims{rank}});
  }
  const tf::TensorInfo::CompositeTensor& composite = info.composite_tensor();
  for (int i = 0; i < composite.components_size(); ++i) {
    add(NameOfPart(composite, i), composite.components(i).name(), TypeOf(composite.components(i)));
  }
  if (parts.empty()) parts.push_back({key, info.name(), type, key});
  return parts;
}

std::vector<Entry> SortedEntries(const EntryProtos& protos) {
  std::vector<Entry> entries;
  absl::flat_hash_map<std::string, int> repeats_by_key;
  for (const auto& proto : protos) {
    std::ranges::move(PartsOf(proto.key(), proto.value()), std::back_inserter(entries));
    repeats_by_key.emplace(proto.key(), 0);
  }
  std::ranges::stable_sort(entries, NaturalLess, &Entry::whole_key);
  for (Entry& entry : entries) {
    if (entry.key == entry.whole_key) continue;
    const std::string wanted = entry.key;
    while (!repeats_by_key.emplace(entry.key, 0).second) {
      entry.key = absl::StrCat(wanted, "_", ++repeats_by_key[wanted]);
    }
  }
  return entries;
}

class SignatureReader {
 public:
  SignatureReader(const tf::GraphDef& graph, const std::shared_ptr<const MappedFile>& file)
      : file_(file) {
    for (const tf::NodeDef& node : graph.node()) nodes_.emplace(node.name(), &node);
    for (const tf::FunctionDef& function : graph.library().function())
      functions_.emplace(function.signature().name(), &function);
  }

  Signature Read(const std::string& name, const tf::SignatureDef& proto) {
    Signature signature = {name, SortedEntries(proto.inputs()), SortedEntries(proto.outputs())};
    // The dense_shape of a sparse placeholder with a fixed shape is a constant, not an input.
    std::erase_if(signature.inputs, [&](const Entry& entry) {
      const tf::NodeDef* node = ProducerOf(entry);
      return entry.key != entry.whole_key && node != nullptr && node->op() == "Const";
    });
    for (Entry& entry : signature.inputs) {
      const auto given = proto.defaults().find(entry.key);
      if (given != proto.defaults().end()) entry.default_value = DefaultFrom(given->second);
    }
    AddFunctionNames(signature);
    return signature;
  }

 private:
  const tf::NodeDef* ProducerOf(const Entry& entry) const {
    const auto found = nodes_.find(NodeOf(entry.tensor));
    return found != nodes_.end() ? found->second : nullptr;
  }

  // An input whose default can't be read is a required one.
  std::optional<Tensor> DefaultFrom(const tf::TensorProto& proto) try {
    budget_.SpendOn(proto);
    return FromProto(proto, file_);
  } catch (const Error&) {
    return std::nullopt;
  }

  const tf::FunctionDef* CalleeOf(const tf::NodeDef* node) const {
    if (node == nullptr || !node->op().ends_with("PartitionedCall")) return nullptr;
    const auto attr = std::ranges::find(node->attr(), "f", &tf::AttrEntry::key);
    if (attr == node->attr().end()) return nullptr;
    const auto found = functions_.find(attr->value().func().name());
    return found != functions_.end() ? found->second : nullptr;
  }

  // In TensorFlow 2, one call takes all of a signature's inputs and gives all of its outputs.
  void AddFunctionNames(Signature& signature) {
    const tf::NodeDef* call =
        signature.outputs.empty() ? nullptr : ProducerOf(signature.outputs[0]);
    const tf::FunctionDef* function = CalleeOf(call);
    if (function == nullptr) return;
    signature.call = call->name();
    const tf::OpDef& declared = function->signature();

    // The function's argument names are lower-cased, so the key's own spelling is accepted too.
    absl::flat_hash_map<std::string_view, std::string_view> arguments;
    for (int i = 0; i < std::min(call->input_size(), declared.input_arg_size()); ++i) {
      arguments.emplace(NodeOf(call->input(i)), declared.input_arg(i).name());
    }
    for (Entry& entry : signature.inputs) {
      const auto argument = arguments.find(NodeOf(entry.tensor));
      if (argument == arguments.end()) continue;
      entry.function_names = {absl::StrCat(argument->second, ":0"), entry.key + ":0"};
    }

    // Each is written as "Identity_1:output:0".
    absl::flat_hash_map<std::string_view, std::string_view> results;
    for (const auto& result : function->ret()) results.emplace(result.key(), result.value());
    for (Entry& entry : signature.outputs) {
      int index = 0;
      if (!absl::SimpleAtoi(absl::StripPrefix(entry.tensor, signature.call + ":"), &index) ||
          index < 0 || index >= declared.output_arg_size()) {
        continue;
      }
      const std::vector<std::string_view> parts =
          absl::StrSplit(results[declared.output_arg(index).name()], ':');
      if (parts.size() == 3) entry.function_names = {absl::StrCat(parts[0], ":", parts[2])};
    }
  }

  const std::shared_ptr<const MappedFile>& file_;
  ExpansionBudget budget_;
  absl::flat_hash_map<std::string_view, const tf::NodeDef*> nodes_;
  absl::flat_hash_map<std::string_view, const tf::FunctionDef*> functions_;
};

}  // namespace

std::vector<Signature> SignaturesOf(const tf::MetaGraphDef& meta_graph,
                                    const std::shared_ptr<const MappedFile>& file) {
  std::vector<Signature> signatures;
  if (!HasSignature(meta_graph)) return signatures;
  SignatureReader reader(meta_graph.graph_def(), file);
  for (const auto& [name, proto] : meta_graph.signature_def()) {
    if (!NamesAnOp(name)) signatures.push_back(reader.Read(name, proto));
  }
  std::ranges::sort(signatures, NaturalLess, &Signature::name);
  return signatures;
}

bool HasSignature(const tf::MetaGraphDef& meta_graph) {
  return std::ranges::any_of(meta_graph.signature_def(),
                             [](const auto& signature) { return !NamesAnOp(signature.first); });
}

}  // namespace tf2onnx
