"""CRAFT: the networks that learn from pairs what goes with a garment."""
