"""The formats that `import` reads. To add one, write a `Format` and list it here."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from outfitter.errors import OutfitterError
from outfitter.importers.exports import Export, Format
from outfitter.importers.formats import ga4, logs, magento, merchant, personalize, shopify, shopify_orders, woocommerce
from outfitter.importers.options import Options, Report
from outfitter.importers.reading.sheet import Sheet
from outfitter.importers.reading.source import Source
from outfitter.shop.table import name_key

# The first that fits is taken, so those that ask for least come last.
FORMATS = (
    *(shopify.PRODUCTS, shopify_orders.ORDERS, shopify_orders.CUSTOMERS),
    *(woocommerce.PRODUCTS, magento.PRODUCTS, merchant.FEED, ga4.EVENTS),
    *(personalize.INTERACTIONS, personalize.ITEMS, personalize.USERS),
    *(logs.EVENT_LOG, logs.ORDER_LINES),
)
OTHER_TABLES = "A table of your own needs no import: put it in the shop folder, and run `outfitter check` on that."
KNOWN_KEYS = {name_key(header) for form in FORMATS for known in form.known_headers.values() for header in known}


def read_export(path: Path, options: Options, report: Report) -> tuple[Format, Export]:
    source = Source(path)
    headers = source.headers(KNOWN_KEYS)
    form = _recognise(path, headers)
    found = form.find(headers)
    if source.has_records:
        # A field may first appear after the records that were sampled.
        found = {name: [*found.get(name, ()), *known] for name, known in form.known_headers.items()}
    table = source.table(found)
    if table.cells.is_empty():
        raise OutfitterError(f"{path} has the headers of {form.name}, but no rows.")
    report.found.append(f"{path}: {form.name}, {table.cells.height:,} rows")
    try:
        return form, form.read(Sheet(table, options), report)
    except OutfitterError as error:
        raise OutfitterError(_with_header(str(error), found)) from error


def _with_header(message: str, found: Mapping[str, Sequence[str]]) -> str:
    """A cell is cited by our name for its column, and the user knows the file's."""
    return re.sub(r"(?<=\d: )\w+", lambda name: found.get(name[0], [name[0]])[0], message, count=1)


def _recognise(path: Path, headers: Sequence[str]) -> Format:
    if form := next((form for form in FORMATS if not form.lacks(headers)), None):
        return form
    closest = max(FORMATS, key=lambda form: len(form.find(headers)) - 2 * len(form.lacks(headers)))
    if len(closest.find(headers)) > len(closest.required):
        lacking = " or ".join(map(repr, closest.lacks(headers)))
        raise OutfitterError(f"{path} looks like {closest.name}, but has no {lacking} column. {OTHER_TABLES}")
    raise OutfitterError(
        f"{path} is not in a format that can be imported; its columns are {', '.join(headers)[:200] or 'none'}. "
        f"The formats are {', '.join(form.name for form in FORMATS)}. {OTHER_TABLES}"
    )
