"""A whole build: read the specs, render them and write what changed."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from opgen.building import stamps
from opgen.cache_folder import cache_folder
from opgen.diagnostics import Diagnostic
from opgen.files import digest, replace_file

if TYPE_CHECKING:
    from opgen.emit.writer import Change


class Outcome(NamedTuple):
    folder: Path
    changes: Sequence["Change"]
    warnings: Sequence[Diagnostic]
    # Files that were edited by hand, and where a copy of each edit was kept.
    rescued: Mapping[str, Path]


def default_output(specs: Sequence[Path]) -> Path:
    return specs[0].parent / "generated"


def build(
    specs: Sequence[Path],
    output: Path | None = None,
    *,
    compat: Path | None = None,
    write: bool = True,
) -> Outcome:
    """Generates the package. Without `write`, it only tells what would change."""
    started = time.time_ns()
    output = output or default_output(specs)
    request = stamps.request_digest(specs, compat, output)
    last = stamps.read(output)
    if last and last.holds(request, output):
        return Outcome(output, (), last.warnings, {})

    # These take longer to import than all of the above takes to run.
    from opgen import emit
    from opgen.emit import writer
    from opgen.registry import load

    registry = load(*specs, compat=compat)
    rendering = emit.render(registry, output.resolve().name)
    files = writer.with_listing(rendering.files)
    if not write:
        return Outcome(output, writer.plan(output, files), registry.warnings, {})

    inputs = stamps.input_states(rendering.inputs, started)
    outputs = {name: digest(data) for name, data in files.items()}
    with writer.locked(output):
        changes = writer.plan(output, files)
        rescued = _rescue_edits(changes, stamps.read(output))
        stamps.forget(output)
        writer.apply(output, changes)
        stamps.write(output, stamps.Stamp(request, inputs, outputs, registry.warnings))
    return Outcome(output, changes, registry.warnings, rescued)


def _rescue_edits(
    changes: Sequence["Change"], last: stamps.Stamp | None
) -> dict[str, Path]:
    rescued = {}
    for name, old, _ in changes:
        if last and old and name in last.outputs and digest(old) != last.outputs[name]:
            rescued[name] = copy = rescue_folder() / digest(old) / Path(name).name
            copy.parent.mkdir(parents=True, exist_ok=True)
            replace_file(copy, old)
    return rescued


def rescue_folder() -> Path:
    return cache_folder() / "edits"
