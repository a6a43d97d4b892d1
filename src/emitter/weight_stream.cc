#include "emitter/weight_stream.h"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <future>
#include <memory>
#include <mutex>
#include <span>
#include <thread>

#include "base/checked_math.h"

namespace tf2onnx {
namespace {

// Worth a system call, and still within a core's cache.
constexpr int64_t kBatchBytes = 1 << 20;
constexpr int64_t kMostBytesAhead = 20 << 20;
constexpr size_t kMostBatchesAhead = 4;

int64_t SizeOf(const FramedWeight& weight) {
  return CheckedAdd(std::ssize(weight.prefix), weight.tensor.byte_size());
}

// It goes from where it lies to the file, without a buffer.
bool IsWrittenDirectly(const FramedWeight& weight) {
  return !weight.tensor.is_recipe() && weight.tensor.byte_size() >= kBatchBytes;
}

struct Buffer {
  int64_t capacity = 0;
  std::unique_ptr<char[]> bytes;
};

struct Batch {
  std::span<const FramedWeight> weights;
  // 0 for a weight that is written directly.
  int64_t size = 0;
  Buffer buffer;
  bool is_ready = false;
  std::exception_ptr failure;
};

std::vector<Batch> InBatches(std::span<const FramedWeight> weights) {
  std::vector<Batch> batches;
  while (!weights.empty()) {
    size_t count = 0;
    int64_t size = 0;
    while (count < weights.size() && !IsWrittenDirectly(weights[count]) &&
           (count == 0 || SizeOf(weights[count]) <= kBatchBytes - size)) {
      size += SizeOf(weights[count++]);
    }
    count = std::max<size_t>(count, 1);
    batches.push_back({weights.first(count), size});
    weights = weights.subspan(count);
  }
  return batches;
}

void Fill(Batch& batch) try {
  if (batch.size == 0) return;
  if (batch.buffer.capacity < batch.size) {
    batch.buffer = {};
    const int64_t capacity = std::max(batch.size, kBatchBytes);
    batch.buffer = {capacity, std::make_unique_for_overwrite<char[]>(capacity)};
  }
  char* out = batch.buffer.bytes.get();
  for (const auto& [prefix, tensor] : batch.weights) {
    out = std::ranges::copy(prefix, out).out;
    tensor.CopyTo(out);
    out += tensor.byte_size();
  }
} catch (...) {
  batch.failure = std::current_exception();
}

// Helpers fill the batches ahead of the writer, who fills one too rather than wait. Threads and
// buffers are kept throughout, as a new thread shares a core at first, and new memory is slow.
class BatchQueue {
 public:
  explicit BatchQueue(std::span<const FramedWeight> weights) : batches_(InBatches(weights)) {
    const size_t threads =
        std::min<size_t>({std::thread::hardware_concurrency(), kMostBatchesAhead, batches_.size()});
    // Where no thread can be had, the helper is deferred and never runs.
    for (size_t i = 1; i < threads; ++i) helpers_.push_back(std::async([this] { Help(); }));
  }
  BatchQueue(const BatchQueue&) = delete;
  BatchQueue& operator=(const BatchQueue&) = delete;

  ~BatchQueue() {
    const std::scoped_lock lock(mutex_);
    started_ = batches_.size();
    changed_.notify_all();
  }

  void WriteAll(const std::function<void(std::string_view)>& write) {
    for (Batch& batch : batches_) {
      std::unique_lock lock(mutex_);
      while (!batch.is_ready) {
        if (!FillNext(lock)) changed_.wait(lock);
      }
      lock.unlock();
      if (batch.failure) std::rethrow_exception(batch.failure);
      if (batch.size > 0) {
        write({batch.buffer.bytes.get(), static_cast<size_t>(batch.size)});
      } else {
        write(batch.weights[0].prefix);
        batch.weights[0].tensor.ReadInPieces(write);
      }
      lock.lock();
      if (batch.size > 0) spare_.push_back(std::move(batch.buffer));
      bytes_ahead_ -= batch.size;
      ++written_;
      changed_.notify_all();
    }
  }

 private:
  void Help() {
    std::unique_lock lock(mutex_);
    while (started_ < batches_.size()) {
      if (!FillNext(lock)) changed_.wait(lock);
    }
  }

  // Returns false if no batch may be started now.
  bool FillNext(std::unique_lock<std::mutex>& lock) {
    if (started_ == batches_.size() || started_ - written_ == kMostBatchesAhead) return false;
    Batch& batch = batches_[started_];
    if (started_ > written_ && batch.size > kMostBytesAhead - bytes_ahead_) return false;
    ++started_;
    bytes_ahead_ += batch.size;
    if (batch.size > 0) batch.buffer = TakeSpare(batch.size);
    lock.unlock();
    Fill(batch);
    lock.lock();
    batch.is_ready = true;
    changed_.notify_all();
    return true;
  }

  // The smallest that holds `size`. If none does, all are freed to make room for a larger one.
  Buffer TakeSpare(int64_t size) {
    std::ranges::sort(spare_, {}, &Buffer::capacity);
    const auto fitting = std::ranges::lower_bound(spare_, size, {}, &Buffer::capacity);
    if (fitting == spare_.end()) {
      spare_.clear();
      return {};
    }
    Buffer buffer = std::move(*fitting);
    spare_.erase(fitting);
    return buffer;
  }

  std::vector<Batch> batches_;
  std::vector<Buffer> spare_;
  size_t started_ = 0;
  size_t written_ = 0;
  int64_t bytes_ahead_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  // Last, so that the threads have ended before the rest goes.
  std::vector<std::future<void>> helpers_;
};

}  // namespace

void StreamWeights(const std::vector<FramedWeight>& weights, const Log& log,
                   const std::function<void(std::string_view)>& write) {
  int64_t total = 0;
  for (const FramedWeight& weight : weights) total = CheckedAdd(total, SizeOf(weight));
  int64_t done = 0;
  BatchQueue(weights).WriteAll([&](std::string_view bytes) {
    write(bytes);
    log.Progress("writing", done += std::ssize(bytes), total);
  });
}

}  // namespace tf2onnx
