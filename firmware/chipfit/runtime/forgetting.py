"""Gives back the memory of code that was needed only for a while."""

import chipfit
from chipfit.archive import modules
from chipfit.runtime import loaded_kernels
from chipfit.runtime.unloading import unload, unload_all_setup


class TemporaryModules:
    """`with TemporaryModules():` forgets the modules that were first loaded inside the block.

    No instance of their classes may outlive it, since loading them again makes new classes.
    Machine code stays: MicroPython frees it only at a reset.
    """

    def __enter__(self) -> None:
        unload_all_setup()
        self.modules, self.names = list(modules.values()), list(chipfit.__dict__)

    def __exit__(self, *_: object) -> None:
        kept = self.modules + list(loaded_kernels.values())
        unload([unit for unit in modules.values() if unit not in kept])
        # A build that is not packed has its submodules there, and keeps them.
        for name in list(chipfit.__dict__) if "runtime" in modules else ():
            if name not in self.names:
                delattr(chipfit, name)
