"""From a result to its page."""

import json
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2.ext import Extension

from bentcoin.comparisons.result import Result
from bentcoin.comparisons.verdicts import FALSE_ALARM_RATE
from bentcoin.formats.storage.disk import PathLike, write_text
from bentcoin.formats.storage.results import plain
from bentcoin.models import InputError
from bentcoin.reports import charts, digits, findings, simplex
from bentcoin.reports.explorer import explorer_data

KINDS = ("report", "compare", "check", "audit", "evidence", "bounds", "fit", "topics", "describe", "export")


def render(results: Result | Mapping[str, Any]) -> str:
    """One self-contained HTML page.

    Parameters
    ----------
    results
        The result of any command, or the content of a saved `results.json`. Both give the same page.

    Examples
    --------
    >>> from bentcoin.analysis import describe
    >>> render(describe([[2, 0, 1]])).startswith("<!doctype html>")
    True
    """
    if isinstance(results, Result):
        results = results.to_json()
    if not isinstance(results, Mapping) or results.get("kind") not in KINDS:
        raise InputError(f"Only a bentcoin result can be rendered, one of the kinds {', '.join(KINDS)}.")
    # As if saved and read again, so that templates meet JSON's types alone, and None for a missing number.
    saved = json.loads(json.dumps(dict(results), default=plain), parse_constant=lambda _: None)
    template = _environment().get_template(f"{saved['kind']}.html")
    try:
        return template.render(result=saved)
    except (jinja2.UndefinedError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot render this {saved['kind']} result ({error}). If it was edited, run its command again."
        ) from error


def write_report(results: Result | Mapping[str, Any], path: PathLike) -> None:
    """Write `render(results)` to the file `path`, atomically."""
    write_text(path, render(results))


class _Mathematics(Extension):
    r"""Typesets `\( \)` and `\[ \]` in a template's own source. Users' text never passes through it."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        def typeset(match: re.Match[str]) -> str:
            from latex2mathml.converter import convert

            return convert(match[1] or match[2], display="inline" if match[1] else "block")

        is_page = name is not None and name.endswith(".html")
        return re.sub(r"\\\((.+?)\\\)|\\\[(.+?)\\\]", typeset, source, flags=re.S) if is_page else source


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        extensions=[_Mathematics],
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update({name: getattr(digits, name) for name in digits.__all__})
    environment.globals.update(
        chart=charts,
        findings=findings,
        simplex=simplex,
        explorer_data=explorer_data,
        false_alarm_rate=FALSE_ALARM_RATE,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment
