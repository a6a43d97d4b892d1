// Bessel functions of the orders 0 and 1: power series near 0, and beyond that fits in 1 / x to
// what remains of the function without its growth or oscillation.
#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "handlers/registry.h"
#include "handlers/tensorflow/special/expansions.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

using std::numbers::pi;

// sqrt(x) exp(-x) I(x), from the integral of exp(x (cos t - 1)) cos(order t) over half a turn.
double FlattenedBesselI(int order, double x) {
  constexpr int kPoints = 64;
  const double step = std::min(pi, 15 / std::sqrt(x)) / kPoints;
  double sum = 0;
  for (int i = 0; i < kPoints; ++i) {
    const double angle = (i + 0.5) * step;
    sum += std::exp(-2 * x * std::pow(std::sin(angle / 2), 2)) * std::cos(order * angle);
  }
  return sum * step * std::sqrt(x) / pi;
}

// sqrt(2 x / pi) exp(x) K(x), by Hankel's integral. On the imaginary axis it gives J and Y.
std::complex<double> FlattenedBesselK(int order, std::complex<double> inverse) {
  return GammaMean(order + 0.5, inverse / 2.0, order - 0.5);
}

class Bessel {
 public:
  // The ops are named as in "BesselK1e".
  Bessel(NodeContext& node, Value* x)
      : b_(node.builder()),
        expand_(b_, node.output_dtype()),
        order_(node.op().find('1') != std::string::npos ? 1 : 0),
        is_scaled_(node.op().ends_with('e')),
        x_(x),
        size_(b_.Op("Abs", {x})),
        inverse_(b_.Op("Reciprocal", {size_})),
        root_(b_.Op("Sqrt", {size_})) {}

  Value* I() const {
    constexpr double kReach = 8;
    Value* near = FirstKind(1, kReach);
    Value* far = b_.Div(expand_.Fitted(inverse_, 0, 1 / kReach,
                                       [&](double u) { return FlattenedBesselI(order_, 1 / u); }),
                        root_);
    if (is_scaled_) {
      near = b_.Mul(near, Decay());
    } else {
      far = b_.Mul(far, b_.Op("Exp", {size_}));
    }
    return b_.Where(b_.Less(size_, kReach), near, WithParity(far));
  }

  Value* K() const {
    constexpr double kReach = 1;
    Value* series = SecondKind(1, kReach);
    Value* near = order_ == 0 ? b_.Op("Neg", {series}) : b_.Add(series, inverse_);
    const auto flattened = [&](double u) {
      return std::sqrt(pi / 2) * FlattenedBesselK(order_, u).real();
    };
    Value* far = b_.Div(expand_.Fitted(inverse_, 0, 1 / kReach, flattened), root_);
    if (is_scaled_) {
      near = b_.Mul(near, b_.Op("Exp", {size_}));
    } else {
      far = b_.Mul(far, Decay());
    }
    return UnlessNotPositive(b_.Where(b_.Less(size_, kReach), near, far), kInfinity);
  }

  Value* J() const {
    return b_.Where(b_.Less(size_, kWavesFrom), FirstKind(-1, kWavesFrom), WithParity(Wave(0)));
  }

  Value* Y() const {
    Value* series = SecondKind(-1, kWavesFrom);
    Value* near = b_.Mul(order_ == 0 ? series : b_.Sub(series, inverse_), 2 / pi);
    return UnlessNotPositive(b_.Where(b_.Less(size_, kWavesFrom), near, Wave(1)), -kInfinity);
  }

 private:
  static constexpr double kWavesFrom = 4;

  Value* Decay() const { return b_.Op("Exp", {b_.Op("Neg", {size_})}); }
  Value* WithParity(Value* y) const {
    return order_ == 0 ? y : NegatedWhere(b_, b_.Less(x_, 0), y);
  }
  Value* UnlessNotPositive(Value* y, double pole) const {
    return b_.Where(b_.Binary("LessOrEqual", x_, 0), pole, y);
  }

  // (x / 2)^order times the sum of weight(k) (sign x^2 / 4)^k / (k! (k + order)!).
  Value* Series(int sign, double reach, const std::function<double(int)>& weight) const {
    Value* sum = expand_.PowerSeries(b_.Mul(x_, x_), reach * reach, [&](int k) {
      return weight(k) * std::pow(sign / 4.0, k) / std::tgamma(k + 1) / std::tgamma(k + order_ + 1);
    });
    return order_ == 0 ? sum : b_.Mul(sum, b_.Mul(x_, 0.5));
  }

  Value* FirstKind(int sign, double reach) const {
    return Series(sign, reach, [](int) { return 1.0; });
  }

  // What K and Y share, without the pole of order 1.
  Value* SecondKind(int sign, double reach) const {
    const auto digamma_after = [](int k) {
      double sum = -std::numbers::egamma;
      for (int i = 1; i <= k; ++i) sum += 1.0 / i;
      return sum;
    };
    Value* regular = Series(sign, reach, [&](int k) {
      return (digamma_after(k) + digamma_after(k + order_)) / 2 + std::numbers::ln2;
    });
    return b_.Sub(b_.Mul(b_.Op("Log", {size_}), FirstKind(sign, reach)), regular);
  }

  // J far from 0, or with a lag of one quarter turn Y. The phase is in the fits, as subtracting it
  // from a large x would round.
  Value* Wave(int lag) const {
    const std::complex<double> turn =
        std::polar(std::sqrt(2 / pi), -(2 * (order_ + lag) + 1) * pi / 4);
    const auto amplitude = [&](double u) { return turn * FlattenedBesselK(order_, {0, u}); };
    Value* real =
        expand_.Fitted(inverse_, 0, 1 / kWavesFrom, [&](double u) { return amplitude(u).real(); });
    Value* imag =
        expand_.Fitted(inverse_, 0, 1 / kWavesFrom, [&](double u) { return amplitude(u).imag(); });
    return b_.Div(b_.Sub(b_.Mul(real, b_.Op("Cos", {size_})), b_.Mul(imag, b_.Op("Sin", {size_}))),
                  root_);
  }

  Builder& b_;
  Expansions expand_;
  int order_;
  bool is_scaled_;
  Value* x_;
  Value* size_;
  Value* inverse_;
  Value* root_;
};

}  // namespace

void RegisterBessel(Registry& registry) {
  const auto add = [&](const OpNames& ops, Value* (Bessel::*function)() const, bool oscillates) {
    registry.Add(ops, [=](NodeContext& node) {
      Builder& b = node.builder();
      Value* x = FloatArgument(node, 0);
      // The terms of the oscillating ones cancel, most of all near the roots.
      const Bessel bessel(node, oscillates ? b.Cast(x, DType::kFloat64) : InWorkingPrecision(b, x));
      return b.Cast((bessel.*function)(), node.output_dtype());
    });
  };
  add({"BesselI0", "BesselI0e", "BesselI1", "BesselI1e"}, &Bessel::I, false);
  add({"BesselK0", "BesselK0e", "BesselK1", "BesselK1e"}, &Bessel::K, false);
  add({"BesselJ0", "BesselJ1"}, &Bessel::J, true);
  add({"BesselY0", "BesselY1"}, &Bessel::Y, true);
  registry.Limit("BesselY1", "-infinity at 0, where TensorFlow's float32 kernel gives NaN");
}

}  // namespace tf2onnx
