"""From a registry to the files of its package. Only `writer` changes the disk."""

from opgen.emit.files import Rendering, render

__all__ = ["Rendering", "render"]
