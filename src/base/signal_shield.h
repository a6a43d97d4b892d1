#pragma once

namespace tf2onnx {

// Delays signals that would end the process, such as Ctrl-C, so that files can be put in order
// first. When the last shield is gone, the scratch folders are removed and the signal is obeyed.
// Signals that the program handles or ignores are left alone.
class SignalShield {
 public:
  SignalShield();
  SignalShield(const SignalShield&) = delete;
  SignalShield& operator=(const SignalShield&) = delete;
  ~SignalShield();
};

}  // namespace tf2onnx
