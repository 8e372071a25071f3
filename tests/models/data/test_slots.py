import pytest

from outfitter_models.complements.outfits import slots_around
from outfitter_models.data.slots import SLOTS


@pytest.mark.parametrize(
    ("slot", "stocked", "expected"),
    [
        ("top", "top bottom outerwear dress shoes bag", "bottom shoes outerwear bag"),
        ("dress", "top bottom outerwear dress shoes bag", "shoes outerwear bag"),
        ("bag", "top bottom outerwear dress shoes bag", "bottom top shoes outerwear"),
        ("shoes", "dress bag", "dress bag"),
        ("shoes", "dress top", "top"),
    ],
)
def test_an_outfit_takes_a_dress_only_in_place_of_both_top_and_bottom(slot, stocked, expected):
    around = slots_around(SLOTS.index(slot), set(map(SLOTS.index, stocked.split())))
    assert [SLOTS[other] for other in around] == expected.split()
