"""From a shop to fitted models, and every method by name."""
