#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "tf2onnx/common.h"

// Teaching the converter an op; see docs/cpp-api.md.
namespace tf2onnx {

class HandlerCall;

// A tensor of the ONNX model, valid during one call of a handler. An empty one leaves an optional
// input out.
class TensorRef {
 public:
  TensorRef() = default;

 private:
  friend class HandlerCall;
  TensorRef(uint64_t call, size_t index) : call_(call), index_(index) {}

  uint64_t call_ = 0;
  size_t index_ = 0;
};
using TensorRefs = std::vector<TensorRef>;

using OnnxAttribute = std::variant<int64_t, double, std::string, std::vector<int64_t>,
                                   std::vector<double>, std::vector<std::string>>;
using OnnxAttributes = std::map<std::string, OnnxAttribute>;

// One TensorFlow node, and the means to build its results. No method throws. The first that goes
// wrong fails the node, and from then on all give empty results, so a handler need not check them.
class HandlerContext {
 public:
  explicit HandlerContext(HandlerCall& call) : call_(call) {}
  HandlerContext(const HandlerContext&) = delete;
  HandlerContext& operator=(const HandlerContext&) = delete;

  const std::string& name() const;
  const std::string& op() const;
  int64_t input_count() const;
  TensorRef input(int64_t index) const;

  // Without a value where the node lacks the attribute. One of another type fails the node.
  std::optional<bool> BoolAttribute(std::string_view name) const;
  std::optional<int64_t> IntAttribute(std::string_view name) const;
  std::optional<float> FloatAttribute(std::string_view name) const;
  std::optional<std::string> StringAttribute(std::string_view name) const;
  // As TensorInfo::dtype spells it.
  std::optional<std::string> TypeAttribute(std::string_view name) const;
  std::optional<std::vector<int64_t>> IntsAttribute(std::string_view name) const;
  std::optional<std::vector<float>> FloatsAttribute(std::string_view name) const;
  std::optional<std::vector<std::string>> StringsAttribute(std::string_view name) const;

  TensorInfo TypeOf(TensorRef tensor) const;
  // The elements in row-major order; without a value where they are known only at run time.
  std::optional<std::vector<double>> ConstantDoubles(TensorRef tensor) const;
  std::optional<std::vector<int64_t>> ConstantInts(TensorRef tensor) const;

  TensorRef Constant(std::string_view dtype, const std::vector<int64_t>& shape,
                     const std::vector<double>& elements);
  // A vector of int64, as ONNX takes shapes and axes.
  TensorRef IntVector(const std::vector<int64_t>& elements);
  // A scalar with the element type of `like`.
  TensorRef Scalar(double value, TensorRef like);
  TensorRef Cast(TensorRef tensor, std::string_view dtype);
  // An ONNX op as opset 23 spells it, whatever the target is.
  TensorRef Op(std::string_view op, const TensorRefs& inputs,
               const OnnxAttributes& attributes = {});
  // Gives `output_count` tensors, also after a failure.
  TensorRefs MultiOp(std::string_view op, const TensorRefs& inputs, uint16_t output_count,
                     const OnnxAttributes& attributes = {});

  void Warn(const std::string& message);

 private:
  HandlerCall& call_;
};

// Gives the node's outputs in order, or says why it can't. It may be called several times for one
// node: for each opset that is tried, and for each pass over a loop.
using OpHandler = std::function<absl::StatusOr<TensorRefs>(HandlerContext&)>;

}  // namespace tf2onnx
