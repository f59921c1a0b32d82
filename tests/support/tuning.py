"""Calls and entries for tests of the tuner."""

from opgen.runtime.tuning.calls import Layout, Signature
from opgen.runtime.tuning.entries import Entry


def call_of(*shape, dtype="float32", strides=None, **attributes):
    return Signature(
        "scale", {"x": Layout.of(dtype, shape, strides), "y": None}, attributes
    )


def entry_of(call, tile=1, **fields):
    entry = Entry("Some CPU", "abc", call, {"tile": tile}, True, True, 1.5, 2.5)
    return entry._replace(**fields)
