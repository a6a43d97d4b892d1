// Comes before every file of the sanitizer build. Under ASan, the headers of Abseil and protobuf
// change the layout of hash tables and poison parts of cords and arenas, which the prebuilt
// libraries know nothing of. So they are told that there is no ASan.
#ifndef TF2ONNX_PREBUILT_ABI_H
#define TF2ONNX_PREBUILT_ABI_H

#include "absl/base/config.h"
#undef ABSL_HAVE_ADDRESS_SANITIZER

#endif
