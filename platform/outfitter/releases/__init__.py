"""A release on disk, with its model and the vocabulary that the model was fitted in."""
