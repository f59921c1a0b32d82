"""Measuring and choosing variants."""
