#include "cli/progress_bar.h"

#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "absl/strings/str_format.h"
#include "spdlog/details/os.h"

namespace tf2onnx {
namespace {

constexpr auto kPatience = std::chrono::seconds(1);
constexpr auto kFrame = std::chrono::milliseconds(100);
constexpr int64_t kCells = 24;

bool CanRedraw() {
  const char* terminal = std::getenv("TERM");
  return spdlog::details::os::in_terminal(stderr) &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

// Where the amount of work is unknown, a block moves to and fro.
std::string LineOf(const Progress& progress, int64_t frame) {
  std::string cells(kCells, ' ');
  if (progress.total > 0) {
    const int64_t filled = kCells * progress.done / progress.total;
    return absl::StrFormat("%-10s [%s] %3d%% of %d MB", progress.step,
                           cells.replace(0, filled, filled, '#'),
                           100 * progress.done / progress.total, progress.total / 1'000'000);
  }
  constexpr int64_t kBlock = 3;
  constexpr int64_t kWay = kCells - kBlock;
  cells.replace(std::abs(frame % (2 * kWay) - kWay), kBlock, kBlock, '#');
  return absl::StrFormat("%-10s [%s] %d s", progress.step, cells, frame * kFrame / kPatience);
}

}  // namespace

void ProgressBar::Update(const Progress& progress) {
  static const bool can_redraw = CanRedraw();
  if (!can_redraw) return;
  const std::scoped_lock lock(mutex_);
  progress_ = progress;
  if (painter_.joinable()) return;
  finished_ = false;
  painter_ = std::thread([this] { DrawUntilFinished(); });
}

void ProgressBar::Finish() {
  if (!painter_.joinable()) return;
  Interrupt([this] { finished_ = true; });
  finishing_.notify_one();
  painter_.join();
}

void ProgressBar::Interrupt(const std::function<void()>& print) {
  const std::scoped_lock lock(mutex_);
  Clear();
  print();
}

void ProgressBar::DrawUntilFinished() {
  std::unique_lock lock(mutex_);
  auto next = start_ + kPatience;
  while (!finishing_.wait_until(lock, next, [this] { return finished_; })) {
    const auto now = std::chrono::steady_clock::now();
    std::string line = LineOf(progress_, (now - start_) / kFrame);
    line.resize(std::max(line.size(), drawn_width_), ' ');
    drawn_width_ = line.size();
    std::cerr << "\r" + line;
    next = now + kFrame;
  }
}

void ProgressBar::Clear() {
  if (drawn_width_ > 0) std::cerr << "\r" + std::string(drawn_width_, ' ') + "\r";
  drawn_width_ = 0;
}

}  // namespace tf2onnx
