"""Runs a kernel on data of its own, and judges the result. For `tune` and `verify`."""
