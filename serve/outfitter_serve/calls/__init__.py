"""Calls from one deployment to another."""
