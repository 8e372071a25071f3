"""What sizes mean: their spellings, their scales, and what a customer's usual ones do to a list."""
