"""A shop's folder, read into clean tables."""

from outfitter.shop.clean import Shop, day_number, day_of
from outfitter.shop.reader import read_shop

__all__ = ["Shop", "day_number", "day_of", "read_shop"]
