"""Where an entry holds: on one model of device, and for one text of its kernel."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from opgen.files import digest, digest_of
from opgen.resources import get_include
from opgen.runtime.kernels import Backend, Route
from opgen.runtime.native import EMULATE, targets

_INCLUDE = re.compile(
    rb'(?m)^(?:\xef\xbb\xbf)?[ \t]*#[ \t]*include[ \t]*["<]([^">\r\n]+)'
)


def device_name(route: Route) -> str:
    """Raises `ToolchainError` if the route's GPU is not this machine's."""
    if route.device == "cpu":
        return targets.processor_name()
    return (
        "CUDA emulator" if route.target == EMULATE else targets.gpu_name(route.ordinal)
    )


def kernel_digest(package: Path, backend: Backend) -> str:
    """Of the stub, all that it includes, the flags and the space. It needs no compiler.

    opgen's own headers count only for a built-in kernel, so that a user's entries
    outlast an upgrade. The package's name and a checkout's line endings never count.
    """
    roots = [package / backend.stub]
    folders = [package, *(package / each for each in backend.include_dirs)]
    if backend.is_builtin:
        folders.append(Path(get_include()))
        roots += (folders[-1] / "opgen" / backend.device / "gemm").glob("*.h")
    namespace = backend.function.partition("::")[0].encode()
    texts = (
        text.replace(namespace, b"").replace(b"\r\n", b"\n")
        for text in _texts_under(roots, folders)
    )
    space = backend.space and backend.space.to_data()
    return digest_of(sorted(map(digest, texts)), backend.flags, space)[:16]


def _texts_under(roots: list[Path], folders: list[Path]) -> Iterator[bytes]:
    waiting, seen = [*roots], set()
    while waiting:
        if (path := waiting.pop().resolve()) in seen:
            continue
        seen.add(path)
        yield (text := path.read_bytes())
        for name in map(os.fsdecode, _INCLUDE.findall(text)):
            found = (folder / name for folder in (path.parent, *folders))
            waiting += [*filter(Path.is_file, found)][:1]
