import contextlib
import os

import pytest

# Read when the runtimes load. What they compute stays as users have it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
os.environ["CUDA_VISIBLE_DEVICES"] = ""

pytest.register_assert_rewrite("harness")


def pytest_addoption(parser):
    parser.addoption("--all-opsets", action="store_true", help="try op cases at every opset")
    parser.addoption(
        "--cases", action="append", default=[], help="a folder of cases whose advice is followed"
    )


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
