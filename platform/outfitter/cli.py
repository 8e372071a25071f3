"""The `outfitter` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import json
import logging
import signal
import sys
from collections.abc import Mapping
from dataclasses import asdict
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from outfitter.errors import OutfitterError
from outfitter.names import DEFAULT_K, MAX_K, ComplementMethod, Distance, PersonalMethod, Slot, Split

if TYPE_CHECKING:
    from outfitter.home import Home
    from outfitter.listing import ReleaseInfo

# Named rather than imported: the server is built on this package, never the other way round.
LAUNCHER, STUDY = "outfitter_serve.launcher", "outfitter_serve.study"
DEFAULT_HOME = Path(".outfitter")

STYLE: dict[str, Any] = {"no_args_is_help": True, "add_completion": False, "rich_markup_mode": None}
app = typer.Typer(
    help="What a customer will buy next, and what goes with a garment.", pretty_exceptions_enable=False, **STYLE
)
export = typer.Typer(help="Write lists for everyone to a CSV file.", **STYLE)
app.add_typer(export, name="export")

HomePath = Annotated[Path, Option("--home", envvar="OUTFITTER_HOME", help="The folder that holds all state.")]
ShopPath = Annotated[Path, Argument(metavar="SHOP", help="The shop folder.")]
AsJson = Annotated[bool, Option("--json", help="Report as JSON.")]
K = Annotated[int, Option("-k", min=1, max=MAX_K, help="Articles in each list.")]
Out = Annotated[Path, Option(help="Where to write.")]
Host = Annotated[str, Option(help="Any address but loopback needs API keys.")]
Port = Annotated[int, Option(min=1, max=65535)]
Horizon = Annotated[int | None, Option(min=1, max=366, help="Days to predict.  [default: 7; fewer on short data]")]


def example(command: str) -> dict[str, Any]:
    return {"epilog": f"Example: outfitter {command}"}


def date_option(meaning: str) -> Any:
    return Option(formats=["%Y-%m-%d"], metavar="DATE", help=meaning)


@app.command(**example("demo --port 8080"))
def demo(home: HomePath = Path(".outfitter-demo"), host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Draw a synthetic shop, build it and serve it."""
    from outfitter.demo import prepare, requests_to_try

    launcher = import_module(LAUNCHER)
    launcher.check_address(host, port)
    prepare(opened := _home(home))
    launcher.serve_home(opened, host, port, 1, lambda url: typer.echo(requests_to_try(opened, url)))


@app.command(**example("sample shop --purchases 1000000 --customers 50000"))
def sample(
    folder: Annotated[Path, Argument(metavar="DIR")],
    articles: Annotated[int, Option(min=30)] = 900,
    customers: Annotated[int, Option(min=1)] = 2500,
    purchases: Annotated[int, Option(min=0)] = 40_000,
    days: Annotated[int, Option(min=1, max=10_000)] = 84,
    pictures: bool = True,
    seed: Annotated[int, Option(min=0)] = 0,
    home: Annotated[Path, Option(hidden=True)] = DEFAULT_HOME,
) -> None:
    """Write a synthetic shop of any size."""
    from outfitter.sample import write_sample

    write_sample(folder, articles, customers, purchases, days, pictures, seed)
    typer.echo(f"Wrote a synthetic shop to {folder}")


@app.command(**example("check shop"))
def check(shop: ShopPath, as_json: AsJson = False, home: HomePath = DEFAULT_HOME) -> None:
    """Read a shop, and report its contents and problems."""
    from outfitter.check import check_shop

    _report(check_shop(shop), as_json)


@app.command(**example("build shop --until 2020-09-15"))
def build(
    shop: ShopPath,
    home: HomePath = DEFAULT_HOME,
    until: Annotated[datetime | None, date_option("Use only sales before DATE, and so predict from it.")] = None,
    horizon: Horizon = None,
    workers: Annotated[int | None, Option(min=1, help="Ray Train workers.  [default: one for each GPU, or 2]")] = None,
    promote: Annotated[bool, Option(help="Put the release live.")] = True,
    force: Annotated[bool, Option("--force", help="Build even if the shop has shrunk or gone back in time.")] = False,
    refit: Annotated[bool, Option("--refit", help="Train a new model even if the live one is recent.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make a release from a shop, and put it live unless it is clearly worse than the live one."""
    from outfitter.build import build
    from outfitter.listing import describe_release

    manifest = build(shop, _home(home), until.date() if until else None, horizon, workers, promote, force, refit)
    facts = asdict(describe_release(_home(home), manifest))
    if not as_json:
        del facts["servable"]  # A new release never is, which beside "live: True" reads as a fault.
    _report(facts, as_json)


@app.command(**example("serve --port 8080"))
def serve(
    home: HomePath = DEFAULT_HOME,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    replicas: Annotated[int, Option(min=1, help="Copies of the API; each can keep one core busy.")] = 1,
) -> None:
    """Serve the live release until stopped."""
    import_module(LAUNCHER).serve_home(_home(home), host, port, replicas, lambda url: typer.echo(f"Serving on {url}"))


@export.command(**example("export personal --out submission.csv"))
def personal(
    out: Out,
    home: HomePath = DEFAULT_HOME,
    customers: Annotated[Path | None, Option(help="A table with a customer_id column.  [default: everyone]")] = None,
    method: PersonalMethod = "outfitter",
    distance: Annotated[Distance, Option(help="For the picture and picture-text methods.")] = "cosine",
    k: K = DEFAULT_K,
) -> None:
    """Each customer's next purchases, in Kaggle's format."""
    from outfitter.export import export_personal

    typer.echo(f"Wrote {export_personal(_home(home), out, k, method, customers, distance):,} lists to {out}")


@export.command(**example("export complements --out tops.csv --of bottom --slot top"))
def complements(
    out: Out,
    home: HomePath = DEFAULT_HOME,
    of: Annotated[Slot, Option(help="The articles to find complements for.")] = "bottom",
    slot: Annotated[Slot | None, Option(help="Where to look.  [default: top for a bottom, and so on]")] = None,
    method: ComplementMethod = "outfitter",
    diversity: Annotated[float | None, Option(min=0, max=1, help="[default: 0.3; 0 for the other methods]")] = None,
    k: K = DEFAULT_K,
) -> None:
    """What goes with each article."""
    from outfitter.export import export_complements

    typer.echo(f"Wrote {export_complements(_home(home), out, k, method, of, slot, diversity):,} lists to {out}")


@app.command(**example("evaluate shop --folds 26 --out report"))
def evaluate(
    shop: ShopPath,
    home: HomePath = DEFAULT_HOME,
    out: Annotated[
        Path | None, Option(help="A folder for the JSON and HTML.  [default: evaluation in the home]")
    ] = None,
    folds: Annotated[int, Option(min=1, help="Consecutive test periods, pooled.")] = 1,
    horizon: Horizon = None,
    cutoff: Annotated[
        datetime | None, date_option("The first day of the first fold.  [default: folds end with the data]")
    ] = None,
    split: Annotated[Split | None, Option(help="A published split of the H&M data.")] = None,
    validation: Annotated[
        bool, Option("--validation", help="Score the split's validation part, not its test.")
    ] = False,
    fits: Annotated[int, Option(min=1, help="How many times the rankers are refitted across the folds.")] = 3,
    method: Annotated[list[str] | None, Option(help="Only this method beside the default. Repeatable.")] = None,
    distance: Distance = "cosine",
    seeds: Annotated[int, Option(min=1, help="Splits of the outfits to pool.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Measure every method beside its baselines, and write a report."""
    from outfitter.evaluation import Plan, evaluate, summary

    plan = Plan(
        folds, horizon, cutoff.date() if cutoff else None, split, validation, fits, tuple(method or ()), distance, seeds
    )
    results, report = evaluate(shop, plan, _home(home), out or home / "evaluation")
    typer.echo(json.dumps(results) if as_json else f"{summary(results)}\n\nReport: {report}")


@app.command(**example("parse shop/photos --out masks"))
def parse(
    photos: Annotated[Path, Argument(help="A folder of full-length photos.")],
    out: Out,
    head: Annotated[Path | None, Option(help="A head from train-parser.  [default: the shipped one]")] = None,
    as_json: AsJson = False,
    home: Annotated[Path, Option(hidden=True)] = DEFAULT_HOME,
) -> None:
    """Write a PNG mask for each photo: 0 other, 1 top, 2 bottom, 3 full-body garment, 4 outerwear."""
    from outfitter.parsing import parse_photos

    _report(parse_photos(photos, out, head), as_json)


@app.command(**example("train-parser street --out head.npz"))
def train_parser(
    folder: Annotated[Path, Argument(metavar="DIR", help="Holds photos/, masks/ and perhaps labels.txt.")],
    out: Out = Path("parser_head.npz"),
    epochs: Annotated[int, Option(min=1)] = 10,
    seed: Annotated[int, Option(min=0)] = 0,
    as_json: AsJson = False,
    home: Annotated[Path, Option(hidden=True)] = DEFAULT_HOME,
) -> None:
    """Train the clothing parser on masks, and report its IoU on photos held out."""
    from outfitter.parsing import train_parser

    _report(train_parser(folder, out, epochs, seed), as_json)


@app.command(**example("study --report"))
def study(
    home: HomePath = DEFAULT_HOME,
    port: Port = 8001,
    queries: Annotated[int, Option(min=3, help="Bottoms to rate, when the study is first drawn up.")] = 64,
    report: Annotated[bool, Option("--report", help="Report acceptance so far instead of serving the page.")] = False,
    ratings: Annotated[Path | None, Option(help="Write the answers as a shop's ratings.csv instead.")] = None,
    as_json: AsJson = False,
) -> None:
    """Have stylists judge each method's complements, blind."""
    from outfitter.study import Study

    if report:
        _report(Study(_home(home)).report(), as_json)
    elif ratings:
        typer.echo(f"Wrote {Study(_home(home)).write_ratings(ratings):,} ratings to {ratings}")
    else:
        import_module(STUDY).serve_study(Study(_home(home), queries), port)


@app.command(**example("releases"))
def releases(home: HomePath = DEFAULT_HOME, as_json: AsJson = False) -> None:
    """List the releases, newest first."""
    from outfitter.listing import releases

    found = releases(_home(home))
    typer.echo(json.dumps(list(map(asdict, found)), default=str) if as_json else "\n".join(map(_release_line, found)))


@app.command(**example("promote r00007_20260921_030000"))
def promote(
    release: Annotated[str | None, Argument(help="[default: the newest]")] = None,
    home: HomePath = DEFAULT_HOME,
    servable: Annotated[bool | None, Option(help="Only let callers pick it with release=, or stop them.")] = None,
) -> None:
    """Put a release live. A running server follows at once."""
    from outfitter import promotion

    if servable is None:
        typer.echo(f"{promotion.promote(_home(home), release)} is live")
    else:
        promotion.set_servable(_home(home), release or "", servable)
        typer.echo(f"{release} is {'' if servable else 'not '}servable")


@app.command(**example("rollback"))
def rollback(home: HomePath = DEFAULT_HOME) -> None:
    """Put the release that was live before this one back."""
    from outfitter import promotion

    typer.echo(f"{promotion.rollback(_home(home))} is live")


@app.command(**example("status --json"))
def status(home: HomePath = DEFAULT_HOME, as_json: AsJson = False) -> None:
    """Show the live release, the age of its data and the state of the stores."""
    from outfitter.status import status

    _report(status(_home(home)), as_json)


@app.command(**example("refill"))
def refill(home: HomePath = DEFAULT_HOME) -> None:
    """Load the online store, and any external Milvus, afresh from the home."""
    from outfitter.build import refill

    typer.echo(f"Loaded {refill(_home(home)):,} customers")


@app.command(context_settings={"ignore_unknown_options": True}, **example("feast feature-views list"))
def feast(arguments: Annotated[list[str] | None, Argument()] = None, home: HomePath = DEFAULT_HOME) -> None:
    """Run Feast's own command line on this home."""
    from outfitter.feature_repo import feast_cli

    raise typer.Exit(feast_cli(_home(home), arguments or ["--help"]).returncode)


def _home(path: Path) -> "Home":
    from outfitter.home import Home

    return Home(path)


def _release_line(release: "ReleaseInfo") -> str:
    state = "live" if release.live else "servable" if release.servable else ""
    score = release.validation.get(release.personal_model)
    validation = "" if score is None else f", validation MAP@12 {score:.4f}"
    return f"{release.name}  {state:8}  from {release.predicts_from}, {release.personal_model}{validation}"


def _report(facts: Mapping[str, Any], as_json: bool) -> None:
    def shown(value: Any) -> str:
        if isinstance(value, Mapping):
            return ", ".join(f"{name} {shown(inner)}" for name, inner in value.items())
        if isinstance(value, list):
            return "".join(f"\n  {shown(item)}" for item in value)
        return f"{value:.4f}" if isinstance(value, float) else f"{value:,}" if type(value) is int else str(value)

    lines = (
        f"{name.replace('_', ' ')}: {shown(value)}" for name, value in facts.items() if value not in ({}, [], None)
    )
    typer.echo(json.dumps(facts, default=str) if as_json else "\n".join(lines))


def main() -> None:
    log = logging.getLogger("outfitter")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    # Ray and Feast warn about their own insides, which no user can act on.
    logging.captureWarnings(not sys.warnoptions)
    logging.getLogger("py.warnings").disabled = True
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if stop != signal.SIGHUP or signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, _stop)
    try:
        app()
    except (OutfitterError, OSError) as error:
        sys.exit(f"outfitter: {error}")


def _stop(number: int, _: object) -> None:
    """Unwind, so that what was started is stopped. A second signal must not cut that short."""
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.SIG_IGN)
    raise SystemExit(128 + number)
