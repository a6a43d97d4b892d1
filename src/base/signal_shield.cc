#include "base/signal_shield.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>

namespace tf2onnx {
namespace {

std::atomic<int> waiting_signal = 0;
std::mutex shields_mutex;
int shield_count = 0;

void Postpone(int signal) { waiting_signal = signal; }

void ReplaceHandlers(void (*from)(int), void (*to)(int)) {
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
    struct sigaction action{};
    if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != from) continue;
    action.sa_handler = to;
    action.sa_flags = SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
}

}  // namespace

SignalShield::SignalShield() {
  const std::scoped_lock lock(shields_mutex);
  if (shield_count++ == 0) ReplaceHandlers(SIG_DFL, Postpone);
}

SignalShield::~SignalShield() {
  const std::scoped_lock lock(shields_mutex);
  if (--shield_count > 0) return;
  ReplaceHandlers(Postpone, SIG_DFL);
  if (const int signal = waiting_signal.exchange(0)) kill(getpid(), signal);
}

bool SignalShield::IsSignalWaiting() { return waiting_signal != 0; }

}  // namespace tf2onnx
