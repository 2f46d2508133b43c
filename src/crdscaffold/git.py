"""What crdscaffold asks git."""

from pathlib import Path
from typing import NamedTuple

from crdscaffold import tools


def top(folder: Path) -> Path | None:
    """The work tree that holds the folder. Found without a process, since sync is in a hurry."""
    return next((path for path in (folder, *folder.parents) if (path / ".git").exists()), None)


def output(folder: Path, *args: str | Path, env: dict[str, str] | None = None) -> str:
    return tools.run(
        "git",
        *args,
        cwd=folder,
        env=env,
        doing="read the git history",
        remedy="Check that git works in this folder.",
    ).text


def commit_of(folder: Path, ref: str) -> str | None:
    if top(folder) is None:
        return None
    result = tools.attempt(
        "git", "rev-parse", "-q", "--verify", "--end-of-options", f"{ref}^{{commit}}", cwd=folder
    )
    return None if result.code else result.text.strip()


def history(file: Path, *, anywhere: bool = False) -> str:
    """Every line that the file ever had on this branch, or on one being merged, as a patch.

    With `anywhere`, that goes for every file of that name.
    """
    repository = top(file.parent)
    if repository is None:
        return ""
    return output(
        repository,
        "log",
        "--full-history",
        "--ignore-missing",
        *("-m", "-p", "-U0", "--root", "--format="),
        *("--no-color", "--no-ext-diff", "--no-textconv", "--text", "--no-show-signature"),
        *("HEAD", "MERGE_HEAD", "--"),
        f":(glob)**/{file.name}" if anywhere else f":(literal){file.relative_to(repository)}",
    )


def export(folder: Path, commit: str, path: Path, target: Path) -> Path | None:
    """Put a path as it was at a commit under `target`; None if it did not exist then.

    This goes through a private index, because `git archive` leaves out export-ignore files.
    """
    repository = top(folder)
    if repository is None or not path.is_relative_to(repository):
        return None
    relative = path.relative_to(repository)
    env = {"GIT_INDEX_FILE": str(target / ".index")}
    output(repository, "read-tree", "--no-sparse-checkout", commit, env=env)
    names = tools.attempt(
        "git", "--literal-pathspecs", "ls-files", "-z", "--", relative, cwd=repository, env=env
    ).out
    if not names:
        return None
    tools.run(
        "git",
        *("checkout-index", "-f", "-z", "--stdin", f"--prefix={target}/tree/"),
        cwd=repository,
        stdin=names,
        env=env,
        doing=f"read {relative} at {commit[:12]}",
        remedy="Fetch that commit.",
    )
    return target / "tree" / relative


def given_crlf(folder: Path) -> list[str]:
    """The files under the folder whose line ends the checkout changed, as core.autocrlf does."""
    rows = output(folder, "ls-files", "--eol", "-z").split("\0") if top(folder) else []
    return [row.partition("\t")[2] for row in rows if row.split()[:2] == ["i/lf", "w/crlf"]]


def conflict_stages(file: Path) -> list[bytes | None]:
    """The base, ours and theirs of a file that a merge left unresolved, where git has them."""
    if top(file.parent) is None:
        return [None, None, None]
    results = (
        tools.attempt("git", "cat-file", "blob", f":{stage}:./{file.name}", cwd=file.parent)
        for stage in (1, 2, 3)
    )
    return [None if result.code else result.out for result in results]


class Merged(NamedTuple):
    text: str
    is_clean: bool


def merge(base: str, ours: str, theirs: str) -> Merged:
    """Carry the step from `base` to `theirs` into `ours`. Where both changed a line, ours stays."""
    if ours in (base, theirs):
        return Merged(theirs, is_clean=True)
    import tempfile

    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, name) for name in ("ours", "base", "theirs")]
        for path, text in zip(paths, (ours, base, theirs), strict=True):
            path.write_bytes(text.encode())
        result = tools.attempt("git", "merge-file", "-p", *paths)
        if result.code == 0:
            return Merged(result.text, is_clean=True)
        favoured = tools.attempt("git", "merge-file", "-p", "--ours", *paths)
    return Merged(ours if favoured.code else favoured.text, is_clean=False)
