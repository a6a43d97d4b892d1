#include "loader/keras/adapted_state.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/text_encoding.h"
#include "ir/match.h"

namespace tf2onnx {
namespace {

bool HasVocabulary(std::string_view layer_class) {
  return IsOneOf(layer_class, {"IntegerLookup", "StringLookup", "TextVectorization"});
}

// A token may be of Python's type bytes.
KerasJson PlainToken(const KerasJson& json) {
  return json.is_object() ? MemberOrNull(MemberOrNull(json, "config"), "value") : json;
}

// A vocabulary's first entries are no tokens: one for the mask, and some for what is unknown.
struct SpecialEntries {
  SpecialEntries(std::string_view layer_class, const KerasJson& config) {
    const bool is_text = layer_class == "TextVectorization";
    mask = is_text ? "" : MemberOrNull(config, "mask_token");
    unknown = is_text ? "[UNK]" : MemberOrNull(config, "oov_token");
    const KerasJson& mode = MemberOrNull(config, "output_mode");
    masks = !mask.is_null() && (mode.is_null() || mode == "int") ? 1 : 0;
    const KerasJson& unknowns = MemberOrNull(config, "num_oov_indices");
    if (!unknowns.is_null() &&
        (!unknowns.is_number_integer() || unknowns < 0 || unknowns > kLongestIndexList)) {
      FailUnsupported("its num_oov_indices must be between 0 and ", kLongestIndexList);
    }
    count = masks + (unknowns.is_null() ? 1 : unknowns.get<int64_t>());
  }

  bool AreFirstIn(const KerasJson& entries) const {
    if (std::ssize(entries) < count) return false;
    for (int64_t i = 0; i < count; ++i) {
      if (PlainToken(entries[i]) != (i < masks ? mask : unknown)) return false;
    }
    return true;
  }

  KerasJson mask;
  KerasJson unknown;
  int64_t masks;
  int64_t count;
};

Tensor TokensInConfig(const KerasJson& entries, int64_t skipped, bool are_integers) {
  Ints numbers;
  std::vector<std::string> texts;
  for (int64_t i = skipped; i < std::ssize(entries); ++i) {
    const KerasJson token = PlainToken(entries[i]);
    if (are_integers ? !token.is_number_integer() : !token.is_string())
      FailInvalid("its vocabulary must hold only ", are_integers ? "whole numbers" : "strings");
    if (are_integers) {
      numbers.push_back(token.get<int64_t>());
    } else {
      // Keras passes the list through a NumPy array, which drops zeros at the end.
      std::string& text = texts.emplace_back(token.get<std::string>());
      text.erase(text.find_last_not_of('\0') + 1);
    }
  }
  const Ints shape = {std::ssize(entries) - skipped};
  return are_integers ? Tensor::FromInts(DType::kInt64, shape, numbers)
                      : Tensor::FromStrings(shape, std::move(texts));
}

void RequireUtf8Tokens(std::string_view text, const KerasJson& encoding) {
  if (std::ranges::all_of(text, absl::ascii_isascii)) return;
  const std::string name = encoding.is_string() ? encoding.get<std::string>() : "utf-8";
  if (!IsOneOf(absl::AsciiStrToLower(name), {"utf-8", "utf8", "utf_8"}))
    FailUnsupported("its tokens are in '", name, "', but ONNX has only UTF-8 strings");
  while (!text.empty()) {
    if (!TakeCharacter(text))
      FailUnsupported("its vocabulary.txt is not UTF-8; save the model with PYTHONUTF8=1");
  }
}

Tensor TokensInAsset(std::string_view text, int64_t skipped, bool are_integers) {
  // A token may hold a carriage return. Only on Windows does one end every line.
  const bool is_from_windows =
      text.find("\r\n") != std::string_view::npos &&
      std::ranges::adjacent_find(
          text, [](char before, char c) { return c == '\n' && before != '\r'; }) == text.end() &&
      text[0] != '\n';
  std::vector<std::string> lines = absl::StrSplit(text, is_from_windows ? "\r\n" : "\n");
  if (std::ssize(lines) < skipped) FailInvalid("its vocabulary.txt is too short");
  lines.erase(lines.begin(), lines.begin() + skipped);
  const Ints shape = {std::ssize(lines)};
  if (!are_integers) return Tensor::FromStrings(shape, std::move(lines));
  Ints numbers(lines.size());
  for (size_t i = 0; i < lines.size(); ++i) {
    if (!absl::SimpleAtoi(lines[i], &numbers[i]))
      FailInvalid("its vocabulary.txt must hold only whole numbers");
  }
  return Tensor::FromInts(DType::kInt64, shape, numbers);
}

// Entries that the list leaves out in front get the average weight.
Tensor IdfWeightsInConfig(const KerasJson& given, int64_t left_out) {
  if (!given.is_array() || given.empty() || !std::ranges::all_of(given, &KerasJson::is_number))
    FailInvalid("its idf_weights must be a list of numbers");
  std::vector<double> weights = given.get<std::vector<double>>();
  double sum = 0;
  for (const double weight : weights) sum += weight;
  weights.insert(weights.begin(), left_out, sum / static_cast<double>(given.size()));
  return Tensor::FromDoubles(DType::kFloat32, {std::ssize(weights)}, weights);
}

KerasJson TakeSetting(KerasJson& config, const char* key) {
  if (!config.contains(key)) return nullptr;
  KerasJson value = std::move(config[key]);
  config.erase(key);
  return value;
}

}  // namespace

void UpgradePreprocessingLayer(std::string& layer_class, KerasJson& config,
                               const Shape& built_shape) {
  // A FeatureSpace has its own copies of these.
  if (layer_class == "TFDConcat") layer_class = "Concatenate";
  if (layer_class == "TFDIdentity") layer_class = "Identity";
  // The moments broadcast from the last axis, and adapt() may have seen fewer axes than the model
  // has.
  if (layer_class != "Normalization" || !built_shape || !config.contains("axis")) return;
  for (KerasJson& axis : config["axis"]) {
    if (axis.is_number_integer() && axis >= 0 && axis < built_shape->size())
      axis = axis.get<int64_t>() - std::ssize(*built_shape);
  }
}

std::vector<std::string> PreprocessingWeightRoles(std::string_view layer_class,
                                                  const KerasJson& config,
                                                  const KerasVersion& version, int64_t stored) {
  // Keras 3 leaves out of a legacy file what is no variable of its own kind.
  const bool has_state = stored < 0 ? !version.IsAtLeast(3) : stored > 0;
  const auto lacks = [&](const char* key) { return MemberOrNull(config, key).is_null(); };
  if (layer_class == "Normalization" && (lacks("mean") || stored > 0))
    return {"mean", "variance", "count"};
  if (layer_class == "Discretization" && lacks("bin_boundaries") && has_state) return {"summary"};
  if (layer_class == "STFTSpectrogram") {
    const KerasJson& mode = MemberOrNull(config, "mode");
    if (mode == "real" || mode == "imag") return {mode.get<std::string>() + "_kernel"};
    return {"real_kernel", "imag_kernel"};
  }
  const KerasJson& mode = MemberOrNull(config, "output_mode");
  if (HasVocabulary(layer_class) && (mode == "tf_idf" || mode == "tf-idf") && has_state)
    return {"idf_weights"};
  return {};
}

std::vector<StoredWeight> TakeVocabulary(std::string_view layer_class, KerasJson& config,
                                         const std::string& group, const KerasFiles& files) {
  if (!HasVocabulary(layer_class)) return {};
  const bool are_integers = layer_class == "IntegerLookup";
  const SpecialEntries special(layer_class, config);
  const KerasJson vocabulary = TakeSetting(config, "vocabulary");
  const KerasJson idf_weights = TakeSetting(config, "idf_weights");
  const KerasJson size = TakeSetting(config, "vocabulary_size");
  std::vector<StoredWeight> state;
  if (vocabulary.is_array()) {
    const int64_t skipped = special.AreFirstIn(vocabulary) ? special.count : 0;
    state.push_back({"vocabulary", TokensInConfig(vocabulary, skipped, are_integers)});
    if (!idf_weights.is_null()) {
      state.push_back(
          {"given_idf_weights", IdfWeightsInConfig(idf_weights, special.count - skipped)});
    }
  } else if (const std::optional<std::string> text = files.read_asset(group + "/vocabulary.txt")) {
    RequireUtf8Tokens(*text, MemberOrNull(config, "encoding"));
    state.push_back({"vocabulary", TokensInAsset(*text, special.count, are_integers)});
  } else if (vocabulary.is_string()) {
    FailUnsupported("its vocabulary is in another file, '", vocabulary.get<std::string>(),
                    "', which is not read; give the layer its tokens as a list, or export a "
                    "SavedModel");
  } else {
    FailUnsupported(
        "the file does not hold its vocabulary; save the model as .keras, or export a SavedModel");
  }
  const int64_t found = special.count + state[0].value.size();
  if (size.is_number_integer() && size != found) {
    FailUnsupported("its vocabulary had ", size.dump(), " entries, but the file has ", found,
                    ", as when a token holds a line break; give the layer its final tokens as a "
                    "list, or export a SavedModel");
  }
  return state;
}

}  // namespace tf2onnx
