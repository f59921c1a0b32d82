"""Tests kernels against their references, on calls drawn from their entries."""
