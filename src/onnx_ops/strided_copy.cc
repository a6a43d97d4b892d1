
#include <algorithm>
#include <cstring>
#include <span>

#include "base/error.h"
#include "onnx_ops/strided_loop.h"

namespace tf2onnx {
namespace {

using CopyLoop = StridedLoop<2>;
constexpr size_t kFrom = 0;
constexpr size_t kTo = 1;
constexpr int64_t kCacheLine = 64;

// The start of each column of a matrix. Each column is contiguous.
using Columns = std::span<const char* const>;

// The compiler maps this to the vector registers of any processor.
using Four = uint32_t __attribute__((vector_size(16)));

void TransposeFourByFour(Columns columns, int64_t offset, char* to, int64_t row_bytes) {
  const auto load = [&](size_t column) {
    Four four{};
    std::memcpy(&four, columns[column] + offset, sizeof(four));
    return four;
  };
  const auto store_two_rows = [&](int64_t row, Four left, Four right) {
    const Four upper = __builtin_shufflevector(left, right, 0, 1, 4, 5);
    const Four lower = __builtin_shufflevector(left, right, 2, 3, 6, 7);
    std::memcpy(to + row * row_bytes, &upper, sizeof(upper));
    std::memcpy(to + (row + 1) * row_bytes, &lower, sizeof(lower));
  };
  const Four a = load(0);
  const Four b = load(1);
  const Four c = load(2);
  const Four d = load(3);
  store_two_rows(0, __builtin_shufflevector(a, b, 0, 4, 1, 5),
                 __builtin_shufflevector(c, d, 0, 4, 1, 5));
  store_two_rows(2, __builtin_shufflevector(a, b, 2, 6, 3, 7),
                 __builtin_shufflevector(c, d, 2, 6, 3, 7));
}

template <int64_t kWidth>
void TransposeStrip(Columns columns, Columns next, int64_t rows, char* to, int64_t row_bytes) {
  const int64_t count = std::ssize(columns);
  const int64_t vector_rows = kWidth == 4 ? rows / 4 * 4 : 0;
  const int64_t vector_columns = count / 4 * 4;
  for (int64_t row = 0; row < rows; ++row) {
    char* out = to + row * row_bytes;
    // The processor does not foresee so many streams by itself.
    if (row * kWidth % kCacheLine == 0) {
      for (const char* column : next) __builtin_prefetch(column + row * kWidth);
    }
    if (row < vector_rows && row % 4 == 0) {
      for (int64_t column = 0; column < vector_columns; column += 4) {
        TransposeFourByFour(columns.subspan(column), row * kWidth, out + column * kWidth,
                            row_bytes);
      }
    }
    for (int64_t column = row < vector_rows ? vector_columns : 0; column < count; ++column) {
      std::memcpy(out + column * kWidth, columns[column] + row * kWidth, kWidth);
    }
  }
}

// Copies in strips of 16 columns, so that each cache line that is read is used in full. `along_row`
// has all the axes after `rows`, so that even a 3 x 3 kernel is written in long runs.
template <int64_t kWidth>
void Transpose(const CopyLoop::Axis& rows, const CopyLoop& along_row, const char* from, char* to) {
  constexpr size_t kStripColumns = 16;
  // The strip to copy, and the one after it.
  std::array<const char*, 2 * kStripColumns> columns{};
  size_t count = 0;
  const auto flush = [&] {
    const Columns held(columns.data(), count);
    const size_t taken = std::min(count, kStripColumns);
    TransposeStrip<kWidth>(held.first(taken), held.subspan(taken), rows.size, to,
                           rows.strides[kTo] * kWidth);
    std::shift_left(columns.begin(), columns.end(), kStripColumns);
    to += taken * kWidth;
    count -= taken;
  };
  along_row.ForEachRun([&](const CopyLoop::Offsets& at) {
    for (int64_t i = 0; i < along_row.inner().size; ++i) {
      columns[count++] = from + (at[kFrom] + i * along_row.inner().strides[kFrom]) * kWidth;
      if (count == columns.size()) flush();
    }
  });
  for (size_t left = count; left > 0; left = count) flush();
}

bool WritesContiguously(const CopyLoop& loop) {
  int64_t stride = 1;
  for (auto axis = loop.axes.rbegin(); axis != loop.axes.rend(); stride *= axis++->size) {
    if (axis->strides[kTo] != stride) return false;
  }
  return true;
}

template <int64_t kWidth>
void CopyElements(CopyLoop loop, const char* from, char* to) {
  const CopyLoop::Axis inner = loop.inner();
  const auto dense = std::ranges::find_if(
      loop.axes, [](const CopyLoop::Axis& axis) { return axis.strides[kFrom] == 1; });
  if (inner.strides[kFrom] > 1 && dense != loop.axes.end() && WritesContiguously(loop)) {
    CopyLoop along_row = loop;
    along_row.axes.assign(dense + 1, loop.axes.end());
    loop.axes.erase(dense + 1, loop.axes.end());
    loop.ForEachRun([&](const CopyLoop::Offsets& at) {
      Transpose<kWidth>(loop.inner(), along_row, from + at[kFrom] * kWidth, to + at[kTo] * kWidth);
    });
    return;
  }
  const bool contiguous = inner.strides[kFrom] == 1 && inner.strides[kTo] == 1;
  loop.ForEachRun([&](const CopyLoop::Offsets& at) {
    if (contiguous) {
      std::memcpy(to + at[kTo] * kWidth, from + at[kFrom] * kWidth, inner.size * kWidth);
      return;
    }
    for (int64_t i = 0; i < inner.size; ++i) {
      std::memcpy(to + (at[kTo] + i * inner.strides[kTo]) * kWidth,
                  from + (at[kFrom] + i * inner.strides[kFrom]) * kWidth, kWidth);
    }
  });
}

}  // namespace

void CopyStrided(DType dtype, const Ints& shape, const char* from, const Ints& from_strides,
                 char* to, const Ints& to_strides) {
  const CopyLoop loop(shape, {from_strides, to_strides});
  // clang-format off
  switch (SizeOf(dtype)) {
    case 1: return CopyElements<1>(loop, from, to);
    case 2: return CopyElements<2>(loop, from, to);
    case 4: return CopyElements<4>(loop, from, to);
    case 8: return CopyElements<8>(loop, from, to);
    default: FailUnsupported("rearranging ", NameOf(dtype), " values is not supported");
  }
  // clang-format on
}

}  // namespace tf2onnx
