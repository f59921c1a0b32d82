"""Runs the compiler once, and learns which files it read."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

from opgen.files import digest
from opgen.runtime.native.commands import command, find_compiler, search_path, target_of
from opgen.runtime.native.compilation import EMULATE, Compilation
from opgen.runtime.native.entries import Record
from opgen.runtime.native.errors import CompileError
from opgen.runtime.native.fingerprints import fingerprint

_PATIENCE_SECONDS = 3
_DEPFILE_FLAGS = ("-MD", "-MF", "unit.d")
# The compiler sees each include folder through a link of this form. That keeps paths
# out of binaries, and out of the shell through which nvcc runs its steps.
_LINK = re.compile(r"(?<![\w/])(?:\./)?include_(\d+)/")


def compile_in(
    work: Path, compilation: Compilation, quiet: bool
) -> tuple[bytes, Record]:
    """Compiles in the empty folder `work`. Returns the binary and its record."""
    folders = search_path(compilation)
    links = [f"include_{index}" for index in range(len(folders))]
    for link, folder in zip(links, folders, strict=True):
        (work / link).symlink_to(folder)
    source = "unit.cu" if compilation.device == "cuda" else "unit.cc"
    (work / source).write_text(compilation.text, encoding="utf-8")

    def run(source: str, output: str, *flags: str) -> str:
        argv = [*command(compilation, source, output, include_dirs=links), *flags]
        status, printed = _run(argv, work, None if quiet else compilation.name)
        log = _LINK.sub(lambda link: f"{folders[int(link[1])]}/", printed)
        if status:
            raise CompileError(_failure(compilation, status, log))
        return log

    while True:
        started = time.time_ns()
        if compilation.target == EMULATE:
            log = run(source, "unit.ii", "-E", *_DEPFILE_FLAGS)
            _translate(work / "unit.ii")
            log += run("unit.ii", "unit.so")
        else:
            log = run(source, "unit.so", *_DEPFILE_FLAGS)
        paths = _read_depfile(work / "unit.d")
        names = sorted({_LINK.sub("", path, count=1) for path in paths} - {source})
        contents = fingerprint(names, folders)
        # A file that was saved meanwhile may not be what the compiler read.
        if not any(_changed_since(started, work / path) for path in paths):
            break

    binary = (work / "unit.so").read_bytes()
    return binary, Record(
        compilation.name,
        compilation.device,
        target_of(compilation),
        find_compiler(compilation).summary,
        names,
        contents,
        digest(binary),
        log,
    )


def _translate(preprocessed: Path) -> None:
    from opgen.runtime.emulation import translate

    text = os.fsdecode(preprocessed.read_bytes())
    preprocessed.write_bytes(os.fsencode(translate(text)))


def _run(argv: list[str], work: Path, announce: str | None) -> tuple[int, str]:
    with subprocess.Popen(
        argv,
        cwd=work,
        env=os.environ | {"TMPDIR": ".", "LC_ALL": "C"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            output, _ = process.communicate(timeout=_PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            if announce:
                print(f"opgen: compiling {announce}, once...", file=sys.stderr)
            output, _ = process.communicate()
    return process.returncode, output


def _failure(compilation: Compilation, status: int, log: str) -> str:
    if status < 0:
        log += f"The compiler was killed by signal {-status}."
    target = target_of(compilation)
    return f"{compilation.name} did not compile for {target}:\n{log.rstrip()}"


def _read_depfile(path: Path) -> list[str]:
    """The prerequisites of a rule for make."""
    _, _, listed = os.fsdecode(path.read_bytes()).replace("\\\n", " ").partition(":")
    words = re.findall(r"(?:\\ |[^ \t\n])+", listed)
    return [re.sub(r"\\([ #])|\$(\$)", r"\1\2", word) for word in words]


def _changed_since(started: int, path: Path) -> bool:
    # nvcc also lists the names in #line directives, which need not exist.
    return path.exists() and started < path.stat().st_ctime_ns <= time.time_ns()
