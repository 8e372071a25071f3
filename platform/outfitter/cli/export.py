"""Commands that write lists for everyone."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from outfitter.cli.options import DEFAULT_HOME, STYLE, HomePath, K, Out, example, open_home
from outfitter.names import DEFAULT_K, ComplementMethod, Distance, PersonalMethod, Slot

commands = typer.Typer(name="export", help="Write lists for everyone, or the catalogue, to a CSV file.", **STYLE)
Sizes = Annotated[list[str] | None, Option("--size", help="Keep what is in stock in this size. Repeatable.")]


@commands.command(**example("export personal --out submission.csv"))
def personal(
    out: Out,
    home: HomePath = DEFAULT_HOME,
    customers: Annotated[Path | None, Option(help="A table with a customer_id column.  [default: everyone]")] = None,
    method: PersonalMethod = "outfitter",
    distance: Annotated[Distance, Option(help="For the picture and picture-text methods.")] = "cosine",
    k: K = DEFAULT_K,
    sizes: Sizes = None,
    without_consent: Annotated[
        bool, Option("--without-consent", help="Also list customers who have not consented.")
    ] = False,
) -> None:
    """Each customer's next purchases, in Kaggle's format."""
    from outfitter.recommend.export import export_personal

    written = export_personal(open_home(home), out, k, method, customers, distance, without_consent, sizes or ())
    typer.echo(f"Wrote {written:,} lists to {out}")


@commands.command(**example("export complements --out tops.csv --of bottom --slot top"))
def complements(
    out: Out,
    home: HomePath = DEFAULT_HOME,
    of: Annotated[Slot, Option(help="The articles to find complements for.")] = "bottom",
    slot: Annotated[Slot | None, Option(help="Where to look.  [default: top for a bottom, and so on]")] = None,
    method: ComplementMethod = "outfitter",
    diversity: Annotated[float | None, Option(min=0, max=1, help="[default: 0.3; 0 for the other methods]")] = None,
    k: K = DEFAULT_K,
    sizes: Sizes = None,
) -> None:
    """What goes with each article."""
    from outfitter.recommend.export import export_complements

    written = export_complements(open_home(home), out, k, method, of, slot, diversity, sizes or ())
    typer.echo(f"Wrote {written:,} lists to {out}")


@commands.command(**example("export articles --out articles.csv"))
def articles(out: Out, home: HomePath = DEFAULT_HOME) -> None:
    """Each article's slot and audience, and how they were decided."""
    from outfitter.catalogue.decisions import export_articles

    typer.echo(f"Wrote {export_articles(open_home(home), out):,} articles to {out}")
