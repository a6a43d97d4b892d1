import contextlib
import os
import zlib
from collections import defaultdict

import pytest

# Read when the runtimes load. What they compute stays as users have it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
os.environ["CUDA_VISIBLE_DEVICES"] = ""

pytest.register_assert_rewrite("harness")

# --quick leaves these out, as each of their tests takes seconds.
SLOW = (
    "install",
    "docs",
    "random_graphs",
    "test_mutations.py",
    "test_generated_tables.py",
    "test_op_list.py",
    "test_applications.py",
    "test_resnet.py",
    "test_networks.py",
    "test_limits.py",
)
QUICK_TESTS_PER_FILE = 1


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run a fixed sample from each file")
    parser.addoption("--all-opsets", action="store_true", help="try op cases at every opset")
    parser.addoption("--all-applications", action="store_true", help="try all of Keras's models")
    parser.addoption(
        "--cases", action="append", default=[], help="a folder of cases whose advice is followed"
    )


def pytest_ignore_collect(collection_path, config):
    return (config.getoption("--quick") and collection_path.name in SLOW) or None


def pytest_collection_modifyitems(config, items):
    """The sample goes by a hash of each name, so a new test seldom changes it."""
    if not config.getoption("--quick"):
        return
    files = defaultdict(list)
    for item in sorted(items, key=lambda item: zlib.crc32(item.name.encode())):
        if len(files[item.path]) < QUICK_TESTS_PER_FILE or item.path.name == "test_layering.py":
            files[item.path].append(item)
    config.hook.pytest_deselected(items=[item for item in items if item not in files[item.path]])
    items[:] = [item for item in items if item in files[item.path]]


@pytest.fixture
def opsets(request):
    from harness.converter import NEWEST_OPSET

    if request.config.getoption("--all-opsets"):
        return range(7, NEWEST_OPSET + 1)
    return (7, 11, 15, NEWEST_OPSET)


@pytest.fixture(params=["Switch", "If"])
def either_control_flow(request):
    from harness.control_flow import switches_and_frames

    with switches_and_frames() if request.param == "Switch" else contextlib.nullcontext():
        yield


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
