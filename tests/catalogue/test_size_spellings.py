import pytest

from outfitter.catalogue.sizes.spellings import size_of


@pytest.mark.parametrize(
    "spellings",
    [
        ("M", "m", "Medium", "Size M", " med "),
        ("XXL", "2XL", "XX-Large", "XX Large", "XXLarge", "extra extra large"),
        ("XS", "X-Small", "Extra Small"),
        ("S/M", "Small / Medium", "s-m"),
        ("38.5", "38,5", "38 1/2", "38½"),
        ("8", "08", "8.0"),
        ("EU 38", "European 38", "38 EU"),
        ("32/34", "W32 L34", "32x34"),
        ("One Size", "O/S", "one-size", "OSFA"),
    ],
)
def test_spellings_of_one_size(spellings):
    assert len(set(map(size_of, spellings))) == 1


@pytest.mark.parametrize(
    ("label", "family", "others"),
    [
        ("S/M", "letters", ("s", "m")),
        ("Medium Tall", "letters", ("m",)),
        ("Italian 48", "numbers", ("48",)),
        ("W32 L34", "numbers", ("32",)),
        ("57/58", "numbers", ("57", "58")),
        ("39-42", "numbers", ("39", "40", "41", "42")),
        ("0-3 M", "codes", ()),
        ("34B", "codes", ()),
        ("Long", "words", ()),
    ],
)
def test_what_else_a_size_answers_to(label, family, others):
    assert (size_of(label).family, size_of(label).others) == (family, others)


def test_sizes_sort_smallest_first():
    assert sorted(["2XL", "L", "M", "Small", "XL", "XS"], key=size_of) == ["XS", "Small", "M", "L", "XL", "2XL"]
    assert sorted(["10", "8", "9.5"], key=size_of) == ["8", "9.5", "10"]
