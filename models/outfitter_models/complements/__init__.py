"""What goes with a garment, and whole outfits."""
