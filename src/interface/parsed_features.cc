#include "interface/parsed_features.h"

#include <algorithm>

#include "base/limits.h"
#include "ir/match.h"
#include "tf_ops/variables.h"

namespace tf2onnx {
namespace {

using Keys = std::vector<std::string>;

// The features of an Example or of a SequenceExample's context, or else its feature lists.
struct FeatureGroup {
  Keys sparse;
  Keys dense;
  Keys ragged;
  bool has_steps = false;
};

// Goes through the inputs and the outputs in the order of the op's signature.
class ParserReader {
 public:
  explicit ParserReader(const Node& node)
      : node_(node), is_sequence_(node.op.find("Sequence") != std::string::npos) {}

  std::vector<ParsedFeature> Read() {
    FeatureGroup plain;
    FeatureGroup lists = {.has_steps = true};
    ReadKeys(plain, lists);
    AddGroup(plain, is_sequence_ ? "context_dense_shapes" : "dense_shapes");
    if (is_sequence_) AddGroup(lists, "feature_list_dense_shapes");
    if (next_output_ != node_.output_count()) FailInvalid("its keys don't fit its outputs");
    return std::move(features_);
  }

 private:
  // Stops in front of the defaults.
  void ReadKeys(FeatureGroup& plain, FeatureGroup& lists) {
    const Attributes& attributes = node_.attributes;
    const auto listed = [&](const char* name) { return attributes.Get<Keys>(name); };
    const auto counted = [&](const char* name) { return NextKeys(attributes.Get<int64_t>(name)); };
    if (node_.op == "ParseExample") {
      plain = {counted("Nsparse"), counted("Ndense")};
    } else if (node_.op == "ParseExampleV2") {
      plain = {NextKeys(1), NextKeys(1), NextKeys(1)};
    } else if (node_.op == "ParseSingleExample") {
      plain = {listed("sparse_keys"), listed("dense_keys")};
      next_input_ = 1;
    } else if (node_.op == "ParseSequenceExample") {
      plain = {listed("context_sparse_keys"), listed("context_dense_keys")};
      lists = {listed("feature_list_sparse_keys"), listed("feature_list_dense_keys"), {}, true};
    } else if (node_.op == "ParseSequenceExampleV2") {
      plain = {NextKeys(1), NextKeys(1), NextKeys(1)};
      lists = {NextKeys(1), NextKeys(1), NextKeys(1), true};
      ++next_input_;  // Which lists may be missing.
    } else {
      plain = {counted("Ncontext_sparse"), counted("Ncontext_dense")};
      lists = {counted("Nfeature_list_sparse"), counted("Nfeature_list_dense"), {}, true};
    }
  }

  const Value* NextInput() {
    if (next_input_ >= std::ssize(node_.inputs())) FailInvalid("its keys don't fit its inputs");
    return node_.input(next_input_++);
  }

  const Tensor* NextConstant() {
    return Above(NextInput(), {"Identity", "Reshape", "Enter", "Switch"})->constant();
  }

  Keys NextKeys(int64_t input_count) {
    Keys keys;
    for (int64_t i = 0; i < input_count; ++i) {
      const Tensor* tensor = NextConstant();
      if (tensor == nullptr) FailUnsupported("the keys of its features must be constant");
      if (tensor->dtype() != DType::kString) FailInvalid("its keys are no strings");
      if (tensor->size() > node_.output_count()) FailInvalid("its keys don't fit its outputs");
      keys.insert(keys.end(), tensor->strings().begin(), tensor->strings().end());
    }
    return keys;
  }

  // The outputs come part by part: the first tensor of each feature, then the second of each.
  void AddFeatures(const Keys& keys, ParsedFeature::Form form, bool has_steps, int64_t parts) {
    const int64_t count = std::ssize(keys);
    if (next_output_ + parts * count > node_.output_count())
      FailInvalid("its keys don't fit its outputs");
    for (int64_t i = 0; i < count; ++i) {
      ParsedFeature& feature = features_.emplace_back(keys[i], form, has_steps);
      for (int64_t part = 0; part < parts; ++part)
        feature.tensors.push_back(node_.output(next_output_ + part * count + i));
      feature.dtype = feature.tensors[form == ParsedFeature::Form::kSparse ? 1 : 0]->dtype();
      if (feature.dtype != DType::kFloat32 && feature.dtype != DType::kInt64 &&
          feature.dtype != DType::kString) {
        FailInvalid("a feature can't be of type ", NameOf(feature.dtype));
      }
    }
    next_output_ += parts * count;
  }

  void AddGroup(const FeatureGroup& group, const char* shapes_attribute) {
    using enum ParsedFeature::Form;
    AddFeatures(group.sparse, kSparse, group.has_steps, 3);
    const size_t first_dense = features_.size();
    const bool counts_steps = group.has_steps && node_.op != "ParseSingleSequenceExample";
    AddFeatures(group.dense, group.has_steps ? kPadded : kFixed, group.has_steps,
                counts_steps ? 2 : 1);
    const auto& shapes = node_.attributes.Get<std::vector<Shape>>(shapes_attribute);
    if (shapes.size() != group.dense.size()) FailInvalid("its keys don't fit its shapes");
    for (size_t i = 0; i < shapes.size(); ++i) {
      ParsedFeature& feature = features_[first_dense + i];
      SetShape(feature, shapes[i]);
      feature.is_required = group.has_steps;
      if (!group.has_steps) SetDefault(feature, NextConstant());
    }
    AddFeatures(group.ragged, kRagged, group.has_steps, group.has_steps ? 3 : 2);
  }

  void SetShape(ParsedFeature& feature, Shape shape) const {
    if (!is_sequence_ && shape && !shape->empty() && !shape->front().is_static()) {
      feature.form = ParsedFeature::Form::kPadded;
      shape->erase(shape->begin());
    }
    const std::optional<Ints> sizes = StaticSizes(shape);
    if (!sizes || ElementCount(*sizes) > kLargestSize)
      FailInvalid("the feature ", feature.key, " can't have the shape ", ToString(shape));
    feature.shape = *sizes;
  }

  // For a padded feature, the default is only the padding.
  static void SetDefault(ParsedFeature& feature, const Tensor* given) {
    if (feature.form == ParsedFeature::Form::kPadded || given == nullptr) return;
    feature.is_required = given->size() == 0;
    if (feature.is_required) return;
    if (given->size() != ElementCount(feature.shape) || given->dtype() != feature.dtype)
      FailInvalid("the default of the feature ", feature.key, " does not fit its type");
    feature.default_value = given->Reshaped(feature.shape);
  }

  const Node& node_;
  bool is_sequence_;
  // Most of the ops take names for their error messages second.
  int64_t next_input_ = 2;
  int64_t next_output_ = 0;
  std::vector<ParsedFeature> features_;
};

}  // namespace

std::string ParsedFeature::DescribeTensor(size_t position) const {
  if (is_dense() && position == 0) return key;
  std::vector<const char*> parts = {"values", "numbers of steps"};
  if (form == Form::kSparse) parts = {"indices", "values", "dense shape"};
  if (form == Form::kRagged) parts = {"values", "row splits", "inner splits"};
  return absl::StrCat("the ", parts.at(position), " of ", key);
}

bool ParsesExamples(const Node& node) {
  return node.dialect == Dialect::kTensorFlow && !node.inputs().empty() &&
         IsOneOf(node.op,
                 {"ParseExample", "ParseExampleV2", "ParseSingleExample", "ParseSequenceExample",
                  "ParseSequenceExampleV2", "ParseSingleSequenceExample"});
}

std::optional<int64_t> RankOfExamples(const Node& parser) {
  if (parser.op.ends_with("V2")) return std::nullopt;
  return parser.op.starts_with("ParseSingle") ? 0 : 1;
}

std::vector<ParsedFeature> FeaturesOf(const Node& parser) try {
  if (parser.defect) Fail(parser.defect->kind(), parser.defect->what());
  return ParserReader(parser).Read();
} catch (const Error& error) {
  Fail(error.kind(), "the features of the ", parser.op, " ", parser.name,
       " can't be read: ", error.what());
}

}  // namespace tf2onnx
