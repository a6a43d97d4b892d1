#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tf2onnx {

struct FlagOutline {
  // Without the dashes.
  std::string name;
  std::string help;
  // "FILE", "N" and so on; empty for a switch.
  std::string value;
};

struct CommandOutline {
  std::string name;
  std::string help;
  std::vector<FlagOutline> flags;
};

// `shell` is "bash", "zsh" or "fish".
std::string CompletionScript(std::string_view shell, const std::vector<CommandOutline>& commands);

}  // namespace tf2onnx
