"""The commands and scripts in the docs run, and their links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import keras
import pytest
import tensorflow as tf
from harness.checkpoints import Trained
from harness.converter import BINARY, ROOT, Model, assert_same
from harness.graphs import floats, save, v1

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    assert found
    return found


def run_script(script, **variables):
    path = [Path(sys.executable).parent, Path(BINARY).parent, os.environ["PATH"]]
    environment = {**os.environ, "PATH": os.pathsep.join(map(str, path)), **variables}
    command = ["bash", "-exc", script]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stderr


@pytest.fixture
def check_export():
    """Writes the models that the docs speak of."""
    with tf.Graph().as_default() as graph:
        tf.identity(tf.tanh(v1.placeholder(tf.float32, [None, 3], "x")))
    save(graph.as_graph_def(), "x.pb")
    Trained(lambda x: x @ v1.get_variable("w", [3, 4]), floats(2, 3), "train/model")
    keras.Sequential([keras.Input([3]), keras.layers.Dense(2)]).save("model.keras")
    module = tf.Module()
    module.kernel = tf.Variable(floats(3, 3, 3, 2))
    serve = tf.function(lambda image: tf.nn.conv2d(image, module.kernel, 8, "SAME"))
    spec = tf.TensorSpec([None, None, None, 3], name="image")
    tf.saved_model.save(module, "export", serve.get_concrete_function(spec))
    image = floats(1, 224, 224, 3)
    return lambda path: assert_same(Model(path)(image), [serve(image).numpy()])


def test_the_readme(check_export):
    start, use = blocks("README.md", "sh")
    Path("examples").symlink_to(ROOT / "examples")
    # The second command is the run that we are in.
    first, second = start.splitlines()
    assert shlex.split(second, comments=True) == ["tools/test"]
    clone = shlex.quote(str(ROOT))
    use = use.replace("pip install .", f"pip install {clone}")
    run_script(f"{clone}/{first}\n{use}", TF2ONNX_CPP_PYTHON=sys.executable)
    assert Model("tiny_cnn.onnx").ops["Conv"] > 0
    assert Model("x.onnx").opset == 11
    check_export("export.onnx")
    check_export("model.onnx")


def test_use_in_ci(check_export):
    run_script("".join(blocks("docs/ci.md", "sh")))
    check_export("export.onnx")
    check_export("model.onnx")


def test_the_python_api(check_export):
    Path("script.py").write_text("".join(blocks("docs/python-api.md", "python")))
    run_script("python script.py", PYTHONPATH=str(ROOT / "python"))
    check_export("model.onnx")
    assert list(Model("dense.onnx").outputs) == ["y"]


CHECKS_OF_RECIPES = """
from numpy.testing import assert_allclose
from tensorflow.compiler.tf2xla.python import xla

assert_allclose(scores, classifier(tf.constant(reviews)), 1e-5)
assert_allclose(ranks, ranker([pairs["user"], pairs["item"]]), 1e-5, 1e-7)
assert_allclose(smooth, [smoother(chunk) for _ in range(3)][-1]["smooth"], 1e-5)


# Has keras-hub's interface. Its next token is the sum of all before it, modulo 11.
class Adder(keras.Layer):
    backbone = type("Backbone", (), {"num_layers": 1, "num_heads": 1, "hidden_dim": 1})

    def call_with_cache(self, ids, cache, index):
        update = tf.reshape(tf.cast([ids, ids], tf.float32), [1, 1, 2, -1, 1, 1])
        cache = xla.dynamic_update_slice(cache, update, [0, 0, 0, index, 0, 0])
        total = tf.cast(tf.reduce_sum(cache[:, :, 0]), tf.int32)
        return tf.one_hot([[total % 11]], 11), None, cache


adder = Adder()
adder.build(None)
export_step(adder, "step")
tf2onnx_cpp.convert("step")
assert generate(onnxruntime.InferenceSession("step.onnx"), [1, 2], 4) == [1, 2, 3, 6, 1, 2]
"""


def test_the_recipes():
    Path("script.py").write_text("".join(blocks("docs/recipes.md", "python")) + CHECKS_OF_RECIPES)
    run_script("python script.py", PYTHONPATH=str(ROOT / "python"))


def test_the_architecture_shows_the_real_ir():
    page = "docs/architecture.md"
    Path("script.py").write_text(blocks(page, "python")[0])
    run_script("python script.py\n" + blocks(page, "sh")[0])
    dumps = [re.sub("  # .*", "", path.read_text()) for path in Path("ir").iterdir()]
    for listing in blocks(page, "ir"):
        assert any(listing in dump for dump in dumps), listing


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)# ]*)#?([^) ]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
