"""From a result to its page."""

import html
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import jinja2
from jinja2.ext import Extension
from markupsafe import Markup

from bentcoin.comparisons.evidence import sure_decimals
from bentcoin.comparisons.result import Result
from bentcoin.comparisons.verdicts import FALSE_ALARM_RATE
from bentcoin.formats import plain
from bentcoin.formats.storage.disk import PathLike, write_text
from bentcoin.models import MODELS, InputError
from bentcoin.reports import candidates, charts, digits, findings, simplex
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
    saved = plain(results)  # as if saved and read again: JSON's types alone, and None for a missing number
    if not isinstance(saved, dict) or saved.get("kind") not in KINDS:
        raise InputError(f"Only a bentcoin result can be rendered, one of the kinds {', '.join(KINDS)}.")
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


def _mathml(latex: str, display: str) -> Markup:
    """An equation, which may be a user's: its text stays text, and it can link to or style nothing."""
    from latex2mathml.converter import convert_to_element

    equation = convert_to_element(latex, display=display)
    for part in equation.iter():
        part.text = part.text and html.unescape(part.text)
        part.attrib = {name: value for name, value in part.items() if name not in ("href", "style", "class")}
    return Markup(ElementTree.tostring(equation, "unicode"))


def _story(model: Mapping[str, Any]) -> list[Markup]:
    """A stored model's generative story. A result that holds none gets its built-in model's."""
    lines = model.get("story", getattr(MODELS.get(model["name"]), "story", ()))
    return [_mathml(line, "block") for line in lines]


def _prose(text: str) -> Markup:
    """A message, with what stands between backquotes set as code."""
    parts = re.split("`([^`]+)`", text)
    return Markup().join(Markup("<code>{}</code>").format(p) if i % 2 else p for i, p in enumerate(parts))


class _Mathematics(Extension):
    r"""Typesets `\( \)` and `\[ \]` in a template's own source."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        def typeset(match: re.Match[str]) -> str:
            return _mathml(match[1] or match[2], "inline" if match[1] else "block")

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
    environment.filters.update({name: getattr(digits, name) for name in digits.__all__}, prose=_prose)
    environment.globals.update(candidates=candidates, chart=charts, findings=findings, simplex=simplex)
    environment.globals.update(
        sure_decimals=sure_decimals,
        equations=_story,
        explorer_data=explorer_data,
        false_alarm_rate=FALSE_ALARM_RATE,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment
