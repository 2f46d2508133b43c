"""What a repository's Makefiles and scripts do with CRDs."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

_MAKEFILES = ("Makefile", "GNUmakefile", "makefile")
_RULE = re.compile(r"^([-\w./]+) *::?(?!=).*\n((?:(?:\t.*|#.*|)\n)*)", re.MULTILINE)
_GENERATES = re.compile(r"(?i)controller[-_]gen\b.*\bcrd\b|controller[-_]gen\b.*crd_options")
_COPIES = re.compile(r"(^|[\s@;&])(cp|mv|rsync|tee)\s|>")


def is_script(name: str) -> bool:
    return (
        name in _MAKEFILES or name.endswith((".mk", ".sh")) or name in ("tasks.py", "Taskfile.yml")
    )


def generator_lines(scripts: Mapping[str, str]) -> str:
    lines = (line for text in scripts.values() for line in _joined(text).splitlines())
    return "\n".join(line for line in lines if _GENERATES.search(line))


def generating_target(scripts: Mapping[str, str], crd_folder: str) -> str | None:
    """TARGET, or FOLDER:TARGET for the Makefile of a subfolder. The one nearest the CRDs counts."""
    generating = [
        path
        for path, text in scripts.items()
        if path.endswith(".sh") and _GENERATES.search(_joined(text))
    ]
    for folder in PurePosixPath(crd_folder).parents:
        texts = [
            text
            for path, text in scripts.items()
            if _is_makefile_of(PurePosixPath(path), folder, scripts)
        ]
        targets = [
            rule[1]
            for text in texts
            for rule in _RULE.finditer(_joined(text) + "\n")
            if _GENERATES.search(rule[2])
            or any(PurePosixPath(path).name in rule[2] for path in generating)
        ]
        if targets:
            target = "manifests" if "manifests" in targets else targets[0]
            return target if folder == PurePosixPath(".") else f"{folder}:{target}"
    return None


def as_command(target: str) -> str:
    folder, _, name = target.rpartition(":")
    return f"make -C {folder} {name}" if folder else f"make {name}"


def copy_steps(scripts: Mapping[str, str], chart: str) -> list[str]:
    """The first line of each script that writes CRDs into the chart, as FILE:LINE."""
    places = (next(_copying(path, text, chart), None) for path, text in scripts.items())
    return [place for place in places if place]


def _copying(path: str, text: str, chart: str) -> Iterator[str]:
    for number, line in enumerate(text.splitlines(), 1):
        into_crds = re.search(rf"{re.escape(chart)}/\S*crd", line)
        is_generator = into_crds and path.endswith((".py", ".yml"))
        if (
            into_crds
            and not line.lstrip().startswith("#")
            and (is_generator or _COPIES.search(line))
        ):
            yield f"{path}:{number}"


def _is_makefile_of(path: PurePosixPath, folder: PurePosixPath, scripts: Mapping[str, str]) -> bool:
    """The folder's Makefile, or a file that it may include."""
    has_makefile = any(str(folder / name) in scripts for name in _MAKEFILES)
    is_included = path.suffix == ".mk" and path.is_relative_to(folder)
    return has_makefile and (is_included or (path.parent == folder and path.name in _MAKEFILES))


def _joined(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\\\n", " ")
