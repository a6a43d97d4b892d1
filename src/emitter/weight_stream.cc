#include "emitter/weight_stream.h"

#include <algorithm>
#include <deque>
#include <future>
#include <memory>
#include <span>

#include "base/checked_math.h"

namespace tf2onnx {
namespace {

// Worth a thread and a system call, and still within a core's cache.
constexpr int64_t kBatchBytes = 1 << 20;
constexpr int64_t kMostBytesAhead = 20 << 20;
constexpr size_t kMostBatchesAhead = 3;

int64_t SizeOf(const FramedWeight& weight) {
  return CheckedAdd(std::ssize(weight.prefix), weight.tensor.byte_size());
}

// It goes from where it lies to the file, without a buffer.
bool IsWrittenDirectly(const FramedWeight& weight) {
  return !weight.tensor.is_recipe() && weight.tensor.byte_size() >= kBatchBytes;
}

struct Batch {
  std::span<const FramedWeight> weights;
  // 0 for a weight that is written directly.
  int64_t buffer_size = 0;
  std::shared_ptr<char[]> buffer;
  // Last, so that the thread has ended before the buffer goes.
  std::future<void> filled;
};

Batch FirstBatch(std::span<const FramedWeight> weights) {
  size_t count = 0;
  int64_t size = 0;
  while (count < weights.size() && !IsWrittenDirectly(weights[count]) &&
         (count == 0 || SizeOf(weights[count]) <= kBatchBytes - size)) {
    size += SizeOf(weights[count++]);
  }
  return {weights.first(std::max<size_t>(count, 1)), size};
}

void Fill(std::span<const FramedWeight> weights, char* out) {
  for (const auto& [prefix, tensor] : weights) {
    out = std::ranges::copy(prefix, out).out;
    tensor.CopyTo(out);
    out += tensor.byte_size();
  }
}

void Start(Batch& batch) {
  if (batch.buffer_size == 0) return;
  batch.buffer = std::make_shared_for_overwrite<char[]>(batch.buffer_size);
  // Where no thread can be had, the work is deferred to the caller.
  batch.filled = std::async(Fill, batch.weights, batch.buffer.get());
}

void Finish(Batch& batch, const std::function<void(std::string_view)>& write) {
  if (batch.buffer_size == 0) {
    write(batch.weights[0].prefix);
    batch.weights[0].tensor.ReadInPieces(write);
    return;
  }
  batch.filled.get();
  write({batch.buffer.get(), static_cast<size_t>(batch.buffer_size)});
}

}  // namespace

void StreamWeights(const std::vector<FramedWeight>& weights, const Log& log,
                   const std::function<void(std::string_view)>& write) {
  int64_t total = 0;
  for (const FramedWeight& weight : weights) total = CheckedAdd(total, SizeOf(weight));
  int64_t done = 0;
  const auto write_and_report = [&](std::string_view bytes) {
    write(bytes);
    log.Progress("writing", done += std::ssize(bytes), total);
  };

  std::deque<Batch> started;
  int64_t buffered = 0;
  const auto finish_oldest = [&] {
    Finish(started.front(), write_and_report);
    buffered -= started.front().buffer_size;
    started.pop_front();
  };
  for (std::span rest(weights); !rest.empty();) {
    Batch next = FirstBatch(rest);
    rest = rest.subspan(next.weights.size());
    while (!started.empty() &&
           (started.size() == kMostBatchesAhead || next.buffer_size > kMostBytesAhead - buffered)) {
      finish_oldest();
    }
    buffered += next.buffer_size;
    Start(started.emplace_back(std::move(next)));
  }
  while (!started.empty()) finish_oldest();
}

}  // namespace tf2onnx
