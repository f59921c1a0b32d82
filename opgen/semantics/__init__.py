"""What the expressions of an entry with a kernel mean.

Inference is lowered once, to steps that are printed both as Python and as C++.
"""

from opgen.semantics.analyse import analyse
from opgen.semantics.model import Analysis

__all__ = ["Analysis", "analyse"]
