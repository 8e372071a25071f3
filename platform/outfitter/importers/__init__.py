"""`outfitter import`: shop systems' exports become a plain shop folder, or are added to one."""

from outfitter.importers.options import Options, Report
from outfitter.importers.run import import_files

__all__ = ["Options", "Report", "import_files"]
