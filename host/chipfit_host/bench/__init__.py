"""Measures chipfit: its Xtensa code under QEMU, and its time on a board."""
