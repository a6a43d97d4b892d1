#include "handlers/keras/families.h"
#include "handlers/keras/tensorflow_calls/arguments.h"

namespace tf2onnx {

void RegisterKerasTensorFlowCalls(Registry& registry) {
  functions::RegisterArrayCalls(registry);
  functions::RegisterColorCalls(registry);
  functions::RegisterGeneratingCalls(registry);
  functions::RegisterImageCalls(registry);
  functions::RegisterMathCalls(registry);
  functions::RegisterNnCalls(registry);
  functions::RegisterOpLayer(registry);
  functions::RegisterReducingCalls(registry);
}

void ListRefusedTensorFlowCalls(Refusals& refusals) {
  const auto refuse = [&](const OpNames& ops, const char* reason) {
    for (const std::string& op : ops) refusals[op] = reason;
  };
  refuse({"ClassMethod", "InstanceMethod", "InstanceProperty"},
         "it works on a ragged or a sparse tensor; export a SavedModel");
  refuse({"tf.__operators__.eq", "tf.__operators__.ne", "tf.einsum", "tf.meshgrid"},
         "Keras 2 leaves its operands out of the file; export a SavedModel");
  refuse({"tf.case", "tf.cond", "tf.foldl", "tf.foldr", "tf.numpy_function", "tf.py_function",
          "tf.scan"},
         "it calls a Python function");
  refuse(
      {"tf.dtypes.complex", "tf.signal.fft", "tf.signal.fft2d", "tf.signal.fft3d", "tf.signal.ifft",
       "tf.signal.ifft2d", "tf.signal.ifft3d", "tf.signal.inverse_stft", "tf.signal.stft"},
      "it passes complex numbers between layers; export a SavedModel");
  refuse({"tf.compat.v1.nn.dropout", "tf.nn.dropout"},
         "it drops values also outside training; use a Dropout layer, or export a SavedModel");
}

}  // namespace tf2onnx
