"""A Python for `--python` that has imported TensorFlow already, which saves seconds a run.

The program that the binary starts only hands its arguments to a server, which forks for each.
"""

import contextlib
import json
import os
import runpy
import socket
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

CLIENT = """#!{python} -S
import json, os, socket, sys
if sys.argv[1].startswith("-"):
    os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
with socket.socket(socket.AF_UNIX) as server:
    server.connect({address!r})
    socket.send_fds(server, [json.dumps([os.getcwd(), sys.argv[1:]]).encode()], [1])
    sys.exit(server.recv(1) != b"0")
"""


@contextlib.contextmanager
def warm_python():
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        address, client = f"{folder}/socket", Path(folder, "python")
        listener.bind(address)
        listener.listen()
        client.write_text(CLIENT.format(python=sys.executable, address=address))
        client.chmod(0o700)
        command = [sys.executable, __file__, str(listener.fileno())]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as server:
            try:
                yield client
            finally:
                server.kill()


def answer(connection):
    request, [log], *_ = socket.recv_fds(connection, 1 << 16, 1)
    os.dup2(log, 1)
    os.dup2(log, 2)
    folder, sys.argv = json.loads(request)
    os.chdir(folder)
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
        connection.send(b"0")
    except BaseException:
        traceback.print_exc()


def serve(listener):
    import onnxruntime  # noqa: F401
    import tensorflow  # noqa: F401

    while True:
        with listener.accept()[0] as connection:
            if os.fork() == 0:
                answer(connection)
                os._exit(0)
        os.wait()


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
