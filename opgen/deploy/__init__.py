"""Compiling a package's kernels ahead of time."""
