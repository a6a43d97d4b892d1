#pragma once

#include <functional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"

namespace tf2onnx {

// Where the stages report what the user should know and is not an error. The default discards.
class Log {
 public:
  enum class Level { kDetail, kNotice, kWarning };
  using Sink = std::function<void(Level, const std::string&)>;
  using ProgressSink = std::function<void(const char* step, int64_t done, int64_t total)>;

  Log() = default;
  explicit Log(Sink sink, ProgressSink progress = nullptr)
      : sink_(std::move(sink)), progress_(std::move(progress)) {}

  template <typename... Parts>
  void Write(Level level, const Parts&... parts) const {
    if (sink_) sink_(level, absl::StrCat(parts...));
  }
  template <typename... Parts>
  void Detail(const Parts&... parts) const {
    Write(Level::kDetail, parts...);
  }
  template <typename... Parts>
  void Notice(const Parts&... parts) const {
    Write(Level::kNotice, parts...);
  }
  template <typename... Parts>
  void Warn(const Parts&... parts) const {
    Write(Level::kWarning, parts...);
  }
  // Without a total, this only reports that the step has begun.
  void Progress(const char* step, int64_t done = 0, int64_t total = 0) const {
    if (progress_) progress_(step, done, total);
  }

 private:
  Sink sink_;
  ProgressSink progress_;
};

}  // namespace tf2onnx
