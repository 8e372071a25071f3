"""The catalogue as it stands, in memory, and the filters over it."""
