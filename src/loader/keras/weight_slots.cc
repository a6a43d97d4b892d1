#include "loader/keras/weight_slots.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "ir/match.h"
#include "keras_ops/built_ins.h"
#include "keras_ops/call_record.h"
#include "loader/keras/adapted_state.h"
#include "loader/keras/dense_weights.h"
#include "loader/keras/python_values.h"

namespace tf2onnx {
namespace {

class SlotList {
 public:
  SlotList(const Layer& layer, const KerasVersion& version, const StoredCount& stored)
      : op_(layer.op), config_(layer.config), version_(version), stored_(stored) {}

  std::vector<WeightSlot> Take() {
    if (op_.ends_with("Dense") || op_.ends_with("Embedding")) {
      for (std::string& role : DenseWeightRoles(op_, config_, version_, stored_("")))
        Add(std::move(role));
    } else if (op_ == "RNN") {
      AddCells(config_, "cell");
    } else if (op_ == "StackedRNNCells") {
      AddCells(config_, "");
    } else if (IsRecurrentLayer(op_) || op_.ends_with("Cell")) {
      AddRecurrent();
    } else if (absl::StrContains(op_, "Conv") || op_.starts_with("LocallyConnected")) {
      AddConvolution();
    } else if (op_.ends_with("Attention")) {
      AddAttention();
    } else if (op_ == "LayerScale") {
      Add("gamma");
    } else if (op_ == "PReLU") {
      Add("alpha");
    } else if (!AddNormalization()) {
      for (std::string& role : PreprocessingWeightRoles(op_, config_, version_, stored_("")))
        slots_.push_back({std::move(role), "", false});
    }
    if (TextOf(MemberOrNull(config_, "activation"), "class_name") == "PReLU")
      Add("activation/alpha", "activation");
    return std::move(slots_);
  }

 private:
  bool IsOn(const char* key) const { return MemberOrNull(config_, key) == true; }
  bool IsOff(const char* key) const { return MemberOrNull(config_, key) == false; }
  void Add(std::string role, std::string part = "") {
    slots_.push_back({std::move(role), std::move(part)});
  }

  void AddCell(const KerasJson& config, const std::string& prefix, const std::string& part) {
    Add(prefix + "kernel", part);
    Add(prefix + "recurrent_kernel", part);
    if (MemberOrNull(config, "use_bias") != false) Add(prefix + "bias", part);
  }

  void AddCells(const KerasJson& config, const std::string& part) {
    const bool is_stack = part.empty() || IsOn(kIsStackOfCells);
    ClassCounter counter;
    int64_t number = 0;
    for (const KerasJson& cell : MemberOrNull(config, "cells")) {
      const std::string path = absl::StrCat(part, part.empty() ? "" : "/", "cells/",
                                            counter.NextNameOf(TextOf(cell, "class_name")));
      AddCell(MemberOrNull(cell, "config"), CellPrefix(number++), is_stack ? path : part);
    }
  }

  void AddRecurrent() {
    const int sets = version_.IsAtLeast(2) || op_ == "SimpleRNN" ? 1 : op_ == "GRU" ? 3 : 4;
    for (int set = 0; set < sets; ++set) AddCell(config_, "", op_.ends_with("Cell") ? "" : "cell");
  }

  void AddConvolution() {
    const bool is_separable = op_.starts_with("Separable");
    Add(is_separable || op_.starts_with("Depthwise") ? "depthwise_kernel" : "kernel");
    if (is_separable) Add("pointwise_kernel");
    if (!IsOff("use_bias")) Add("bias");
  }

  void AddAttention() {
    if (op_ == "Attention" || op_ == "AdditiveAttention") {
      if (IsOn("use_scale")) Add("scale");
      if (TextOf(config_, "score_mode") == "concat") Add("concat_score_weight");
      return;
    }
    KerasJson dense = {{"dtype", MemberOrNull(config_, "dtype")}};
    if (!IsOff("use_bias")) dense["bias_axes"] = "last";
    for (const std::string name : {"query", "key", "gate", "value", "output"}) {
      if (name == "gate" && !IsOn("use_gate")) continue;
      const std::string part =
          absl::StrCat(stored_(name + "_dense") > 0 ? "" : "_", name, "_dense");
      for (const std::string& role :
           DenseWeightRoles("EinsumDense", dense, version_, stored_(part)))
        Add(absl::StrCat(name, "/", role), part);
    }
  }

  bool AddNormalization() {
    if (op_ == "RMSNormalization") Add("scale");
    if (op_ == "SpectralNormalization" && stored_("") < 0)
      slots_.push_back({"vector_u", "", false});
    if (!IsOneOf(op_, {"BatchNormalization", "GroupNormalization", "LayerNormalization"}))
      return !slots_.empty();
    if (!IsOff("scale") || IsOn("rms_scaling")) Add("gamma");
    if (!IsOff("center") && !IsOn("rms_scaling")) Add("beta");
    if (op_ != "BatchNormalization") return true;
    for (const char* role : {"moving_mean", "moving_variance"}) slots_.push_back({role, "", false});
    if (!IsOn("renorm")) return true;
    for (const char* role : {"moving_stddev", "renorm_mean", "renorm_stddev"})
      slots_.push_back({role, "", false});
    return true;
  }

  const std::string& op_;
  const KerasJson& config_;
  const KerasVersion& version_;
  const StoredCount& stored_;
  std::vector<WeightSlot> slots_;
};

}  // namespace

std::vector<WeightSlot> WeightSlotsOf(const Layer& layer, const KerasVersion& version,
                                      const StoredCount& stored) {
  if (layer.is_function() || layer.is_model()) return {};
  return SlotList(layer, version, stored).Take();
}

// A word starts at a capital that follows or precedes a small letter: "Conv2DTranspose" gives
// "conv2d_transpose", and "LSTMCell" gives "lstm_cell".
std::string ClassCounter::NextNameOf(const std::string& layer_class) {
  std::string name;
  for (size_t i = 0; i < layer_class.size(); ++i) {
    if (i > 0 && absl::ascii_isupper(layer_class[i]) &&
        (absl::ascii_islower(layer_class[i - 1]) || absl::ascii_islower(layer_class[i + 1])))
      name += '_';
    name += absl::ascii_tolower(layer_class[i]);
  }
  const int earlier = counts_[name]++;
  return earlier == 0 ? name : absl::StrCat(name, "_", earlier);
}

}  // namespace tf2onnx
