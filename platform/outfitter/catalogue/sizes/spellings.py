"""The many spellings of one size: `m`, `Medium` and `M`, or `38,5`, `38 1/2` and `EU 38.5`."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal, NamedTuple

ONE_SIZE = "one size"
ONE_SIZE_SPELLINGS = re.compile(r"onesize(fits(all|most))?|os(f[am])?|uni(size)?|tu|freesize|nosize")
# Up to five, as in XXL, 2XL, XX-Large and Extra Extra Large.
LETTERS = re.compile(r"\b(?:([2-9]) ?x[ -]?|((?:(?:x|extra)[ -]?){0,5}))(small|medium|med|large|s|m|l)\b")
LETTER = re.compile(r"x*[sl]|m")
SYSTEMS = {"eur": "eu", "european": "eu", "italian": "it", "french": "fr", "german": "de", "usa": "us"}
SYSTEM = "|".join([*SYSTEMS, "eu", "it", "fr", "de", "us", "uk", "au", "jp"])
NUMBER = re.compile(rf"(?:({SYSTEM}) ?|w ?)?(\d{{1,3}}(?:\.\d)?)(?: ?({SYSTEM})|w|\")?")
WAIST_AND_LENGTH = re.compile(r"w?(\d\d)w? ?[/x ] ?l?(\d\d)l?")
SPAN, LONGEST_SPAN = re.compile(r"(\d{1,3}) ?[-–] ?(\d{1,3})"), 6


class Size(NamedTuple):
    """`name` is the same however the size is spelled. It also answers to `others`, as S/M does to S and to M.

    `order` sorts the sizes of a family, and is the number itself where there is one.
    """

    family: Literal["letters", "numbers", "codes", "words"]
    order: float
    name: str
    others: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.others)


@lru_cache(maxsize=4096)
def size_of(label: str) -> Size:
    text = " ".join(unicodedata.normalize("NFKC", label.replace("½", " 1/2")).lower().split()).removeprefix("size ")
    if ONE_SIZE_SPELLINGS.fullmatch(re.sub(r"[\W_]", "", text)):
        return Size("words", 0, ONE_SIZE)
    words = re.findall(r"\w+", LETTERS.sub(_short, text))
    if words and LETTER.fullmatch(words[0]):
        order = {"s": -1, "m": 0, "l": 1}[words[0][-1]] * len(words[0])
        return Size("letters", order, "/".join(words), tuple(filter(LETTER.fullmatch, words)) if words[1:] else ())
    return _numbered(text) or Size("codes" if re.search(r"\d", text) else "words", 0, text)


def _short(letters: re.Match[str]) -> str:
    count, spelled, word = letters.groups()
    return "x" * (int(count) if count else spelled.count("x")) + word[0]


def _numbered(text: str) -> Size | None:
    text = re.sub(r"(?<=\d)[.,]0\b", "", re.sub(r"(?<=\d)( 1/2|,5)\b", ".5", text))
    if found := NUMBER.fullmatch(text):
        before, number, after = found.groups()
        name, system = f"{float(number):g}", SYSTEMS.get(before or after, before or after)
        return Size("numbers", float(number), *((f"{system} {name}", (name,)) if system else (name, ())))
    if found := WAIST_AND_LENGTH.fullmatch(text):
        waist, length = found.groups()
        # 57/58 is a hat that fits both.
        others = (waist, length) if int(length) == int(waist) + 1 else (waist,)
        return Size("numbers", int(waist), f"{waist}/{length}", others)
    if (found := SPAN.fullmatch(text)) and 0 < (high := int(found[2])) - (low := int(found[1])) <= LONGEST_SPAN:
        return Size("numbers", low, f"{low}-{high}", tuple(map(str, range(low, high + 1))))
    return None
