"""Encoding a shop's pictures and text on Ray Train, and the cache of their vectors."""
