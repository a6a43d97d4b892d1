#include "loader/tensorflow/checkpoint_files.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/error.h"
#include "base/file_kind.h"
#include "base/file_system.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "loader/format.h"
#include "loader/model_file.h"
#include "loader/tensorflow/proto_file.h"
#include "tf_checkpoint.pb.h"

namespace tf2onnx {
namespace {

// A state file writes question marks for the shard's number.
constexpr std::string_view kShardSuffix = R"(-?????-of-?????)";
constexpr size_t kShardDigits = 5;

bool ConsumeShardSuffix(std::string_view& path) {
  if (path.size() <= kShardSuffix.size()) return false;
  const auto fits = [](char c, char wanted) {
    return c == wanted || (wanted == '?' && absl::ascii_isdigit(c));
  };
  const size_t stem = path.size() - kShardSuffix.size();
  if (!std::ranges::equal(path.substr(stem), kShardSuffix, fits)) return false;
  path = path.substr(0, stem);
  return true;
}

std::string PrefixOfFile(std::string_view path) {
  if (ConsumeShardSuffix(path)) {
    absl::ConsumeSuffix(&path, ".data");
  } else if (!absl::ConsumeSuffix(&path, ".meta")) {
    absl::ConsumeSuffix(&path, ".index");
  }
  return std::string(path);
}

bool HasAnyFile(const std::string& prefix) {
  return IsPresent(prefix + ".meta") || !CheckpointFiles(prefix).empty();
}

std::string PrefixInState(const std::shared_ptr<const MappedFile>& file) {
  tf::CheckpointState state;
  try {
    ParseProtoFile(file, "checkpoint state file", state);
    if (state.model_checkpoint_path().empty() ||
        absl::StrContains(state.model_checkpoint_path(), '\0')) {
      FailDamaged(*file, "it names no checkpoint");
    }
  } catch (const Error& error) {
    FailInvalid(error.what(), ", or give a checkpoint's .meta file");
  }
  return PrefixOfFile(state.model_checkpoint_path());
}

// Links inside the folder may lead anywhere, as they do in a download cache.
bool StaysInside(const std::string& folder, const std::string& listed) {
  const std::vector<std::string_view> steps = absl::StrSplit(listed, '/');
  return (!listed.starts_with('/') && std::ranges::count(steps, "..") == 0) ||
         IsInside(folder, JoinPath(folder, listed));
}

// The state file often holds paths from the training machine, so its own folder is tried first.
std::string PrefixFromState(const std::shared_ptr<const MappedFile>& file) {
  const std::string listed = PrefixInState(file);
  const std::string folder = ParentPath(file->path());
  std::string beside = JoinPath(folder, listed.substr(listed.find_last_of("/\\") + 1));
  std::string as_written = JoinPath(folder, listed);
  const bool is_as_written = HasAnyFile(as_written);
  if (HasAnyFile(beside) && (listed.starts_with('/') || !is_as_written)) return beside;
  if (!is_as_written) {
    FailInvalid(file->path(), " names the checkpoint '", listed, "', whose files are not there; ",
                "give the .meta file of one that is");
  }
  if (!StaysInside(folder, listed)) {
    FailInvalid(file->path(), " names a checkpoint outside its folder; if that is the one you ",
                "mean, give it directly: ", ShellQuoted(as_written));
  }
  return as_written;
}

std::string PrefixInFolder(const std::string& folder) {
  const std::string state = JoinPath(folder, "checkpoint");
  if (IsPresent(state) && !IsFolder(state)) return PrefixFromState(OpenModelFile(state));
  std::set<std::string> found;
  for (const std::string& name : ListFolder(folder)) {
    // macOS puts a "._" twin of each file into archives.
    if (PrefixOfFile(name) != name && !name.starts_with("._")) {
      found.insert(JoinPath(folder, PrefixOfFile(name)));
    }
  }
  const std::vector<std::string> prefixes(found.begin(), found.end());
  if (prefixes.empty()) {
    FailInvalid("the folder ", folder, " holds no checkpoint and no saved_model.pb; it has ",
                ListFolder(folder).empty() ? "nothing" : ListOf(ListFolder(folder)),
                "; give the model's own file or folder, unpacked");
  }
  if (prefixes.size() > 1)
    FailUsage(folder, " holds several checkpoints; name one: ", ListOf(prefixes));
  return prefixes[0];
}

// Whether the other files of this checkpoint or SavedModel are in the same folder.
bool HasOtherParts(const std::string& path) {
  const std::string name = BaseName(path);
  if (name.starts_with("saved_model.pb")) return IsFolder(JoinPath(ParentPath(path), "variables"));
  const std::string prefix = PrefixOfFile(path);
  return IsPresent(prefix + ".meta") + CheckpointFiles(prefix).size() > 1;
}

}  // namespace

bool NamesCheckpoint(const std::string& path) {
  std::string_view name = path;
  return IsPresent(path) ? name.ends_with(".index") || ConsumeShardSuffix(name) : HasAnyFile(path);
}

std::string PathToRead(std::string path) {
  if (IsFolder(path)) return path;
  while (path.ends_with('/')) path.pop_back();
  std::string real = RealPath(path);
  return !HasOtherParts(path) && HasOtherParts(real) ? real : path;
}

std::string FindCheckpointPrefix(const std::string& given) {
  std::string path = PathToRead(given);
  if (IsPresent(path + ".index")) return path;
  if (IsFolder(path)) return PrefixInFolder(path);
  if (PrefixOfFile(path) == path && IsPresent(path)) {
    const auto file = OpenModelFile(path);
    if (DetectFormat(*file) == FileFormat::kCheckpointState) return PrefixFromState(file);
  }
  std::string prefix = PrefixOfFile(path);
  if (!HasAnyFile(prefix)) {
    FailInvalid("there is no checkpoint at ", path,
                "; give its .meta file, its prefix or its folder");
  }
  return prefix;
}

std::vector<std::string> CheckpointFiles(const std::string& prefix) {
  const std::string folder = ParentPath(prefix);
  const std::string base = BaseName(prefix);
  std::vector<std::string> files;
  for (const std::string& name : ListFolder(folder)) {
    const std::string path = JoinPath(folder, name);
    if (PrefixOfFile(name) == base && !name.ends_with(".meta") && !IsFolder(path)) {
      files.push_back(path);
    }
  }
  return files;
}

std::unique_ptr<Checkpoint> OpenCheckpoint(const std::string& prefix) {
  if (IsPresent(prefix + ".index")) return OpenBundle(prefix);
  const std::vector<std::string> files = CheckpointFiles(prefix);
  std::string_view stem = files.empty() ? std::string_view() : files[0];
  const bool is_sharded = ConsumeShardSuffix(stem);
  if (files.empty() || stem.ends_with(".data")) {
    FailInvalid(prefix, ".index is missing; copy it there with its .data files");
  }
  int count = 0;
  if (!is_sharded || !absl::SimpleAtoi(files[0].substr(files[0].size() - kShardDigits), &count) ||
      count == 0) {
    return OpenV1Checkpoint({files[0]});
  }
  std::vector<std::string> shards;
  shards.reserve(count);
  for (int id = 0; id < count; ++id) {
    shards.push_back(absl::StrFormat("%s-%05d-of-%05d", prefix, id, count));
  }
  return OpenV1Checkpoint(shards);
}

}  // namespace tf2onnx
