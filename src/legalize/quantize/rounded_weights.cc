#include "legalize/quantize/rounded_weights.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "ir/element.h"

namespace tf2onnx {
namespace {

// Hands out the elements in runs that lie in one channel, or that step through neighbouring ones.
template <typename InOne, typename Across>
void ForEachRun(const Tensor& weights, int64_t axis, const InOne& in_one, const Across& across) {
  const Ints& shape = weights.shape();
  const int64_t channels = shape[axis];
  const int64_t inner = ElementCount(Ints(shape.begin() + axis + 1, shape.end()));
  const int64_t period = inner > 1 ? inner : channels;
  int64_t done = 0;
  weights.ReadInPieces([&](std::string_view piece) {
    while (!piece.empty()) {
      const int64_t count = std::min<int64_t>(period - done % period, std::ssize(piece) / 4);
      const char* floats = piece.data();
      if (inner > 1) {
        in_one(floats, count, done / inner % channels);
      } else {
        across(floats, count, done % channels);
      }
      piece.remove_prefix(4 * count);
      done += count;
    }
  });
}

// Without their sign, floats are ordered as their bits are, with NaN last.
int32_t MagnitudeBits(const char* floats, int64_t index) {
  return Load<int32_t>(floats, index) & INT32_MAX;
}

// Adding this leaves no bits for a fraction. Unlike nearbyint(), that vectorises everywhere.
char NearestLevel(float steps) {
  constexpr float kWhole = 0x1.8p23F;
  return static_cast<char>(std::bit_cast<int32_t>(steps + kWhole));
}

}  // namespace

std::vector<float> PeaksAlong(const Tensor& weights, int64_t axis) {
  std::vector<int32_t> bits(weights.shape()[axis]);
  ForEachRun(
      weights, axis,
      [&](const char* floats, int64_t count, int64_t channel) {
        int32_t peak = bits[channel];
        for (int64_t i = 0; i < count; ++i) peak = std::max(peak, MagnitudeBits(floats, i));
        bits[channel] = peak;
      },
      [&](const char* floats, int64_t count, int64_t first) {
        int32_t* peaks = bits.data() + first;
        for (int64_t i = 0; i < count; ++i) peaks[i] = std::max(peaks[i], MagnitudeBits(floats, i));
      });
  std::vector<float> peaks(bits.size());
  std::ranges::transform(bits, peaks.begin(),
                         [](int32_t each) { return std::bit_cast<float>(each); });
  return peaks;
}

Tensor RoundedWeights(const Tensor& weights, const Tensor& scales, int64_t axis) {
  return Tensor::Computed(DType::kInt8, weights.shape(), {weights}, [=](char* out) {
    const Bytes steps = scales.Read();
    ForEachRun(
        weights, axis,
        [&](const char* floats, int64_t count, int64_t channel) {
          const auto step = Load<float>(steps.data(), channel);
          char* levels = std::exchange(out, out + count);
          for (int64_t i = 0; i < count; ++i)
            levels[i] = NearestLevel(Load<float>(floats, i) / step);
        },
        [&](const char* floats, int64_t count, int64_t first) {
          const char* own = steps.data() + 4 * first;
          char* levels = std::exchange(out, out + count);
          for (int64_t i = 0; i < count; ++i)
            levels[i] = NearestLevel(Load<float>(floats, i) / Load<float>(own, i));
        });
  });
}

}  // namespace tf2onnx
