#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "loader/keras/files/keras_files.h"

namespace tf2onnx {

// A model, a wrapper or a plain layer, as the config describes it.
struct Layer {
  enum class Kind : uint8_t {
    kPlain,
    // Also a FeatureSpace.
    kFunctional,
    // Also a Pipeline.
    kSequential,
    // Its inner layers are the forward and the backward one.
    kBidirectional,
    kTimeDistributed,
    // A wrapper that only runs its layer once it is trained.
    kSpectralNormalization,
  };

  bool is_model() const { return kind == Kind::kFunctional || kind == Kind::kSequential; }
  bool is_function() const;
  // For a layer that is defined by code that we don't run.
  void RefuseAsCode(std::string_view what);

  Kind kind = Kind::kPlain;
  // As the file has it, and as the graph will.
  std::string stored_class;
  std::string op;
  std::string name;
  // Without the inner layers, and with the names that Keras 3 uses.
  KerasJson config;
  // Its `inbound_nodes`.
  KerasJson calls;
  // That of the input that it was built for; only .keras files state it.
  Shape built_shape;
  std::vector<Layer> inner;
  bool is_trainable = true;
  // The same for all mentions of a layer that several models share; null for any other.
  KerasJson shared_id;

  // Reported only if an output needs the layer.
  std::optional<Error> defect;
  bool holds_code = false;
  // Its class is not Keras's, so its weights are unknown.
  bool is_custom = false;
  // Named by their roles.
  std::vector<StoredWeight> weights;
};

// Whether it, or a layer inside it, does.
bool HoldsCode(const Layer& layer);

// Whether a defect is that of Layer::RefuseAsCode().
bool IsAboutPythonCode(const Error& error);

// The version that the files state, or else one that fits how the config is spelled.
KerasVersion VersionOf(const KerasFiles& files);

Layer ReadLayerTree(const KerasJson& model, const KerasVersion& version);

}  // namespace tf2onnx
