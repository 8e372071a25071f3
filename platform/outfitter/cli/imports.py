"""The command that turns shop systems' exports into a shop folder."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from outfitter.cli.options import DEFAULT_HOME, AsJson, example
from outfitter.cli.output import print_facts

commands = typer.Typer()
EventType = Literal["view", "click", "add-to-cart", "purchase"]


@commands.command("import", **example("import products_export.csv orders_export.csv --out shop --pictures"))
def import_(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Exports, in any order.")],
    out: Annotated[Path, Option(metavar="SHOP", help="The shop folder to write, or to add to.")],
    pictures: Annotated[bool, Option("--pictures", help="Download the pictures that the folder lacks.")] = False,
    pictures_from: Annotated[
        str | None, Option(metavar="URL", help="Download pictures whose paths start here.")
    ] = None,
    allow_private: Annotated[
        bool, Option("--allow-private", help="Download from private and local addresses too.")
    ] = False,
    whole: Annotated[
        bool | None,
        Option(
            "--whole/--partial", help="Whether products that the files lack are gone.  [default: if they have half]"
        ),
    ] = None,
    event_type: Annotated[EventType | None, Option(help="What events are, in a file that does not say.")] = None,
    date_format: Annotated[
        str | None, Option(metavar="FORMAT", help="Such as %d/%m/%Y, where dates are ambiguous.")
    ] = None,
    decimal_mark: Annotated[Literal[".", ","] | None, Option(help="Where numbers are ambiguous.")] = None,
    as_json: AsJson = False,
    home: Annotated[Path, Option(hidden=True)] = DEFAULT_HOME,
) -> None:
    """Write a shop folder from Shopify, WooCommerce, Magento, Google or Personalize exports."""
    from outfitter.importers import Options, import_files

    options = Options(
        whole, event_type, date_format, decimal_mark, pictures or bool(pictures_from), pictures_from, allow_private
    )
    report = import_files(files, out, options)
    shop = shlex.quote(str(out))
    facts = vars(report) | {"next": f"outfitter check {shop} && outfitter build {shop}"}
    if not as_json:
        facts["tables"] = [f"{out / name}: {rows:,} rows" for name, rows in report.tables.items()]
        facts["left_out"] = [f"{what}: {count:,}" for what, count in report.left_out.items()]
    print_facts(facts, as_json)
