#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "tf2onnx/common.h"

namespace tf2onnx {

// A bar on the terminal's last line, shown once the work has taken a second.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { Finish(); }

  // Does nothing unless stderr is a terminal.
  void Update(const Progress& progress);
  void Finish();
  // Runs `print` with the line cleared.
  void Interrupt(const std::function<void()>& print);

 private:
  void DrawUntilFinished();
  void Clear();

  std::mutex mutex_;
  std::condition_variable finishing_;
  // Redraws on a timer, as a step may take long without reporting progress.
  std::thread painter_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Progress progress_;
  size_t drawn_width_ = 0;
  bool finished_ = false;
};

}  // namespace tf2onnx
