"""Opening a file of any kind, and reading its cells. Nothing here knows a shop system."""
