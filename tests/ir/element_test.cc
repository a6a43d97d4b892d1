#include "ir/element.h"

#include "gtest/gtest.h"

namespace tf2onnx {
namespace {

TEST(Float16, RoundsToNearestAndTiesToEven) {
  constexpr uint16_t kInfinity = 0x7c00;
  const auto value_of = [](uint16_t bits) {
    return bits < 0x400 ? std::ldexp(bits, -24)
                        : std::ldexp(0x400 + bits % 0x400, bits / 0x400 - 25);
  };
  for (uint16_t bits = 0; bits < kInfinity; ++bits) {
    const double value = value_of(bits);
    const double tie = (value + value_of(bits + 1)) / 2;
    ASSERT_EQ(Float16(value).bits(), bits);
    ASSERT_EQ(static_cast<float>(Float16(-value)), -value);
    ASSERT_EQ(Float16(tie).bits(), bits + bits % 2);
    ASSERT_EQ(Float16(std::nextafter(tie, 0.0)).bits(), bits);
    ASSERT_EQ(Float16(std::nextafter(tie, 1e9)).bits(), bits + 1);
  }
  EXPECT_EQ(static_cast<float>(Float16(-1e300)), -INFINITY);
  EXPECT_TRUE(std::isnan(static_cast<float>(Float16(NAN))));
}

}  // namespace
}  // namespace tf2onnx
