"""test: rehearses the release on a throwaway API server."""

import shlex
import shutil
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import product
from pathlib import Path

from crdscaffold import console, tools
from crdscaffold.compat import accepted, gate, report, values
from crdscaffold.console import paint
from crdscaffold.errors import FOUND, OK, Error
from crdscaffold.project import Project, find
from crdscaffold.rehearsal import aim, install, servers, stage, subject
from crdscaffold.rehearsal.manager import Manager
from crdscaffold.rehearsal.stage import Release, Stage
from crdscaffold.rehearsal.subject import Subject
from crdscaffold.rehearsal.upgrade import Upgrade

# The deletion names the kubeconfig, so that it cannot reach the user's own cluster.
_KEPT = """
The cluster is still up, as the last step left it. `helm list -A` shows its release, if it has one.
  export KUBECONFIG={folder}/kubeconfig
Nothing serves the webhooks any more. To create resources, first run:
  kubectl --kubeconfig={folder}/kubeconfig delete {webhooks} --all
To remove it:
  kill -s KILL -- {groups}; rm -r {folder}"""
_WEBHOOKS = "validatingwebhookconfigurations,mutatingwebhookconfigurations"


class _Failed(Exception):
    """A step has failed, and said why."""


def test(args: Namespace) -> int:
    project = find(vars(args))
    tools.require("helm")
    programs = servers.find_programs(project.root)
    last = gate.baseline(project)
    folder, is_kept = Path(tempfile.mkdtemp(prefix="chart-test-")), False
    try:
        new = subject.present(project, last, folder)
        old = last and subject.released(project, last, folder)
        console.progress("starting etcd and kube-apiserver on loopback")
        with stage.opened(folder, programs) as opened:
            try:
                _rehearse(opened, project, new, old, last.tag if last else "", args.manager)
                code = OK
            except _Failed:
                code = FOUND
            for caveat in opened.caveats:
                console.note(caveat)
            if is_kept := args.keep:
                groups = " ".join(f"-{each.keep()}" for each in opened.server.processes)
                quoted = shlex.quote(str(folder))
                print(_KEPT.format(folder=quoted, groups=groups, webhooks=_WEBHOOKS))
    finally:
        if not is_kept:
            shutil.rmtree(folder, ignore_errors=True)
    return code


def _rehearse(
    on: Stage, project: Project, new: Subject, old: Subject | None, tag: str, manager: str | None
) -> None:
    usual = Release(project.name, f"{project.name}-system")
    level = aim.pod_security(on.api, project, old or new)
    installed = None
    for path, release in product([None, *new.value_files], [Release("other", "elsewhere"), usual]):
        if installed:
            on.wipe(installed)
        title = f"install as {release.name}, in the namespace {release.namespace}"
        title += f" with ci/{path.name}" if path else ""
        _step(title, partial(install.rehearse, on, new, release, path, level))
        installed = release
    if old:
        on.wipe(usual)
        _upgrade(on, project, usual, old, new, tag)
    else:
        why = f"{tag} has no chart" if tag else "there is no earlier release"
        print(paint("skip  ", "yellow"), f"upgrade: {why}")
    if manager:
        on.wipe(usual)
        _run_manager(on, project, usual, new, manager)


def _upgrade(
    on: Stage, project: Project, release: Release, old: Subject, new: Subject, tag: str
) -> None:
    def accept_values() -> str:
        findings = accepted.apply(values.compare(old.chart, new.chart), project.root)
        if breaks := report.breaking(findings):
            raise Error("\n".join(map(report.line, report.grouped(breaks))), gate.HOW_TO_ACCEPT)
        return f"{len(findings)} refused on purpose" if findings else "all still accepted"

    _step(f"the values of {tag}", accept_values)
    upgrade = Upgrade(on, release, old, new, partial(accepted.covers, project.root))
    _step(f"install {tag}", upgrade.install_last)
    _step(f"upgrade from {tag}", upgrade.upgrade)
    _step(f"go back to {tag}", upgrade.go_back)
    _step("upgrade again and uninstall", upgrade.uninstall)


def _run_manager(on: Stage, project: Project, release: Release, new: Subject, command: str) -> None:
    with ExitStack() as stack:
        on.deploy("install", release, new.chart, is_real=True)
        manager = Manager.of_release(on)

        def start() -> str:
            stack.enter_context(manager.started(command, project.root))
            return manager.become_ready()

        console.progress(f"running `{command}`, which takes minutes if it must compile first")
        _step("start the manager", start)
        _step("leader election", manager.win_lease)
        _step("the manager's webhooks", partial(manager.answer, new.samples))
        _step("the manager's rights", manager.be_allowed)


def _step(title: str, work: Callable[[], str]) -> None:
    if sys.stdout.isatty():
        print(paint("...   ", "cyan"), title, end="\r", flush=True)
    start = time.monotonic()
    try:
        result = work()
    except Error as problem:
        print(paint("FAILED", "red"), title)
        print(*(f"  {line}" for line in str(problem).splitlines()), sep="\n")
        raise _Failed from None
    seconds = time.monotonic() - start
    print(paint("ok    ", "green"), f"{title}: {result} ({seconds:.1f} s)", flush=True)
