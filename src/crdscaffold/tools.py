"""The only caller of subprocess."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from crdscaffold.errors import Error

if TYPE_CHECKING:
    import subprocess

# Kills its process group once standard input ends, which it does when we do.
_WATCHDOG = 'exec 3<&0 </dev/null; { read w <&3; [ "$w" = keep ] || kill -9 0; } & exec "$@" 3<&-'

_HOW_TO_GET = {
    "cosign": "Install cosign 3, or pass --no-sign.",
    "git": "Install git.",
    "helm": "Install Helm 3 or 4: https://helm.sh/docs/intro/install/",
    "helm-docs": "Run `make chart`, which fetches it, or `go install "
    "github.com/norwoodj/helm-docs/cmd/helm-docs@v1.14.2`.",
    "kubectl": "Install kubectl: https://kubernetes.io/docs/tasks/tools/",
    "oras": "Run `make chart-publish`, which fetches it, or install oras.",
}

_AHEAD: dict[tuple[str | Path, ...], "subprocess.Popen[bytes]"] = {}


class Result(NamedTuple):
    code: int
    out: bytes
    err: str

    @property
    def text(self) -> str:
        return self.out.decode(errors="replace")


def available(program: str) -> bool:
    return shutil.which(program) is not None


def require(program: str) -> str:
    found = shutil.which(program)
    if found is None:
        raise Error(f"{program} is not on PATH", _HOW_TO_GET.get(program, f"Install {program}."))
    return found


def ahead(program: str, *args: str | Path) -> None:
    """Start a program that only reads, so that it works while Python loads the rest.

    The next `attempt` with the same arguments takes its result.
    """
    if available(program):
        _AHEAD[program, *args] = _start(program, args, None, None)


def _start(
    program: str, args: tuple[str | Path, ...], cwd: Path | None, env: Mapping[str, str] | None
) -> "subprocess.Popen[bytes]":
    from subprocess import PIPE, Popen  # 5 ms that most commands do not need

    whole = {**os.environ, **env} if env else None
    command = [require(program), *args]
    return Popen(command, cwd=cwd, env=whole, stdin=PIPE, stdout=PIPE, stderr=PIPE)


def attempt(
    program: str,
    *args: str | Path,
    cwd: Path | None = None,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
) -> Result:
    """Run a program and leave its exit code to the caller."""
    with _AHEAD.pop((program, *args), None) or _start(program, args, cwd, env) as child:
        out, err = child.communicate(stdin)
    return Result(child.returncode, out, err.decode(errors="replace").strip())


class Background(NamedTuple):
    child: "subprocess.Popen[bytes]"
    log: Path

    @property
    def has_ended(self) -> bool:
        return self.child.poll() is not None

    @property
    def last_words(self) -> str:
        lines = self.log.read_text("utf-8", "replace").splitlines()
        return "".join(f"\n    {line[:300]}" for line in lines[-10:])

    def keep(self) -> int:
        """Lets it outlive this process, and gives its process group."""
        assert self.child.stdin
        self.child.stdin.write(b"keep\n")
        self.child.stdin.close()
        return self.child.pid


@contextmanager
def background(
    command: list[str], log: Path, *, cwd: Path | None = None, env: Mapping[str, str] | None = None
) -> Iterator[Background]:
    """Run a server. It ends with all its children when this process does, even by a kill."""
    import subprocess

    with log.open("wb") as file:
        child = subprocess.Popen(
            ["sh", "-c", _WATCHDOG, "sh", *command],
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdin=subprocess.PIPE,
            stdout=file,
            stderr=file,
            start_new_session=True,
        )
    try:
        yield Background(child, log)
    finally:
        if child.stdin and not child.stdin.closed:
            child.stdin.close()
            child.wait()


def show(program: str, *args: str | Path, env: Mapping[str, str]) -> int:
    """Run a program that talks to the user, and give its exit code."""
    import subprocess

    return subprocess.call([require(program), *args], env={**os.environ, **env})


def failure(doing: str, result: Result, remedy: str) -> Error:
    said = (result.err or result.text.strip() or f"exit code {result.code}").splitlines()
    return Error("\n    ".join([f"could not {doing}:", *said[-20:]]), remedy)


def run(
    program: str,
    *args: str | Path,
    doing: str,
    remedy: str,
    cwd: Path | None = None,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
) -> Result:
    """Run a program that has to succeed."""
    result = attempt(program, *args, cwd=cwd, stdin=stdin, env=env)
    if result.code:
        raise failure(doing, result, remedy)
    return result
