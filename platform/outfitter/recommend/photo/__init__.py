"""Encoding pictures and text while serving."""
