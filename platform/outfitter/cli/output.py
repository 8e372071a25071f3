"""Reports, as lines for people or as JSON."""

import json
from collections.abc import Mapping
from typing import Any

import typer


def print_facts(facts: Mapping[str, Any], as_json: bool) -> None:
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
