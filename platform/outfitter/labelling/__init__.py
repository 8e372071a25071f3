"""Inferring the slots and audiences that a shop does not state."""
