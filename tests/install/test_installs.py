"""Each way to install gives a converter that needs neither the checkout nor TensorFlow."""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import tensorflow as tf
from harness.converter import ROOT, Model, assert_same
from harness.graphs import Frozen, floats
from harness.raw_graphs import RawGraph

BARE = {"PATH": "/usr/bin:/bin"}
GLIBC = re.compile(r"/(ld-linux|lib(c|dl|m|pthread|rt)\.so)")


def call(*command, **options):
    result = subprocess.run(command, capture_output=True, timeout=900, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def of_the_build(variable):
    cache = (ROOT / "build/release/CMakeCache.txt").read_text()
    return re.search(rf"^{variable}:\w+=(.*)", cache, re.M)[1]


def assert_self_contained(binary, folder):
    libraries = re.findall(r"=> (/.*) \(", call("ldd", binary, env=BARE).decode())
    others = [Path(path).resolve() for path in libraries if not GLIBC.search(path)]
    assert others
    assert [path for path in others if not path.is_relative_to(Path(folder).resolve())] == []
    return others


@pytest.fixture
def graph():
    graph = Frozen(lambda x: tf.tanh(x @ floats(3, 2)), floats(4, 3))
    graph.save("model.pb")
    return graph


def assert_converts(graph, *command):
    Path("out.onnx").unlink(missing_ok=True)
    call(*command, env=BARE)
    assert_same(Model("out.onnx")(*graph.arrays), graph.expected())


def assert_verifies_with(python, command):
    """No environment here has the runtimes, so the complaint tells which Python was asked."""
    result = subprocess.run(
        [command, "verify", "model.pb", "--onnx", "out.onnx"], capture_output=True, env=BARE
    )
    assert f"{python} lacks numpy".encode() in result.stderr


def assert_installed(graph, prefix, python, **variables):
    command, flags = Path(prefix, "bin/tf2onnx-cpp"), ["model.pb", "--output", "out.onnx"]
    assert command.read_bytes().startswith(b"\x7fELF")
    assert_converts(graph, command, "convert", *flags)
    assert_verifies_with(python, command)
    python = ["env", *(f"{name}={value}" for name, value in variables.items()), python]
    assert_converts(graph, *python, "-m", "tf2onnx_cpp", "convert", *flags)
    assert_converts(graph, *python, "-m", "tf2onnx_cpp.convert", *flags)
    script = "import tf2onnx_cpp; tf2onnx_cpp.convert('model.pb', 'out.onnx')"
    assert_converts(graph, *python, "-c", script)
    return assert_self_contained(command, prefix)


def test_the_wheel(graph):
    call(ROOT / "tools/package", "wheel", "dist")
    (wheel,) = Path("dist").iterdir()
    assert wheel.stat().st_size < 20e6
    assert sum(name.endswith("/tf2onnx-cpp") for name in zipfile.ZipFile(wheel).namelist()) == 1
    call(sys.executable, "-m", "venv", "an env")
    python = Path("an env/bin/python").absolute()
    install = [python, "-m", "pip", "install", "--no-index", wheel]

    call(*install, "--target", "target")
    assert_installed(graph, "target", python, PYTHONPATH="target")
    # As --user lays it out, which pip refuses in a virtual environment.
    call(*install, "--prefix", "user")
    (packages,) = Path("user").glob("lib/*/site-packages")
    assert_installed(graph, "user", python, PYTHONPATH=packages)

    call(*install)
    members = zipfile.Path(wheel).glob("*.dist-info/licenses/licenses/README.md")
    licensed = re.findall(r"`(lib[^`]*\*)`", next(members).read_text())
    for library in assert_installed(graph, "an env", python):
        assert any(map(library.match, licensed)), f"{library.name} lacks a licence"

    # As pipx offers the command.
    Path("link").symlink_to("an env/bin/tf2onnx-cpp")
    assert_converts(graph, "./link", "convert", "model.pb", "--output", "out.onnx")
    assert_verifies_with(python, "./link")
    moved = Path("an env").rename("moved").absolute()
    assert_verifies_with(moved / "bin/python", moved / "bin/tf2onnx-cpp")
    call(moved / "bin/python", "-m", "pip", "uninstall", "--yes", "tf2onnx-cpp")
    assert [path for path in moved.rglob("*tf2onnx*") if path.is_file()] == []


def test_the_archive(graph):
    call(ROOT / "tools/package", "archive", "dist")
    (archive,) = Path("dist").iterdir()
    shutil.unpack_archive(archive, "unpacked", filter="data")
    (folder,) = Path("unpacked").iterdir()
    folder.rename("moved here")
    Path("link").symlink_to("moved here/bin/tf2onnx-cpp")
    assert_self_contained("moved here/bin/tf2onnx-cpp", "moved here")
    assert_converts(graph, "./link", "convert", "model.pb", "--output", "out.onnx")


def test_the_cmake_package(graph):
    cmake = of_the_build("CMAKE_COMMAND")
    call(cmake, "--install", ROOT / "build/release", "--prefix", Path("installed").resolve())
    prefix = Path("installed").rename("moved").resolve()
    shutil.copytree(ROOT / "examples/cpp", "project")
    tools = [
        f"-D{name}={of_the_build(name)}" for name in ("CMAKE_CXX_COMPILER", "CMAKE_MAKE_PROGRAM")
    ]
    call(cmake, "-S", "project", "-B", "built", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}", *tools)
    call(cmake, "--build", "built")

    assert_converts(graph, "built/from_path", "model.pb", "out.onnx")
    from_memory = call("built/from_memory", input=Path("model.pb").read_bytes())
    assert from_memory == Path("out.onnx").read_bytes()

    raw, x, gain = RawGraph((None, 3)), floats(2, 3), floats(3)
    path, *_ = raw.save(raw.add("RmsNorm", raw.x, raw.constant(gain, tf.float32), epsilon=0.5))
    call("built/custom_op", path, "out.onnx")
    expected = x * tf.math.rsqrt(tf.reduce_mean(x * x, -1, keepdims=True) + 0.5) * gain
    assert_same(Model("out.onnx")(x), [expected.numpy()])
