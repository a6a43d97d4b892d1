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


def test_the_wheel(graph):
    call(ROOT / "tools/package", "wheel", "dist")
    (wheel,) = Path("dist").iterdir()
    assert wheel.stat().st_size < 20e6
    call(sys.executable, "-m", "venv", "an env")
    call("an env/bin/pip", "install", "--no-index", wheel)

    flags = ["model.pb", "--output", "out.onnx"]
    assert_converts(graph, "an env/bin/tf2onnx-cpp", "convert", *flags)
    assert_converts(graph, "an env/bin/python", "-m", "tf2onnx_cpp.convert", *flags)
    script = "import tf2onnx_cpp; tf2onnx_cpp.convert('model.pb', 'out.onnx')"
    assert_converts(graph, "an env/bin/python", "-c", script)

    (binary,) = Path("an env/lib").resolve().glob("python3.??/*/tf2onnx_cpp/bin/*")
    members = zipfile.Path(wheel).glob("*.dist-info/licenses/licenses/README.md")
    licensed = re.findall(r"`(lib[^`]*\*)`", next(members).read_text())
    for library in assert_self_contained(binary, "an env"):
        assert any(map(library.match, licensed)), f"{library.name} lacks a licence"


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
