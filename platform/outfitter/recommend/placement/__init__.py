"""Answering for a placement, with the recommender's lists."""
