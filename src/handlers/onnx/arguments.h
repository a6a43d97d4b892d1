#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/builder.h"

// A handler here reads a node of an ONNX file, at any opset, and builds it of the few plain ops
// that targets/ can spell.
namespace tf2onnx {

class OnnxNode {
 public:
  // Builds a region of the node, or any graph that uses nothing from outside, on these inputs.
  using GraphRunner = std::function<Values(Builder&, const Graph&, const Values&)>;

  OnnxNode(const Node& source, Values inputs, Builder& builder, GraphRunner run)
      : source_(source), inputs_(std::move(inputs)), builder_(builder), run_(std::move(run)) {}

  Builder& builder() const { return builder_; }
  const Node& source() const { return source_; }
  const std::string& op() const { return source_.op; }
  int64_t opset() const;

  const Values& inputs() const { return inputs_; }
  Value* input(int64_t index) const;
  Value* optional_input(int64_t index) const;
  // Fails unless it has one element.
  Value* scalar_input(int64_t index) const;
  // A vector of int64 that older opsets have as an attribute; null where it is left out.
  Value* ints_argument(std::string_view attribute, int64_t index) const;
  int64_t output_count() const { return source_.output_count(); }
  bool Needs(int64_t output) const;

  bool Has(std::string_view name) const { return source_.attributes.Has(name); }
  template <typename T>
  const T& attr(std::string_view name) const {
    return source_.attributes.Get<T>(name);
  }
  template <typename T>
  T attr_or(std::string_view name, T fallback) const {
    return source_.attributes.GetOr(name, std::move(fallback));
  }
  bool flag(std::string_view name) const { return attr_or<int64_t>(name, 0) != 0; }
  // The attribute "axis", counted from the front of the first input.
  int64_t axis() const { return NormalizeAxis(attr_or<int64_t>("axis", 0), input(0)->rank()); }

  OnnxNode WithInputs(Values inputs) const { return {source_, std::move(inputs), builder_, run_}; }

  Values Run(Builder& builder, const Graph& graph, const Values& inputs) const {
    return run_(builder, graph, inputs);
  }

 private:
  const Node& source_;
  Values inputs_;
  Builder& builder_;
  GraphRunner run_;
};

class OnnxRegistry {
 public:
  // It may give null, or nothing, for outputs that are not needed.
  using Handler = std::function<Values(OnnxNode&)>;
  struct Entry {
    Handler handler;
    // Modes that are refused.
    std::vector<std::string> limits;
    std::vector<std::string> tflite_limits;
    bool is_in_tflite = true;
  };
  using Ops = std::initializer_list<const char*>;

  static const OnnxRegistry& BuiltIn();

  void Add(Ops ops, Values (*handler)(OnnxNode&));
  void Add(Ops ops, Value* (*handler)(OnnxNode&));
  // For handlers of several steps, between which 16-bit floats would overflow or lose digits.
  void ComputeHalvesInFloat32(Ops ops);
  void Limit(Ops ops, const char* limit);
  void LimitInTflite(Ops ops, const char* limit);
  void NotInTflite(Ops ops);

  const std::map<std::string, Entry>& entries() const { return entries_; }

 private:
  std::map<std::string, Entry> entries_;
};

void RegisterOnnxAttention(OnnxRegistry& registry);
void RegisterOnnxControlFlow(OnnxRegistry& registry);
void RegisterOnnxConvolutions(OnnxRegistry& registry);
void RegisterOnnxElementwise(OnnxRegistry& registry);
void RegisterOnnxIndexing(OnnxRegistry& registry);
void RegisterOnnxNormalizations(OnnxRegistry& registry);
void RegisterOnnxPools(OnnxRegistry& registry);
void RegisterOnnxProducts(OnnxRegistry& registry);
void RegisterOnnxQuantization(OnnxRegistry& registry);
void RegisterOnnxRecurrent(OnnxRegistry& registry);
void RegisterOnnxReductions(OnnxRegistry& registry);
void RegisterOnnxResizes(OnnxRegistry& registry);
void RegisterOnnxSelections(OnnxRegistry& registry);
void RegisterOnnxShapes(OnnxRegistry& registry);
void RegisterOnnxSlices(OnnxRegistry& registry);
void RegisterOnnxSources(OnnxRegistry& registry);

}  // namespace tf2onnx
