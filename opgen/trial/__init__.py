"""Draws calls, runs a kernel on them and judges it. For `tune`, `verify` and `deploy`."""
