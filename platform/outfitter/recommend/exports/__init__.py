"""What `outfitter export` writes about customers."""
