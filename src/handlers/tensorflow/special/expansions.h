#pragma once

#include <complex>
#include <functional>

#include "handlers/node_context.h"
#include "onnx_ops/control_flow.h"

// Ways to evaluate a function that ONNX lacks. All of them fold on constant arguments.
namespace tf2onnx {

// Both fail unless the input is of a float type.
Value* FloatArgument(const NodeContext& node, int64_t index);
Value* Float64Argument(const NodeContext& node, int64_t index);

// Each takes as many terms as a result of this type needs.
class Expansions {
 public:
  Expansions(Builder& b, DType result);

  // For |x| up to `reach`, and a sum that is about 1 or larger.
  Value* PowerSeries(Value* x, double reach, const std::function<double(int)>& coefficient) const;
  // Interpolates a smooth function that varies little between the bounds.
  Value* Fitted(Value* x, double low, double high,
                const std::function<double(double)>& function) const;

  // The relative size of a term that no longer matters.
  double tolerance() const { return tolerance_; }

 private:
  Builder& b_;
  double tolerance_;
};

// The mean of (1 + z s)^exponent, where s has the gamma distribution of this shape, from 1/2. Such
// integrals are what the asymptotic series of many functions stand for, and they don't diverge.
std::complex<double> GammaMean(double shape, std::complex<double> z, double exponent);

// Whether any flag is set, as a scalar.
Value* AnySet(Builder& b, Value* flags);

// Repeats a body while it says so. The first carried value must depend on all that the body reads.
Values IterateToConvergence(Builder& b, int64_t most_steps, const Values& start,
                            const LoopBody& body);

// Where(is_rare, rare, usual) for a `usual` of the full shape. `rare` runs only if it is needed.
Value* WhereRare(Builder& b, Value* is_rare, const std::function<Value*(Builder&)>& rare,
                 Value* usual);

}  // namespace tf2onnx
