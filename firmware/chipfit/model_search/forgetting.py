"""Gives back the memory of code that was needed only for a while."""

import sys

import chipfit


class TemporaryModules:
    """`with TemporaryModules():` forgets the modules that were first imported inside the block.

    No instance of their classes may outlive it, since importing them again makes new classes.
    Machine code stays: MicroPython frees it only at a reset.
    """

    def __enter__(self) -> None:
        self._modules, self._names = list(sys.modules), list(chipfit.__dict__)

    def __exit__(self, *_: object) -> None:
        for name in sorted(sys.modules, reverse=True):
            folder, _, own = name.rpartition(".")  # type: ignore
            if name not in self._modules and folder.startswith("chipfit") and folder != "chipfit.loader":
                del sys.modules[name]
                delattr(sys.modules[folder], own)
        for name in list(chipfit.__dict__):
            if name not in self._names and " for " not in name:
                delattr(chipfit, name)
