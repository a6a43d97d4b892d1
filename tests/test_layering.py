"""Data moves one way: see the table of folders in docs/architecture.md."""

import ast
import graphlib
import re
from collections import Counter

import pytest
from harness.converter import ROOT

SOURCES = ROOT / "src"
STAGES = re.search(r"foreach\(stage ([^)]*)", (SOURCES / "CMakeLists.txt").read_text())[1].split()
FORMATS = {"keras", "onnx", "tensorflow", "tfjs", "tflite"}
# A TensorFlow.js model holds a TensorFlow graph or a Keras model.
BUILT_ON = {"tfjs": {"keras", "tensorflow"}}
# These stages gather the formats. All others keep each format in a subfolder of its own.
JOIN_FORMATS = ("pipeline", "verify", "api")
KNOW_PROTOBUF = ("onnx_ops/libonnx.cc", "onnx_ops/schemas.cc", "tf_ops/", "loader/", "emitter/")
FOLDERS = sorted({path.parent.relative_to(SOURCES).as_posix() for path in SOURCES.rglob("*.cc")})


def sources_of(folder):
    return sorted(path for path in (SOURCES / folder).iterdir() if path.suffix in (".cc", ".h"))


def includes_of(folder):
    return [
        (f"{folder}/{path.name}", header)
        for path in sources_of(folder)
        for header in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)
    ]


def links_of(folder):
    text = (SOURCES / folder / "CMakeLists.txt").read_text()
    return {name for name in re.findall(r"[\w:/]+", text.partition(")")[0]) if name in FOLDERS}


def stage_of(folder):
    return STAGES.index(folder.split("/")[0])


def test_every_folder_belongs_to_a_stage():
    assert {folder.split("/")[0] for folder in FOLDERS} == set(STAGES)


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_links_the_folders_that_it_includes(folder):
    included = {header.rpartition("/")[0] for _, header in includes_of(folder)}
    assert included.intersection(FOLDERS) - {folder} == links_of(folder)


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_links_no_later_stage(folder):
    assert [linked for linked in links_of(folder) if stage_of(linked) > stage_of(folder)] == []


@pytest.mark.parametrize("folder", [name for name in FOLDERS if not name.startswith(JOIN_FORMATS)])
def test_a_format_links_no_other_format(folder):
    own = FORMATS.intersection(folder.split("/"))
    own |= {base for name in own for base in BUILT_ON.get(name, ())}
    if own:
        assert [x for x in links_of(folder) if FORMATS.intersection(x.split("/")) - own] == []


@pytest.mark.parametrize("folder", [name for name in FOLDERS if name != "base/os"])
def test_only_base_os_includes_the_headers_of_a_system(folder):
    names = "sys/.+|dirent|dlfcn|fcntl|fnmatch|iconv|poll|pthread|signal|spawn|unistd|windows"
    system = re.compile(rf"#include <(({names})\.h|csignal)>")
    assert [path.name for path in sources_of(folder) if system.search(path.read_text())] == []


def test_the_command_uses_only_the_public_api():
    assert links_of("cli") == set()


@pytest.mark.parametrize("folder", FOLDERS)
def test_protobuf_stays_at_the_borders(folder):
    uses = [s for s, header in includes_of(folder) if re.search(r"^(google|onnx)/|\.pb\.h", header)]
    assert [source for source in uses if not source.startswith(KNOW_PROTOBUF)] == []


@pytest.mark.parametrize("folder", FOLDERS)
def test_the_files_of_a_folder_share_no_private_function_name(folder):
    """A folder is compiled as one file, where two such functions would become overloads."""
    private = re.compile(r"^namespace \{\n(.*?)^\}  // namespace$", re.DOTALL | re.MULTILINE)
    function = re.compile(r"^[A-Za-z\[][^\n(=]*?[ *&](\w+)\(", re.MULTILINE)
    counts = Counter(
        name
        for path in sources_of(folder)
        for name in set(function.findall("".join(private.findall(path.read_text()))))
    )
    assert [name for name, count in counts.items() if count > 1] == []


def test_python_modules_import_each_other_in_no_circle():
    package = ROOT / "python"
    paths = {
        ".".join(path.relative_to(package).with_suffix("").parts).removesuffix(".__init__"): path
        for path in package.rglob("*.py")
    }

    def imports_of(module):
        folder = paths[module].parent.relative_to(package).parts
        for node in ast.walk(ast.parse(paths[module].read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                above = folder[: len(folder) + 1 - node.level] if node.level else ()
                base = ".".join([*above, *filter(None, [node.module])])
                for alias in node.names:
                    yield f"{base}.{alias.name}" if f"{base}.{alias.name}" in paths else base

    graph = {module: set(imports_of(module)).intersection(paths) for module in paths}
    assert any(graph.values())
    graphlib.TopologicalSorter(graph).prepare()
