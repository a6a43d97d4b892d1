#pragma once

namespace tf2onnx {

// While one exists, a signal that would end the process waits until the last is gone, so that
// files can be put in order first. Signals that the program handles or ignores are left alone.
class SignalShield {
 public:
  SignalShield();
  SignalShield(const SignalShield&) = delete;
  SignalShield& operator=(const SignalShield&) = delete;
  ~SignalShield();

  static bool IsSignalWaiting();
};

}  // namespace tf2onnx
