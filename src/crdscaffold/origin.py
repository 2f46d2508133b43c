"""Where this copy of crdscaffold came from, and where its template is."""

import json
from pathlib import Path
from typing import NamedTuple

_PACKAGE = Path(__file__).parent
# The wheel's build puts the template here; in a checkout it is at the top of the repository.
_BUNDLE = _PACKAGE / "_bundle"
TEMPLATE = _BUNDLE if _BUNDLE.is_dir() else _PACKAGE.parent.parent


class Origin(NamedTuple):
    version: str
    url: str
    commit: str
    # `git describe` of that commit, which is what Copier keeps in the answers.
    name: str


def find() -> Origin:
    if TEMPLATE != _BUNDLE:
        import runpy

        return Origin(**runpy.run_path(str(TEMPLATE / "hatch_build.py"))["describe"](TEMPLATE))
    built = Origin(**json.loads((_BUNDLE / "origin.json").read_bytes()))
    # An installer builds in a clone of its own, so only its record has the real address.
    for record in _PACKAGE.parent.glob("crdscaffold-*.dist-info/direct_url.json"):
        direct = json.loads(record.read_bytes())
        if "vcs_info" in direct:
            url = direct["url"]
            if url.startswith("file://"):
                from urllib.parse import unquote, urlsplit

                # Copier takes a bare repository's path for a folder of templates.
                if Path(path := unquote(urlsplit(url).path), ".git").exists():
                    return built._replace(url=path)
            return built._replace(url=url if url.endswith(".git") else f"git+{url}")
    return built
