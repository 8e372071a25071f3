"""The simple methods that Outfitter is measured against."""
