"""Reading whom an article is for."""

import re

from outfitter.labelling.phrases import LIKELIEST, Reading, words_of

WOMEN = re.compile(r"\b(wom[ae]ns?|womenswear|ladies|ladys|ladieswear|females?|femme|maternity|for her|wmns|misses)\b")
MEN = re.compile(r"\b(mens?|mans|menswear|males?|gents|gentlemens?|homme|for him|guys)\b|^man\b|\bman$")
UNISEX = re.compile(r"\b(unisex|gender neutral|genderless|all genders?|his and hers)\b")
CHILDREN = re.compile(
    r"\b(kids?|kidswear|childs?|childrens?|childrenswear|boys?|girls?|baby|babys|babies|babywear|toddlers?|infants?"
    r"|newborns?|youth|junior)\b"
)
# Cuts, colours, materials and characters that only sound like an audience.
NOT_AUDIENCES = re.compile(
    r"\b(baby (blue|pink|yellow|doll|tee|t shirt|alpaca|cashmere|camel|rib|cord|lock|shower|bump|soft)"
    r"|boy ?(shorts?|leg|briefs?|cut|fit|friend)|(it|cool|bad|golden|cow|tom|gossip|material|paper|baker) (girl|boy)s?"
    r"|girls? (power|boss|gang|night)|kid (mohair|leather|suede|silk)|(spider|iron|bat|super|pac|x) m[ae]n"
    r"|wonder woman|sonic youth|junior plus)\b"
)
# Nobody says that these are for women.
WOMENS_CUTS = re.compile(
    r"\b(dress(?! (shirt|shoe|pant|trouser|sock|boot|belt|watch|coat))|dresses|gown(?<!dressing gown)|skirts?|skorts?"
    r"|blouses?|bras?|bralettes?|bikinis?|camisoles?|panties|lingerie|heels|stilettos?|nightdress)\b"
)
STATED_FOR = re.compile(
    r"^(?:(?:this|these|our|the|a) )?(?:\w+ ){0,2}?(?:womens|mens|ladies|kids|girls|boys|childrens|unisex)\b"
    r"|\bfor (?:women|men|kids|girls|boys|children|babies|toddlers)(?: and (?:women|men))?\b"
)


def read_audience(text: str) -> Reading:
    """For a title, a category or tags."""
    # Each item of a list or path is read apart, since "man" counts only at either end of one.
    parts = [NOT_AUDIENCES.sub("-", " ".join(words_of(part))) for part in re.split(r"[,;|/>]| - ", text[:2000])]
    women, men, unisex, children = (any(map(one.search, parts)) for one in (WOMEN, MEN, UNISEX, CHILDREN))
    if children and not (women or men):
        return {"children": 1}
    if children:
        # "Women's Girl Gang tee" is for women, but "Kids > Female" is for children.
        adult = re.search(r"\b(wom[ae]n|men|ladie|maternity)", " ".join(parts))
        if not adult:
            return {"children": 1}
    if unisex or (women and men):
        return {"unisex": 1}
    return {"women": 1} if women else {"men": 1} if men else {}


def read_description(description: str) -> Reading:
    stated = STATED_FOR.search(" ".join(words_of(description)))
    return read_audience(stated[0]) if stated else {}


def read_cut(title: str) -> Reading:
    return {"women": LIKELIEST} if WOMENS_CUTS.search(" ".join(words_of(title))) else {}
