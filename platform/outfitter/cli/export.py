"""Commands that write lists for everyone."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from outfitter.cli.options import DEFAULT_HOME, STYLE, HomePath, K, Out, example, open_home
from outfitter.names import DEFAULT_K, MAX_K, ComplementMethod, Distance, PersonalMethod, Slot

commands = typer.Typer(
    name="export", help="Write lists for everyone, the catalogue, or what is held about one customer.", **STYLE
)
Sizes = Annotated[list[str] | None, Option("--size", help="Keep what is in stock in this size. Repeatable.")]


@commands.command(**example("export personal --out submission.csv"))
def personal(
    out: Out,
    home: HomePath = DEFAULT_HOME,
    customers: Annotated[Path | None, Option(help="A table with a customer_id column.  [default: everyone]")] = None,
    method: PersonalMethod = "outfitter",
    distance: Annotated[Distance, Option(help="For the picture and picture-text methods.")] = "cosine",
    k: Annotated[int | None, Option("-k", min=1, max=MAX_K, help="Articles in each list.  [default: 12]")] = None,
    sizes: Sizes = None,
    placement: Annotated[str | None, Option(help="Apply a saved placement.")] = None,
    format: Annotated[Literal["kaggle", "rows"], Option(help="A line for each list, or for each item.")] = "kaggle",
    filter: Annotated[list[str] | None, Option(help="Such as colour:red. Repeatable.")] = None,
    boost: Annotated[list[str] | None, Option(help="Such as colour:red^3. Repeatable.")] = None,
    exclude: Annotated[list[str] | None, Option(help="An article id to leave out. Repeatable.")] = None,
    exclude_purchased: Annotated[bool, Option("--exclude-purchased", help="Leave out what each has bought.")] = False,
    exclude_other_colours: Annotated[bool, Option("--exclude-other-colours", help="And its other colours.")] = False,
    diversity: Annotated[float | None, Option(min=0, max=1, help="0 is the ranker's own order.")] = None,
    release: Annotated[str | None, Option(help="A servable release.  [default: the live one]")] = None,
    without_consent: Annotated[
        bool, Option("--without-consent", help="Also list customers who have not consented.")
    ] = False,
) -> None:
    """Each customer's next purchases."""
    from outfitter.recommend.exports.lists import export_personal

    given = {"filter": filter, "boost": boost, "exclude": exclude, "diversity": diversity, "release": release}
    flags = {"exclude_purchased": exclude_purchased or None, "exclude_other_colours": exclude_other_colours or None}
    options = {name: value for name, value in (given | flags).items() if value is not None}
    whose = customers, distance, without_consent
    written = export_personal(
        open_home(home), out, k, method, *whose, sizes or (), placement, options, format == "rows"
    )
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
    from outfitter.recommend.exports.lists import export_complements

    written = export_complements(open_home(home), out, k, method, of, slot, diversity, sizes or ())
    typer.echo(f"Wrote {written:,} lists to {out}")


@commands.command(**example("export articles --out articles.csv"))
def articles(out: Out, home: HomePath = DEFAULT_HOME) -> None:
    """Each article's slot and audience, and how they were decided."""
    from outfitter.catalogue.decisions import export_articles

    typer.echo(f"Wrote {export_articles(open_home(home), out):,} articles to {out}")


@commands.command(**example("export customer c0042"))
def customer(customer_id: Annotated[str, typer.Argument(metavar="ID")], home: HomePath = DEFAULT_HOME) -> None:
    """All that is held about one person, as JSON."""
    from outfitter.recommend.exports.personal_data import held_about

    typer.echo(json.dumps(held_about(open_home(home), customer_id), indent=1, default=str))
