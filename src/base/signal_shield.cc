#include "base/signal_shield.h"

#include <mutex>

#include "base/os/os.h"
#include "base/process.h"

namespace tf2onnx {
namespace {

std::mutex shields_mutex;
int shield_count = 0;

}  // namespace

SignalShield::SignalShield() {
  const std::scoped_lock lock(shields_mutex);
  if (shield_count++ == 0) os::HoldStopSignals();
}

SignalShield::~SignalShield() {
  const std::scoped_lock lock(shields_mutex);
  if (--shield_count == 0) os::ReleaseStopSignals(ScratchFolder::RemoveAll);
}

}  // namespace tf2onnx
