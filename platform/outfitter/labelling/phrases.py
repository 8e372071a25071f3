"""Finding the noun that says what an article is, in a title, a category or a description."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from outfitter.labelling import nouns
from outfitter.names import NONE

# How far a text points to each label, from 0 to 1.
Reading = dict[str, float]

LIKELY, LIKELIEST, POSSIBLE = 0.6, 0.55, 0.35
LONGEST_TEXT = 300
# What follows these words is a detail, as in "dress with belt" or "top for leggings".
DETAILS = frozenset({"with", "w", "in", "for", "by", "from", "featuring", "features", "made", "that", "which", "to"})
VERBS = frozenset({"is", "are", "has", "have", "will", "can", "was", "comes", "pairs", "goes", "looks", "offers"})
# A sentence that starts so is about other articles.
ADVICE = frozenset({"pair", "wear", "style", "team", "layer", "match", "add", "throw", "tuck", "shown", "model", "you"})
POINTERS = frozenset({"this", "these", "our", "the"})
SETS = frozenset({"set", "sets", "outfit", "suit"})
TITLE_BREAK = re.compile(r"\s[-–—/]\s|[|,;:()\[\]]")
SENTENCE_END = re.compile(r"[.!?•](?:\s|$)|\n")
FOR_PETS = re.compile(r"(?i)(\w+ ){1,3}for (a dog|a pet|dogs|pets)\b(?! (lover|owner|walk))")
WORD = re.compile(r"[a-z]+|\d+|[&+]")


class Noun(NamedTuple):
    slots: tuple[str, ...]
    firm: bool

    def reading(self) -> Reading:
        first = 1 if self.firm else LIKELY if len(self.slots) == 1 else LIKELIEST
        return dict.fromkeys(self.slots, POSSIBLE) | {self.slots[0]: first}


def words_of(text: str) -> list[str]:
    plain = re.sub(r"[\u0300-\u036f'`\u2019]", "", unicodedata.normalize("NFKD", text[:LONGEST_TEXT].lower()))
    return ["and" if word in "&+" else word for word in WORD.findall(plain)]


def _forms(listed: str) -> Iterator[tuple[str, ...]]:
    for *first, last in map(str.split, listed.split(",")):
        yield from ((*first, form) for form in (last, f"{last}s", f"{last}es", re.sub("y$", "ies", last)))


_NOUNS: dict[tuple[str, ...], Noun | None] = {
    **{form: Noun(tuple(slots.split()), False) for slots, listed in nouns.LOOSE.items() for form in _forms(listed)},
    **{form: Noun((slot,), True) for slot, listed in nouns.FIRM.items() for form in _forms(listed)},
    **dict.fromkeys(_forms(nouns.NOT_NOUNS)),
}
_LONGEST = max(map(len, _NOUNS))
_LAST_WORDS = {form[-1] for form in _NOUNS}


def _nouns_in(words: list[str]) -> Iterator[tuple[int, Noun | None]]:
    """Each known phrase and where it starts, last first. The longest wins, so "boot cut" holds no boot."""
    end = len(words)
    while end:
        starts = range(max(end - _LONGEST, 0), end) if words[end - 1] in _LAST_WORDS else ()
        start = next((start for start in starts if tuple(words[start:end]) in _NOUNS), None)
        if start is not None:
            yield start, _NOUNS[tuple(words[start:end])]
        end = end - 1 if start is None else start


def _qualified(noun: Noun, qualifiers: Iterable[str]) -> Noun:
    for word in qualifiers:
        changes = nouns.QUALIFIERS.get(word) or nouns.QUALIFIERS.get(word.removesuffix("s"), {})
        if changed := next((changes[slot] for slot in noun.slots if slot in changes), None):
            return Noun((changed,), True)
    return noun


def _head(words: list[str]) -> Noun | None:
    """English puts it last: a dress shirt is a shirt, and a shirt dress a dress."""
    found = [(start, noun) for start, noun in _nouns_in(words) if noun]
    if not found:
        return None
    start, noun = next((one for one in found if one[1].firm), found[0])
    last_start, last = found[0]
    # A qualifier that is also a noun gives way to the noun that it qualifies, as in "bikini bottoms".
    if words[start] in nouns.QUALIFIERS and _qualified(last, words[start:last_start]).firm:
        start, noun = last_start, last
    return _qualified(noun, words[max(start - 3, 0) : start])


def _split(words: list[str], at: Iterable[str]) -> list[list[str]]:
    parts: list[list[str]] = [[]]
    for position, word in enumerate(words):
        if word in at and position and words[position - 1 : position + 2] != ["all", "in", "one"]:
            parts.append([])
        else:
            parts[-1].append(word)
    return parts


def _subject(words: list[str]) -> Noun | None:
    """Of several things the first counts, unless they are a whole outfit, or describe something that is not worn."""
    heads = [head for part in _split(words, {"and"}) if (head := _head(part))]
    firm = [head for head in heads if head.firm]
    if not firm:
        return heads[-1] if heads else None
    if firm[-1].slots == (NONE,):
        return firm[-1]
    if {"top", "bottom"} <= {head.slots[0] for head in heads} and not SETS.isdisjoint(words):
        return _qualified(Noun(("dress",), True), words)
    return firm[0]


def _best(candidates: Iterable[Noun | None]) -> Noun | None:
    found = [noun for noun in candidates if noun]
    return next((noun for noun in found if noun.firm), found[0] if found else None)


def read_title(title: str) -> Reading:
    parts = [_split(words_of(part), DETAILS) for part in TITLE_BREAK.split(title[:LONGEST_TEXT])]
    if noun := _best(_subject(part[0]) for part in parts):
        return noun.reading()
    # What looked like a detail may be the rest of a name, as in "Made in Paris tee".
    noun = _best(_head(words) for part in parts for words in part[1:])
    return noun._replace(firm=False).reading() if noun else {}


def read_description(description: str) -> Reading:
    """Only a phrase that opens the text, or starts with "this" or the like, is taken to name the article itself."""
    if FOR_PETS.match(description):
        return {NONE: 1}
    sentences = [words_of(sentence) for sentence in SENTENCE_END.split(description[: 2 * LONGEST_TEXT])[:3]]
    sentences = [words for words in sentences if words and words[0] not in ADVICE]
    phrases = [
        words[place + 1 : place + 8]
        for words in sentences
        for place, word in enumerate(words)
        if word in POINTERS and not (place and words[place - 1] in DETAILS) and (word != "the" or not place)
    ]
    phrases = [*(words[:12] for words in sentences[:1]), *phrases]
    noun = _best(_subject(_split(words, DETAILS | VERBS | {"your", "a", "at", "on"})[0]) for words in phrases if words)
    return noun.reading() if noun else {}


def read_categories(cell: str) -> Reading:
    """A cell may list several paths. Each is read at its deepest part that names something, and they share a vote."""
    paths = [reading for path in re.split(r"[;|]|,(?! )|, (?=[^,]*[/>])", cell) if (reading := _read_path(path))]
    total: Reading = {}
    for reading in paths:
        for slot, weight in reading.items():
            total[slot] = total.get(slot, 0) + weight / len(paths)
    return total


def _read_path(path: str) -> Reading:
    parts = [words_of(part.replace(",", " and ")) for part in re.split(r"[/>\u203a»\\]", path)]
    for depth in reversed(range(len(parts))):
        # "Socks & Underwear > Vests" qualifies what is below it, but "Lingerie & Nightwear" could mean either.
        above = [word for part in parts[:depth] for word in part[-1:] if "and" not in part]
        members = _split(parts[depth], {"and"})
        if any(member[-1:] in (["clothing"], ["apparel"], ["clothes"]) for member in members):
            continue
        heads = [_qualified(head, above) for member in members if (head := _head(member))]
        heads = [head for head in heads if head.firm] or heads
        if len({head.slots[0] for head in heads}) > 1:
            return {head.slots[0]: LIKELIEST for head in heads}
        if heads:
            return heads[0].reading()
    return {}
