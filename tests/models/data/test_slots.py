import pytest

from outfitter_models.complements.outfits import plans_around
from outfitter_models.data.slots import SLOTS


@pytest.mark.parametrize(
    ("slot", "stocked", "expected"),
    [
        ("top", "top bottom outerwear dress shoes bag", ["bottom shoes outerwear bag"]),
        ("dress", "top bottom outerwear dress shoes bag", ["shoes outerwear bag"]),
        ("bag", "top bottom outerwear dress shoes bag", ["bottom top shoes outerwear", "dress shoes outerwear"]),
        ("shoes", "dress bag", ["dress bag"]),
        ("shoes", "dress top", ["top", "dress"]),
    ],
)
def test_an_outfit_takes_a_dress_only_in_place_of_both_top_and_bottom(slot, stocked, expected):
    plans = plans_around(SLOTS.index(slot), [SLOTS.index(name) for name in stocked.split()])
    assert [" ".join(SLOTS[other] for other in plan) for plan in plans] == expected
