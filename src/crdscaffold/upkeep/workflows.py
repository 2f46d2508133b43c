"""In a subfolder of a repository, GitHub runs only the copies of our workflows at its top."""

import re
from pathlib import Path

from crdscaffold import git, plan
from crdscaffold.plan import Files
from crdscaffold.project import Project
from crdscaffold.tree import Tree


def copies(project: Project) -> dict[Path, Path]:
    """Where each workflow has its copy. Empty for a project at the top."""
    top = git.top(project.root)
    # A repository of someone's dotfiles is not the project's.
    if top in (None, project.root, Path.home()) or not project.answers:
        return {}
    names = (
        f".github/workflows/crdscaffold-{project.name}-{job}.yml" for job in ("check", "publish")
    )
    return {project.root / name: Path(top or "", name) for name in names}


def wanted(project: Project, tree: Tree) -> Files:
    files: Files = {}
    for original, copy in copies(project).items():
        folder = project.root.relative_to(copy.parents[2]).as_posix()
        if original in tree:
            header = (
                f"# {plan.MARK} from {folder}/.github/workflows. Edit that, and run `make chart`.\n"
            )
            parts = re.split(r"(?<=[ '])\./", tree.text(original).content)
            files |= tree.claim(copy, (header + f"./{folder}/".join(parts)).encode())
        elif tree.is_generated(copy):
            files[copy] = None
    return files
