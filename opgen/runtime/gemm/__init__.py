"""Choosing a variant of a built-in GEMM for a call."""
