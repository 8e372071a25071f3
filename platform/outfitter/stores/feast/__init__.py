"""A home's Feast repository, its snapshots and online rows, and the shop's own features."""

import sys
from functools import partial
from importlib import import_module
from types import ModuleType

# Feast's own module of this name imports PyTorch at once, which costs every replica seconds and 200 MB. This one
# imports it when a caller asks Feast for tensors. It must be in place before Feast is imported.
_lazy = ModuleType("feast.torch_wrapper")
vars(_lazy)["get_torch"] = partial(import_module, "torch")
sys.modules.setdefault(_lazy.__name__, _lazy)
