"""Kernels that only learning needs, a group to a file."""
