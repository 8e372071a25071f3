"""The Feast definitions that ship with Outfitter."""
