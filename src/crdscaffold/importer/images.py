"""One value for each image of the source. The manager's own follows the value `image`."""

import re
from typing import NamedTuple

from crdscaffold.importer import places
from crdscaffold.importer.facts import Facts
from crdscaffold.importer.naming import Naming, camel
from crdscaffold.importer.places import Place
from crdscaffold.importer.settings import Settings
from crdscaffold.values.usage import Keys

# What kubebuilder calls the image until `make deploy` sets it.
PLACEHOLDER = "controller"

_REFERENCE = re.compile(r"(?=.*[/:])[a-z0-9][-\w.]*(:\d+)?(/[-\w.]+)*(:\w[-\w.]*)?(@sha\d+:\w+)?")


class Image(NamedTuple):
    repository: str
    tag: str
    digest: str

    @classmethod
    def of(cls, reference: str) -> "Image":
        name, _, digest = reference.partition("@")
        repository, colon, tag = name.rpartition(":")
        if not colon or "/" in tag:
            repository, tag = name, ""
        return cls(repository, tag or ("" if digest else "latest"), digest)

    @property
    def owner(self) -> str:
        return self.repository.rpartition("/")[0]


class Spot(NamedTuple):
    """Where an image stands in a string."""

    start: int
    end: int
    expression: str


class Images:
    """Names the images of the manager's pod, and those in variables and flags, under `images`."""

    def __init__(self, facts: Facts, naming: Naming) -> None:
        self._naming = naming
        self._managers = str(facts.container["image"])
        self._keys: dict[str, str] = {}
        for workload in facts.source.workloads:
            for text, place in places.strings(workload.pod):
                reference, name = self._reference(text, place)
                is_own = place.holds == "image" and workload is not facts.manager
                if reference and not is_own and reference not in (self._managers, *self._keys):
                    while name in self._keys.values():
                        name += "Too"
                    self._keys[reference] = name

    def find(self, text: str, place: Place) -> Spot | None:
        if place.holds not in ("image", "text"):
            return None
        value = text.partition("=")[2] if text.startswith("-") else text
        start = len(text) - len(value)
        is_image = bool(self._reference(text, place)[0] or _REFERENCE.fullmatch(value))
        if is_image and value == self._managers:
            return Spot(start, len(text), self._naming.helper("managerImage"))
        if is_image and value in self._keys:
            return Spot(start, len(text), self.expression(("images", self._keys[value])))
        return None

    def settings(self) -> Settings:
        parts = (self.settings_of(image, ("images", key), key) for image, key in self._keys.items())
        return Settings.joined(parts)

    def expression(self, keys: Keys) -> str:
        arguments = f'"root" . "image" .Values.{".".join(keys)} "like" .Values.image'
        return f'include "{self._naming.chart}.library.image" (dict {arguments})'

    def settings_of(self, reference: str, keys: Keys, what: str) -> Settings:
        image, managers = Image.of(reference), Image.of(self._managers)
        if image == managers:
            image = Image("", "", "")
        elif image.owner and image[1:] == (managers.tag, "") and image.owner == managers.owner:
            image = image._replace(tag="")  # It is released together with the manager.
        about = Image(
            f"The image of {what}. Empty means the manager's.",
            "Its tag. Empty means the manager's.",
            "Its digest.",
        )
        return Settings(
            {(*keys, field): value for field, value in image._asdict().items()},
            {(*keys, field): value for field, value in about._asdict().items()},
        )

    @staticmethod
    def _reference(text: str, place: Place) -> tuple[str, str]:
        """An image and a name for it, if the field, variable or flag says that it holds one."""
        if place.holds == "image":
            return text, camel(str(place.parent.get("name", "image")))
        about, _, value = text.partition("=") if text.startswith("-") else (place.hint, "", text)
        words = about.lower().replace("_", "-").replace(".", "-").split("-")
        is_whole = ":" in value.rpartition("/")[2] and _REFERENCE.fullmatch(value)
        if place.holds != "text" or "image" not in words or not is_whole:
            return "", ""
        return value, camel(
            "-".join(w for w in words if w not in ("related", "image")) or "default"
        )
