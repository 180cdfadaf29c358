"""Measuring and improving a catalog."""
