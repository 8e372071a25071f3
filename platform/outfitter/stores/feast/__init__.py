"""A home's Feast repository, its snapshots and online rows, and the shop's own features."""
