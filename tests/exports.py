"""Small exports for the tests of `import`, and a shop folder to import them into."""

import csv
import itertools
import os

from outfitter.importers import Options, import_files

PRODUCT = {"Option1 Name": "Color", "Option2 Name": "Size", "Published": "true"}


def variant(handle, colour, size, sku="", title="", price="20.00", stock="3", **more):
    """A row of Shopify's product export. One with a title is its product's first."""
    row = {"Handle": handle, "Title": title, **(PRODUCT if title else {}), "Option1 Value": colour}
    row |= {"Option2 Value": size, "Variant SKU": sku, "Variant Price": price, "Variant Inventory Qty": stock}
    return row | {"Variant Inventory Tracker": "shopify", "Variant Inventory Policy": "deny"} | headed(more)


def line(order, name, sku="", email="ann@example.com", day="2025-03-01", **more):
    """A row of Shopify's order export."""
    row = {"Name": order, "Email": email, "Financial Status": "paid", "Created at": f"{day} 23:30:00 -0400"}
    row |= {"Lineitem quantity": "1", "Lineitem name": name, "Lineitem price": "20.00", "Lineitem sku": sku}
    return row | headed(more)


def headed(cells):
    return {name.replace("_", " "): value for name, value in cells.items()}


SHIRT = [
    variant("shirt", "Navy", "S", "'001", title="Shirt"),
    variant("shirt", "Navy", "M", "'002"),
    variant("shirt", "White", "S", "'003"),
]
JEANS = [variant("jeans", "Blue", "30", title="Jeans"), variant("jeans", "Blue", "32")]


class Importer:
    def __init__(self, folder):
        self.folder, self.shop, self.numbers = folder, folder / "shop", itertools.count()

    def file(self, content):
        """From rows, text or bytes. Its name says nothing of its format, and each is newer than the last."""
        path = self.folder / f"export-{(number := next(self.numbers))}"
        if isinstance(content, list):
            write(path, content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        os.utime(path, (number, number))
        return path

    def __call__(self, *contents, **options):
        paths = [content if isinstance(content, os.PathLike) else self.file(content) for content in contents]
        return import_files(paths, self.shop, Options(**options))

    def rows(self, table):
        with (self.shop / f"{table}.csv").open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def cells(self, table, *columns):
        found = [tuple(row.get(column, "") for column in columns) for row in self.rows(table)]
        return found if len(columns) > 1 else [cell for (cell,) in found]

    def edit(self, table, change):
        write(self.shop / f"{table}.csv", [changed for row in self.rows(table) if (changed := change(row))])

    def contents(self):
        return {path: path.read_bytes() for path in self.shop.rglob("*") if path.is_file()}


def write(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list({name: None for row in rows for name in row}))
        writer.writeheader()
        writer.writerows(rows)
