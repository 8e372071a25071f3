"""Scoring candidates, choosing a list from them, and measuring it."""
