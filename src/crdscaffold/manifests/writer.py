"""Writes data as YAML or JSON that Helm, kubectl and PyYAML all read back unchanged.

PyYAML's dumper drops quotes that Kubernetes needs, and is ten times as slow.
"""

import json
import re
from typing import Any

from crdscaffold.manifests.scalars import WORDS

# Helm deletes this text from whatever a template renders.
_NO_VALUE = "<no value>"
_PLAIN_START = re.compile(r"[A-Za-z_/(]|--[A-Za-z]|[1-9][0-9]*([mhs]|[KMGT]i)$")
_PAIR = r"(\\\\)|\\ud[89ab]..\\ud[c-f].."
_MAX_IMPLICIT_KEY = 1000


class Verbatim(str):
    """Text that is written as it is: a template expression."""


class Lines(str):
    """Lines that stand in place of a mapping's entry, given as its key with the value None."""


def to_json(data: Any) -> str:
    """Escapes all but ASCII, as YAML refuses some characters that JSON allows."""
    text = json.dumps(data, separators=(",", ":"), sort_keys=True, check_circular=False)
    if "\\ud" in text:
        # YAML refuses JSON's surrogate pairs too.
        text = re.sub(_PAIR, lambda found: found[1] or json.loads(f'"{found[0]}"'), text)
    return text.replace(_NO_VALUE, "\\u003cno value>") if "<" in text else text


def literal(data: Any) -> Any:
    """A copy whose strings a Go template prints as they are."""
    if isinstance(data, dict):
        return {literal(key): literal(value) for key, value in data.items()}
    if isinstance(data, list):
        return [literal(item) for item in data]
    return data.replace("{{", "{{`{{`}}") if isinstance(data, str) else data


def _string(text: str) -> str:
    """A string in the plainest safe style. A block's lines come without indentation."""
    if _NO_VALUE in text:
        return to_json(text)
    if "\n" in text:
        body = text.removesuffix("\n")
        if (
            body.replace("\n", "").isprintable()
            and body[:1] not in " \n"
            and body[-1] not in " \n"
            and " \n" not in body
        ):
            return ("|-\n" if body == text else "|\n") + body
    elif (
        _PLAIN_START.match(text)
        and text not in WORDS
        and text.isprintable()
        and text[-1] not in ": "
        and ": " not in text
        and " #" not in text
    ):
        return text
    elif ('"' in text or not text.isascii()) and text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    return to_json(text)


class _Strings(dict[str, str]):
    """CRDs say the same things many times over."""

    def __missing__(self, text: str) -> str:
        self[text] = written = _string(text)
        return written


class _Keys(dict[str, str]):
    """Empty for a key so long that it has to be announced with `?`."""

    def __missing__(self, text: str) -> str:
        written = to_json(text) if "\n" in text else _string(text)
        self[text] = written = written if len(written) < _MAX_IMPLICIT_KEY else ""
        return written


_STRINGS, _KEYS = _Strings(), _Keys()


def to_yaml(data: Any, indent: str = "", *, sort: bool = False) -> str:
    """Block style, with a final newline. Sorted output follows kubectl's layout for lists."""
    lines: list[str] = []
    add = lines.append
    list_step = "" if sort else "  "
    strings, keys = _STRINGS, _KEYS

    def scalar(value: Any, indent: str) -> str:
        """Anything that takes no entries of its own: a scalar, or an empty collection."""
        if isinstance(value, str):
            text = strings[value] if type(value) is str else value
            if "\n" not in text:
                return text
            margin = f"\n{indent}  "
            text = text.replace("\n", margin)
            if "\n\n" in value:
                text = text.replace(margin + "\n", "\n\n").replace(margin + "\n", "\n\n")
            return text
        if value is None or isinstance(value, bool):
            return "null" if value is None else str(value).lower()
        text = repr(value)
        return text.replace("e", ".0e") if isinstance(value, float) and "." not in text else text

    def block(node: Any, lead: str, indent: str) -> None:
        """`lead` replaces the indentation of the first line, which may hold a list's dash."""
        inner = indent + "  "
        if type(node) is list:
            for item in node:
                if item and type(item) in (dict, list):
                    block(item, lead + "- ", inner)
                else:
                    add(f"{lead}- {scalar(item, indent)}")
                lead = indent
            return
        for key in sorted(node) if sort else node:
            value = node[key]
            kind = type(value)
            name = keys[key] or f"? {to_json(key)}\n{indent}"
            if value is None and type(key) is Lines:
                add(lead + key.replace("\n", "\n" + indent))
            elif kind is str and "\n" not in (text := strings[value]):
                add(f"{lead}{name}: {text}")
            elif kind is dict and value:
                add(f"{lead}{name}:")
                block(value, inner, inner)
            elif kind is list and value:
                add(f"{lead}{name}:")
                block(value, indent + list_step, indent + list_step)
            else:
                add(f"{lead}{name}: {scalar(value, indent)}")
            lead = indent

    if data and type(data) in (dict, list):
        block(data, indent, indent)
    else:
        add(indent + scalar(data, indent))
    add("")
    return "\n".join(lines)
