import pytest
from harness.warm_python import warm_python


@pytest.fixture(scope="session")
def judge():
    with warm_python() as python:
        yield python
