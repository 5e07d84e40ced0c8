"""Machine learning that trains on the board."""

__version__ = "0.1.0"
