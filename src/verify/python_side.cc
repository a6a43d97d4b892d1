#include "verify/python_side.h"

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/atomic_file.h"
#include "base/error.h"
#include "base/file_system.h"
#include "base/mapped_file.h"
#include "base/os/own_program.h"
#include "verify/unzip.h"

namespace tf2onnx {
namespace {

std::vector<std::pair<std::string, std::string_view>> Sources() {
  return {
#include "python_sources.inc"
  };
}

// The wheel puts a script beside the command, whose first line the installer fills in.
std::string InstallingPython() {
  constexpr size_t kLongestLine = 4096;
  const std::string folder = ParentPath(os::OwnProgramPath());
  const std::string note = FirstBytes(JoinPath(folder, ".tf2onnx-cpp-python"), kLongestLine);
  if (folder.empty() || !note.starts_with("#!")) return "";
  // The line names a shell where uv finds the path too long, and is stale in a moved environment.
  std::string named = note.substr(2, note.find('\n') - 2);
  if (BaseName(named) != "sh" && PathExists(named)) return named;
  std::string beside = JoinPath(folder, "python");
  return PathExists(beside) ? beside : "";
}

}  // namespace

PythonSide::PythonSide(std::string python, const Log& log) : python_(std::move(python)), log_(log) {
  if (python_.empty()) python_ = EnvironmentVariable("TF2ONNX_CPP_PYTHON");
  if (python_.empty()) python_ = InstallingPython();
  if (python_.empty()) python_ = "python3";
  // The user may name a virtual environment's folder.
  if (IsFolder(python_) && PathExists(JoinPath(python_, "bin/python")))
    python_ = JoinPath(python_, "bin/python");
}

void PythonSide::Write(const std::string& name, std::string_view content) const {
  MakeFolder(ParentPath(PathOf(name)));
  AtomicFile file(PathOf(name));
  file.Write(content);
  file.Commit();
}

// A file that was read must not be written again: that would look like an input that changed.
std::string PythonSide::FreshPath(const std::string& stem) const {
  int number = 0;
  while (PathExists(PathOf(absl::StrCat(stem, number)))) ++number;
  return PathOf(absl::StrCat(stem, number));
}

std::string PythonSide::Run(std::vector<std::string> arguments, const PythonTask& task) const {
  constexpr std::ptrdiff_t kMostLines = 8;
  arguments.insert(arguments.begin(), python_);
  const std::string log = FreshPath("log");
  const auto [started, problem] = RunProcess(arguments, log);
  if (!started) FailUsage("can't run ", python_, ": ", problem, ".\n", task.needs);
  const auto printed = MappedFile::Open(log);
  const std::vector<std::string_view> lines =
      absl::StrSplit(printed->bytes(), '\n', absl::SkipWhitespace());
  for (const std::string_view line : lines) log_.Detail(python_, ": ", line);
  if (problem.empty()) return "";
  const auto first = lines.end() - std::min(kMostLines, std::ssize(lines));
  // The "|" sets these lines apart from ours, as a runtime may print a model's text.
  return absl::StrCat(python_, " ended with ", problem, lines.empty() ? "" : ", after\n  | ",
                      absl::StrJoin(first, lines.end(), "\n  | "));
}

std::string PythonSide::Unpack(const std::string& archive) const {
  const std::string folder = PathOf("unpacked");
  Unzip(archive, folder);
  for (const std::string& name : ListFolder(folder)) {
    if (name.ends_with(".onnx")) return JoinPath(folder, name);
  }
  FailInvalid("the archive ", archive, " holds no .onnx file");
}

std::string PythonSide::Ask(std::vector<std::string> arguments, const PythonTask& task) const {
  for (const auto& [name, content] : Sources()) Write(name, content);
  const std::string result = FreshPath("result");
  arguments.insert(arguments.begin(), {PathOf("run_verification.py"), "--result=" + result});
  const std::string problem = Run(arguments, task);
  // The script creates the file at its start, and fills it at its end.
  if (!PathExists(result))
    FailUsage((problem.empty() ? python_ + " is no Python" : problem).c_str(), "\n", task.needs);
  const auto findings = MappedFile::Open(result);
  if (!findings->bytes().ends_with('}')) {
    FailUnsupported("can't ", task.verb, ": ", problem.c_str(), "\n", task.likely_cause);
  }
  return std::string(findings->bytes());
}

}  // namespace tf2onnx
