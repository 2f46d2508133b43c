"""Makes the source's references to its own objects, namespace and images follow the release.

An expression travels inside a string as a token, so that YAML's quoting is decided on plain text.
"""

import re
from typing import Any, NamedTuple

from crdscaffold.importer import places
from crdscaffold.importer.facts import Facts
from crdscaffold.importer.images import Images
from crdscaffold.importer.mentions import Index
from crdscaffold.importer.naming import Naming, quoted
from crdscaffold.importer.objects import Key, Object
from crdscaffold.importer.places import Place
from crdscaffold.manifests.writer import Verbatim, literal, to_yaml

_TOKEN = re.compile(r"zq(\d+)qzcrdscaffold")


class Use(NamedTuple):
    key: Key
    text: str
    place: Place


class References:
    def __init__(
        self, facts: Facts, naming: Naming, images: Images, overruled: dict[str, str]
    ) -> None:
        """`overruled` are the labels that the chart gives the manager's pod instead."""
        self.naming = naming
        self.images = images
        self.index = Index(facts.source, naming.expressions)
        self._actions: list[str] = []
        others = [
            each.pod_labels.items() for each in facts.source.workloads if each is not facts.manager
        ]
        self._labels = {
            label: overruled[label[0]]
            for label in facts.manager.pod_labels.items()
            if label[0] in overruled and not any(label in labels for labels in others)
        }

    def token(self, action: str) -> str:
        self._actions.append(action)
        return f"zq{len(self._actions) - 1}qzcrdscaffold"

    def only_if(self, test: str, text: str) -> str:
        return self.token(f"if {test}") + text + self.token("end")

    def name(self, key: Key) -> str:
        expression = self.naming.expressions.get(key)
        return self.token(expression) if expression else key.name

    def uses(self, member: Object) -> list[Use]:
        return [
            Use(mention.key, text, place)
            for data in (member.body, {"annotations": member.annotations})
            for text, place in places.strings(data, member.namespace)
            for mention in self.index.find(text, place)
            if mention.key
        ]

    def follow(self, data: Any, namespace: str | None = None) -> Any:
        """A copy with tokens for its references. `namespace` is that of the object it is from."""
        return places.rewrite(data, self._followed, namespace)

    def for_tpl(self, data: Any) -> Any:
        """Followed data as YAML that the chart passes through tpl."""
        if isinstance(data, dict):
            return {literal(key): self.for_tpl(value) for key, value in data.items()}
        if isinstance(data, list):
            return [self.for_tpl(item) for item in data]
        if not isinstance(data, str):
            return data
        # YAML may put such a string in double quotes, and would then escape the ones in it.
        quote = '"' if data.isprintable() and "<no value>" not in data else "`"
        return _TOKEN.sub(lambda token: self._action(token).replace('"', quote), _escaped(data))

    def as_template(self, data: Any) -> str:
        """Followed data as the text of a template."""
        return _TOKEN.sub(self._action, to_yaml(self._writable(data)))

    def expression(self, text: str) -> str:
        """A followed string as one operand in a template."""
        pieces = [
            f"({self._actions[int(piece)]})" if number % 2 else quoted(piece)
            for number, piece in enumerate(_TOKEN.split(text))
            if piece
        ]
        return pieces[0] if len(pieces) == 1 else f"(print {' '.join(pieces) or quoted('')})"

    def _followed(self, text: str, place: Place) -> str:
        if {"podSelector", "labelSelector"} & set(place.path):
            label = place.parent.get("key") if place.path[-1] == "values" else place.path[-1]
            if expression := self._labels.get((str(label), text)):
                return self.token(expression)
        if image := self.images.find(text, place):
            return text[: image.start] + self.token(image.expression) + text[image.end :]
        pieces, position = [], 0
        for start, end, key in self.index.find(text, place):
            followed = self.name(key) if key else self.token(self.naming.helper("namespace"))
            pieces += [text[position:start], followed]
            position = end
        followed = "".join([*pieces, text[position:]])
        if pieces and place.path[-1] == "commonName":
            return self.token(f"{self.expression(followed)} | trunc 64")
        return followed

    def _writable(self, data: Any) -> Any:
        if isinstance(data, dict):
            return {
                _escaped(key) if type(key) is str else key: self._writable(value)
                for key, value in data.items()
            }
        if isinstance(data, list):
            return [self._writable(item) for item in data]
        if type(data) is not str:
            return data
        if token := _TOKEN.fullmatch(data):
            return Verbatim(f"{{{{ {self._actions[int(token[1])]} | quote }}}}")
        return _escaped(data)

    def _action(self, token: re.Match[str]) -> str:
        return f"{{{{ {self._actions[int(token[1])]} }}}}"


def _escaped(text: str) -> str:
    """Text that a Go template prints as it is. A brace before a token would join its action."""
    if "{" not in text:
        return text
    return re.sub(r"\{\{|\{(?=zq\d+qzcrdscaffold)", lambda brace: "{{`" + brace[0] + "`}}", text)
