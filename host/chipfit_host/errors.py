class ChipfitError(Exception):
    """A failure that the user can mend. The command line prints its message, without a traceback."""
