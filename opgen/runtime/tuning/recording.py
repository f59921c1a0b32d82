"""`OPGEN_RECORD`: a line of JSON for each distinct call, never with a tensor's data."""

import json
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from opgen.runtime.call import Call
from opgen.runtime.kernels import Route
from opgen.runtime.meta import Meta
from opgen.runtime.tuning.calls import Plain, Signature, canonical_json
from opgen.runtime.tuning.encoding import attributes_of, encode
from opgen.runtime.tuning.entries import FORMAT, TuningWarning, newer_format

# A call that has been forgotten is merely written again.
_REMEMBERED = 4096
_written: set[tuple[str, str, str]] = set()


class Recorded(NamedTuple):
    """All that it takes to make a call again."""

    call: Signature
    # "cpu" or "cuda".
    device: str
    # The attributes that the key does not hold whole.
    others: Mapping[str, Plain]


def of(call: Call, route: Route, out: Meta | None) -> Recorded:
    signature, every = encode(call, route, out), attributes_of(call).items()
    others = {
        name: v for name, v in every if (name, v) not in signature.attributes.items()
    }
    return Recorded(signature, route.device, others)


def record(path: str, recorded: Recorded) -> None:
    identity = path, recorded.device, recorded.call.key
    if identity in _written:
        return
    if len(_written) >= _REMEMBERED:
        _written.clear()
    _written.add(identity)
    line = {
        "format": FORMAT,
        "call": recorded.call.to_json(),
        "device": recorded.device,
        "others": recorded.others,
    }
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        # One unbuffered append, so that the lines of several processes never mix.
        with Path(path).open("ab", buffering=0) as file:
            file.write(f"{canonical_json(line)}\n".encode())
    except OSError as error:
        warnings.warn(f"OPGEN_RECORD: {error}", TuningWarning, stacklevel=2)


def read(path: Path) -> Iterator[Recorded]:
    """Each line's call. A damaged line, as a killed program leaves, is a warning."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    yield _recorded(line, f"{path}:{number}")
            except (ValueError, RecursionError) as error:
                message = f"{path}:{number} is not a recorded call: {error}"
                warnings.warn(message, TuningWarning, stacklevel=2)


def _recorded(line: str, where: str) -> Recorded:
    match json.loads(line):
        case {"format": int(version)} if version > FORMAT:
            raise newer_format(where, version)
        case {"call": call, "device": "cpu" | "cuda" as device, "others": dict(others)}:
            return Recorded(Signature.from_json(call), device, others)
    raise ValueError("it needs `call`, `device` and `others`")
