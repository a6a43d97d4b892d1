#include "loader/keras/files/renamed_paths.h"

#include <string_view>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace tf2onnx {
namespace {

constexpr std::string_view kOlderLayerList = "_layer_checkpoint_dependencies";

std::pair<std::string_view, int64_t> ClassAndNumber(std::string_view name) {
  const size_t last = name.rfind('_');
  int64_t number = 0;
  if (last == std::string_view::npos || !absl::SimpleAtoi(name.substr(last + 1), &number))
    return {name, 0};
  return {name.substr(0, last), number};
}

class Renumbering {
 public:
  // Notes the path's numbers. The result is right once CloseGaps() has seen those of all paths.
  std::string Apply(std::string_view path) {
    std::vector<std::string> words;
    size_t group = 0;
    std::string_view before;
    for (const std::string_view word : absl::StrSplit(path, '/')) {
      if (before == kOlderLayerList) {
        const auto [name, stored] = ClassAndNumber(word);
        const int64_t number = numbers_[{group, name}][stored];
        words.push_back(number == 0 ? std::string(name) : absl::StrCat(name, "_", number));
      } else {
        words.emplace_back(word == kOlderLayerList ? "layers" : word);
      }
      group = groups_.try_emplace({group, word}, groups_.size() + 1).first->second;
      before = word;
    }
    return absl::StrJoin(words, "/");
  }

  void CloseGaps() {
    for (auto& [list_and_class, numbers] : numbers_) {
      int64_t next = 0;
      for (auto& [stored, number] : numbers) number = next++;
    }
  }

 private:
  // A group's id, and a name in it.
  using Member = std::pair<size_t, std::string_view>;

  std::map<Member, size_t> groups_;
  std::map<Member, std::map<int64_t, int64_t>> numbers_;
};

}  // namespace

std::map<std::string, std::string> RenamedKerasPaths(const std::vector<std::string>& stored) {
  std::map<std::string, std::string> renamed;
  Renumbering renumbering;
  for (const std::string& path : stored) {
    if (path.find(kOlderLayerList) != std::string::npos) renamed[path] = renumbering.Apply(path);
  }
  renumbering.CloseGaps();
  for (auto& [path, current] : renamed) current = renumbering.Apply(path);
  return renamed;
}

}  // namespace tf2onnx
