#include "base/pipe.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <limits>

#include "base/error.h"

namespace tf2onnx {

std::string ReadPipe(int descriptor, const std::string& path) {
  constexpr int kMillisecondsForWriter = 2000;
  std::string content;
  std::array<char, 1 << 16> chunk{};
  pollfd readable{descriptor, POLLIN, 0};
  for (;;) {
    const bool is_silent = poll(&readable, 1, kMillisecondsForWriter) == 0;
    // A slow writer gives EAGAIN, and only the lack of one gives 0.
    const ssize_t count = read(descriptor, chunk.data(), chunk.size());
    if (count == 0 && is_silent && content.empty()) {
      FailInvalid(path,
                  " is a pipe that nothing writes to; start its writer first, or give a file");
    }
    if (count == 0) return content;
    if (count > 0) {
      if (content.size() + count > std::numeric_limits<int>::max()) {
        FailInvalid("the pipe ", path, " gives more than 2 GiB, which no graph can be");
      }
      content.append(chunk.data(), count);
    } else if (errno != EINTR && errno != EAGAIN) {
      FailInvalid("can't read ", path, ": ", std::strerror(errno));
    }
  }
}

}  // namespace tf2onnx
