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

// Custom handlers, which convert ops of your own: see docs/cpp-api.md.
namespace tf2onnx {

class HandlerCall;

// A tensor of the ONNX model, valid during one call of a handler. Pass a default-constructed one to
// omit an optional input.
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

// Reads one TensorFlow node and builds its ONNX results. No method throws: the first error fails
// the node, and later calls return empty results, so a handler need not check for errors.
class HandlerContext {
 public:
  explicit HandlerContext(HandlerCall& call) : call_(call) {}
  HandlerContext(const HandlerContext&) = delete;
  HandlerContext& operator=(const HandlerContext&) = delete;

  const std::string& name() const;
  const std::string& op() const;
  int64_t input_count() const;
  TensorRef input(int64_t index) const;

  // nullopt if the node lacks the attribute. An attribute of another type fails the node.
  std::optional<bool> BoolAttribute(std::string_view name) const;
  std::optional<int64_t> IntAttribute(std::string_view name) const;
  std::optional<float> FloatAttribute(std::string_view name) const;
  std::optional<std::string> StringAttribute(std::string_view name) const;
  // A name such as "float32", as in TensorInfo::dtype.
  std::optional<std::string> TypeAttribute(std::string_view name) const;
  std::optional<std::vector<int64_t>> IntsAttribute(std::string_view name) const;
  std::optional<std::vector<float>> FloatsAttribute(std::string_view name) const;
  std::optional<std::vector<std::string>> StringsAttribute(std::string_view name) const;

  TensorInfo TypeOf(TensorRef tensor) const;
  // The elements in row-major order, or nullopt if they are known only at run time.
  std::optional<std::vector<double>> ConstantDoubles(TensorRef tensor) const;
  std::optional<std::vector<int64_t>> ConstantInts(TensorRef tensor) const;

  TensorRef Constant(std::string_view dtype, const std::vector<int64_t>& shape,
                     const std::vector<double>& elements);
  // A vector of int64, as ONNX takes shapes and axes.
  TensorRef IntVector(const std::vector<int64_t>& elements);
  // A scalar with the element type of `like`.
  TensorRef Scalar(double value, TensorRef like);
  TensorRef Cast(TensorRef tensor, std::string_view dtype);
  // Adds an ONNX op. Write it as in opset 23, whatever the target opset is.
  TensorRef Op(std::string_view op, const TensorRefs& inputs,
               const OnnxAttributes& attributes = {});
  // Returns `output_count` tensors, even after a failure.
  TensorRefs MultiOp(std::string_view op, const TensorRefs& inputs, uint16_t output_count,
                     const OnnxAttributes& attributes = {});

  void Warn(const std::string& message);

 private:
  HandlerCall& call_;
};

// Returns the node's outputs in order, or an error. It may be called several times for one node:
// once for each opset that is tried, and for each pass over a loop.
using OpHandler = std::function<absl::StatusOr<TensorRefs>(HandlerContext&)>;

}  // namespace tf2onnx
