"""Saved lists with their rules, experiments on them, and what those earned."""
