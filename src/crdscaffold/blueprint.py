"""The owner's part of the chart as the template gives it for some answers.

This is what Copier would write, without Copier's half a second of start-up.
"""

from functools import cache
from typing import NamedTuple

import jinja2
import pathspec
import yaml

from crdscaffold import origin
from crdscaffold.manifests.reader import Data
from crdscaffold.project import LIBRARY

_CHART = "template/{= chart_dir =}"


class _Template(NamedTuple):
    settings: Data
    jinja: jinja2.Environment


@cache
def _template() -> _Template:
    settings = yaml.load((origin.TEMPLATE / "copier.yml").read_bytes(), yaml.CSafeLoader)
    jinja = jinja2.Environment(
        loader=jinja2.FileSystemLoader(origin.TEMPLATE),
        extensions=["jinja2_ansible_filters.AnsibleCoreFiltersExtension"],
        **{**settings["_envops"], "undefined": jinja2.StrictUndefined},
    )
    return _Template(settings, jinja)


def _context(answers: Data) -> Data:
    settings, jinja = _template()
    context = {"from_source": {}, "serves_webhooks": False, **answers}
    for derived in ("webhooks", "registry"):
        text = jinja.from_string(settings[derived]["default"]).render(context)
        context[derived] = yaml.safe_load(text)
    return context


def library(answers: Data) -> dict[str, str]:
    """The library's files, which Copier writes in every chart but an adopted one."""
    context, jinja = _context(answers), _template().jinja
    names = (
        f"{LIBRARY}/{path.stem}" for path in sorted((origin.TEMPLATE / _CHART / LIBRARY).iterdir())
    )
    return {name: jinja.get_template(f"{_CHART}/{name}.jinja").render(context) for name in names}


def render(answers: Data) -> dict[str, str]:
    """The text of each file, by its path in the chart."""
    settings, jinja = _template()
    context = _context(answers)
    context |= {"_copier_operation": "copy", "makefile": "", "second_chart": False}
    patterns = jinja.from_string("\n".join(settings["_exclude"])).render(context)
    excluded = pathspec.GitIgnoreSpec.from_lines(patterns.splitlines())

    files = {}
    for source in sorted((origin.TEMPLATE / _CHART).rglob("*.jinja")):
        name = source.relative_to(origin.TEMPLATE / _CHART).as_posix().removesuffix(".jinja")
        if not (name.startswith(LIBRARY) or excluded.match_file(f"{answers['chart_dir']}/{name}")):
            files[name] = jinja.get_template(f"{_CHART}/{name}.jinja").render(context)
    return files
