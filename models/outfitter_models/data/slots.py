"""The slots: the part that an article plays in an outfit. `--help` reads this, so it imports no NumPy."""

from typing import NamedTuple


class SlotRule(NamedTuple):
    name: str
    partners: tuple[str, ...]  # Where to look for complements when the caller names no slot, in order of preference.
    place_in_outfit: int | None  # Outfits are filled and listed in this order. None keeps it out of them and CRAFT.
    replaces: tuple[str, ...] = ()  # The slots that are not worn with it.
    layered: bool = False  # Whether two of its articles are worn at once.


_CLOTHES = ("top", "bottom", "outerwear", "dress")
SLOT_RULES = (
    SlotRule("top", ("bottom", "outerwear", "shoes", "bag"), place_in_outfit=2),
    SlotRule("bottom", ("top", "outerwear", "shoes", "bag"), place_in_outfit=1),
    SlotRule("outerwear", ("top", "bottom", "dress", "shoes", "bag"), place_in_outfit=5),
    SlotRule("dress", ("shoes", "outerwear", "bag"), place_in_outfit=3, replaces=("top", "bottom")),
    SlotRule("shoes", ("bottom", "dress", "top", "outerwear", "bag"), place_in_outfit=4),
    SlotRule("bag", ("dress", "top", "shoes", "outerwear", "bottom"), place_in_outfit=6),
    SlotRule("accessory", ("top", "dress", "outerwear", "bottom", "bag"), place_in_outfit=7, layered=True),
    SlotRule("swimwear", ("accessory", "shoes", "bag", "top"), place_in_outfit=None, replaces=_CLOTHES, layered=True),
    SlotRule("underwear", ("nightwear", "top", "bottom"), place_in_outfit=None, layered=True),
    SlotRule(
        "nightwear",
        ("underwear", "shoes", "top"),
        place_in_outfit=None,
        replaces=(*_CLOTHES, "bag", "accessory", "shoes"),
        layered=True,
    ),
)
# In memory a slot is its position here. Whatever is stored also stores these names.
SLOTS = tuple(rule.name for rule in SLOT_RULES)
