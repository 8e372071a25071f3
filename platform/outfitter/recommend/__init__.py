"""Answering queries and taking changes, for the server and for Python callers alike."""
