"""Runs clang-tidy on what has changed since it last passed. tools/lint prepares build/lint.

Most of clang-tidy's time goes into headers, so the files of a folder are checked together, included
in one file. Each is also parsed alone, which finds a missing include, and runs the one check that
ignores included files. That run gets the libraries' headers precompiled, as the build does.
"""

from __future__ import annotations

import argparse
import functools
import hashlib
import json
import os
import platform
import re
import shlex
import subprocess
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/lint"
ALONE = "--checks=-*,misc-unused-using-decls"
PRECOMPILING = threading.Lock()


def digest(text: str) -> str:
    """Leaves out the checkout's path, so that checkouts share their stamps."""
    return hashlib.sha256(text.replace(str(ROOT), "").encode()).hexdigest()


@functools.cache
def digest_of_file(path: Path) -> str:
    return digest(path.read_text("latin-1")) if path.exists() else ""


def jobs(wanted: list[Path]) -> Iterator[list[str]]:
    """The arguments of each run of clang-tidy."""
    groups = defaultdict(list)
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        path, command = Path(entry["file"]), shlex.split(entry["command"])
        if BUILD not in path.parents and any(map(path.is_relative_to, wanted)):
            # Each of these has an entry point, so they can't be joined.
            is_program = path.name.endswith("_fuzzer.cc") or ROOT / "examples" in path.parents
            target = entry["file"] if is_program else entry["output"].partition(".dir/")[0]
            groups[target, tuple(command[1 : command.index("-o")])].append(path)
    for (target, flags), paths in sorted(groups.items(), key=lambda group: -len(group[1])):
        if len(paths) == 1:
            yield [str(paths[0]), "--", *flags]
            continue
        joined = BUILD / f"joined-{digest(repr((target, flags)))}.cc"
        joined.write_text("".join(f'#include "{path}"\n' for path in paths))
        yield ["--checks=-bugprone-suspicious-include", str(joined), "--", *flags]
        yield from ([ALONE, str(path), "--", *flags] for path in paths)


@functools.cache
def precompiled(flags: tuple[str, ...]) -> Path:
    """The headers of the build's precompiled one, apart from ours."""
    listed = re.findall(r"<(?!ir/)[\w/.]+>", (ROOT / "src/CMakeLists.txt").read_text())
    header = BUILD / f"libraries-{digest(repr(flags))}.h"
    header.write_text("".join(f"#include {name}\n" for name in listed))
    result = header.with_suffix(".pch")
    command = ["clang++-22", "-xc++-header", "-fpch-instantiate-templates", *flags]
    subprocess.run([*command, header, "-o", result], check=True)
    return result


def passes(command: list[str], stamps: Path, version: str) -> bool:
    """A stamp lists the files that a passed run has read, each with the digest of its content."""
    name = digest(repr((command, version)))
    stamp, depfile = stamps / f"clang-tidy-{name}", BUILD / f"{name}.d"
    if stamp.exists():
        read = json.loads(stamp.read_text())
        if all(digest_of_file(ROOT / path) == read[path] for path in read):
            return True
    if ALONE in command:
        with PRECOMPILING:
            flags = tuple(command[command.index("--") + 1 :])
            command = [*command, "-include-pch", str(precompiled(flags))]
    result = subprocess.run([*command, f"-Wp,-MD,{depfile}"], cwd=BUILD, capture_output=True)
    if result.returncode != 0:
        sys.stderr.buffer.write(result.stdout + result.stderr)
        return False
    names = shlex.split(depfile.read_text().replace("\\\n", "").partition(": ")[2])
    paths = [(BUILD / each).resolve() for each in names]
    # The other headers are pinned, and the command names their environment.
    ours = [p for p in paths if p.is_relative_to(ROOT) and not p.name.startswith("libraries-")]
    read = {str(p.relative_to(ROOT)): digest_of_file(p) for p in ours}
    draft = stamp.with_suffix(f".{os.getpid()}")
    draft.write_text(json.dumps(read))
    draft.replace(stamp)
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toolchain", required=True, help="the GCC whose library clang reads")
    parser.add_argument("--stamps", type=Path, required=True, help="where passed runs are noted")
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT])
    options = parser.parse_args()
    options.stamps.mkdir(parents=True, exist_ok=True)
    # Read before clang-tidy reads them, so that an edit during the run is not noted as passed.
    for folder in ("src", "include", "tests", "examples"):
        for path in (*ROOT.glob(f"{folder}/**/*.h"), *ROOT.glob(f"{folder}/**/*.cc")):
            digest_of_file(path)
    version = subprocess.check_output(["clang-tidy", "--version"], text=True)
    version += digest_of_file(ROOT / ".clang-tidy")
    sysroot = f"{options.toolchain}/{platform.machine()}-conda-linux-gnu/sysroot"
    start = ["clang-tidy", "--quiet", f"--config-file={ROOT}/.clang-tidy"]
    end = [f"--gcc-toolchain={options.toolchain}", f"--sysroot={sysroot}", "-fno-caret-diagnostics"]
    commands = [[*start, *job, *end] for job in jobs([path.resolve() for path in options.paths])]
    if not commands:
        sys.exit("error: these paths hold no C++ source that the build knows")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda each: passes(each, options.stamps, version), commands))
    sys.exit(0 if all(results) else 1)


main()
