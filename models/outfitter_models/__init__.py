"""The mathematics of Outfitter: arrays in, arrays out."""
