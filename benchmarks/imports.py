"""Time and peak memory of importing synthetic exports: python benchmarks/imports.py [VARIANTS] [FORMAT ...]

Each product has a description of several lines and four sizes, in one colour or two.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from itertools import count, islice
from pathlib import Path
from xml.sax.saxutils import escape

OUTFITTER = [sys.executable, "-m", "outfitter"]
SIZES, COLOURS = ("S", "M", "L", "XL"), ("Black", "Navy")
SHOPIFY_REST = ["Variant Grams", "Variant Barcode", "Image Alt Text", *(f"Google Shopping / {n}" for n in range(22))]


def products():
    for number in count():
        description = (
            f'<meta charset="utf-8">\n<p>Style {number} is cut from a light, washed linen, with a soft collar &amp; '
            f"shell buttons. It is made in Portugal, and it falls just below the hip.</p>\n<ul>\n<li>100% linen</li>\n"
            f'<li>Wash at 30&deg;</li>\n</ul>\n<p>See the <a href="/pages/{number}">size guide</a>.</p>'
        )
        variants = [
            (f"{number}-{colour}-{size}", colour, size) for colour in COLOURS[: 1 + number % 2] for size in SIZES
        ]
        yield number, f"Linen Shirt {number}", description, f"https://shop.example/{number}.jpg", variants


def shopify(products):
    for number, name, description, picture, variants in products:
        head = {"Title": name, "Body (HTML)": description, "Vendor": f"Brand {number % 300}", "Type": "Shirts"}
        head |= {"Tags": f"new, linen, tag{number % 999}", "Published": "true", "Image Src": picture}
        head |= {"Option1 Name": "Color", "Option2 Name": "Size"} | dict.fromkeys(SHOPIFY_REST, "")
        for sku, colour, size in variants:
            row = {
                "Handle": f"linen-shirt-{number}",
                "Option1 Value": colour,
                "Option2 Value": size,
                "Variant SKU": sku,
            }
            row |= {"Variant Inventory Tracker": "shopify", "Variant Inventory Qty": number % 5}
            yield row | head | {"Variant Inventory Policy": "deny", "Variant Price": f"{20 + number % 180}.95"}
            head = {}


def woocommerce(products):
    for number, name, description, picture, variants in products:
        row = {"ID": 10 * number, "Type": "variable", "SKU": f"P{number}", "Name": name, "Published": 1, "Parent": ""}
        row |= {"In stock?": 1, "Stock": "", "Regular price": "", "Attribute 1 name": "Color"}
        row |= {
            "Attribute 1 value(s)": "Black, Navy",
            "Attribute 2 name": "Size",
            "Attribute 2 value(s)": "S, M, L, XL",
        }
        yield row | {"Description": description.replace("\n", "\\n"), "Categories": "Men > Shirts", "Images": picture}
        for offset, (sku, colour, size) in enumerate(variants, 1):
            own = {"ID": 10 * number + offset, "Type": "variation", "SKU": sku, "Name": f"{name} - {colour}, {size}"}
            own |= {"Parent": f"P{number}", "Stock": 3, "Regular price": 20 + number % 180}
            yield row | own | {"Attribute 1 value(s)": colour, "Attribute 2 value(s)": size}


def magento(products):
    for number, name, description, picture, variants in products:
        row = {"sku": f"P{number}", "store_view_code": "", "product_type": "configurable", "name": name}
        row |= {"categories": "Default Category/Men/Shirts", "description": description, "base_image": picture}
        row |= {"price": 20 + number % 180, "qty": 3, "is_in_stock": 1, "additional_attributes": "material=Linen"}
        listed = "|".join(f"sku={sku},size={size},color={colour}" for sku, colour, size in variants)
        yield row | {"configurable_variations": listed}
        for sku, colour, size in variants:
            own = {"sku": sku, "product_type": "simple", "name": f"{name}-{size}-{colour}"}
            yield row | own | {"additional_attributes": f"size={size},color={colour}"}


def merchant(products):
    for number, name, description, picture, variants in products:
        for sku, colour, size in variants:
            row = {"id": sku, "item_group_id": number, "title": f"{name} - {colour} / {size}", "color": colour}
            row |= {"size": size, "description": description, "image_link": picture, "availability": "in_stock"}
            yield row | {"price": f"{20 + number % 180}.95 EUR"}


def write(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        if path.stem == "merchant":
            file.write('<rss version="2.0" xmlns:g="http://base.google.com/ns/1.0"><channel>\n')
            for row in rows:
                file.write(f"<item>{''.join(f'<g:{k}>{escape(str(v))}</g:{k}>' for k, v in row.items())}</item>\n")
            file.write("</channel></rss>\n")
        else:
            writer = csv.DictWriter(file, first := next(rows))
            writer.writeheader()
            writer.writerow(first)
            writer.writerows(rows)


def measure(export, shop):
    started = time.perf_counter()
    process = subprocess.Popen([*OUTFITTER, "import", export, "--out", shop], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{export.name} was not imported")
    seconds, busy = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    return f"{seconds:.0f} s ({busy:.0f} s of CPU), {usage.ru_maxrss / 1e6:.2f} GB"


FORMATS = {form.__name__: form for form in (shopify, woocommerce, magento, merchant)}

if __name__ == "__main__":
    if set(sys.argv[2:]) - set(FORMATS) or not all(map(str.isdigit, sys.argv[1:2])):
        sys.exit(f"{__doc__}\nFormats: {', '.join(FORMATS)}.")
    styles = int((sys.argv[1:] or [1_000_000])[0]) // 6
    for name in sys.argv[2:] or FORMATS:
        with tempfile.TemporaryDirectory() as folder:
            export, shop = Path(folder, f"{name}.export"), Path(folder, "shop")
            write(export, FORMATS[name](islice(products(), styles)))
            first, again = measure(export, shop), measure(export, shop)
            print(f"{name}, {export.stat().st_size / 1e6:.0f} MB: {first}; again, {again}", flush=True)
