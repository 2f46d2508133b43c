"""Arguments, and the one place where errors become messages and exit codes."""

import argparse
import gc
import importlib
import os
import sys
from collections.abc import Callable
from typing import NoReturn

from crdscaffold import console
from crdscaffold.errors import BAD_INPUT, Error

Parser = argparse.ArgumentParser


def _project(parser: Parser) -> None:
    group = parser.add_argument_group("in place of the answers")
    group.add_argument("-a", "--answers-file", metavar="FILE", help="default: .copier-answers.yml")
    group.add_argument("--chart-dir", metavar="DIR", help="the chart's folder")
    group.add_argument(
        "--crd-source", metavar="PATH", help="a file, folder or kustomization; - is standard input"
    )
    group.add_argument("--rbac-source", metavar="PATH", help="the same; '' skips it")
    group.add_argument("--webhook-source", metavar="PATH", help="the same; '' skips it")


def _tags(parser: Parser) -> None:
    parser.add_argument("--tag-pattern", metavar="GLOB", help="the release tags; * is the version")


def _flag(parser: Parser, name: str, text: str) -> None:
    parser.add_argument(name, action="store_true", help=text)


def _check(parser: Parser) -> None:
    _flag(parser, "--check", "write nothing; show the drift, and exit 1 if there is any")


def _replace(parser: Parser) -> None:
    _flag(parser, "--replace", "overwrite a hand-written file, and maintain it from now on")


def _manager(parser: Parser) -> None:
    parser.add_argument(
        "--manager", metavar="DEPLOYMENT[/CONTAINER]", help="where that is not clear"
    )


def _plain_http(parser: Parser) -> None:
    _flag(parser, "--plain-http", "the registry has no TLS")


def _context(parser: Parser) -> None:
    parser.add_argument("--context", help="a kubeconfig context other than the current one")


def _new(parser: Parser) -> None:
    parser.add_argument("destination", metavar="DEST", help="the operator's repository")
    parser.add_argument(
        *("-d", "--data"),
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an answer: chart_name, chart_dir, adopt, description, image_repository, "
        "oci_registry, kustomization, crd_source, rbac_source, webhook_source, serves_webhooks, "
        "crds_subchart, crd_names, generate, publish or tag_pattern",
    )
    parser.add_argument("-a", "--answers-file", metavar="FILE", help="for a second chart")
    _flag(parser, "--no-import", "follow no kustomization, and keep the stock manager")


def _import(parser: Parser) -> None:
    parser.add_argument(
        "source", metavar="SOURCE", help="a kustomization, file or folder; - is standard input"
    )
    _flag(parser, "--no-proof", "do not compare the chart with the source")
    _flag(parser, "--source-names", "give up the chart's names for the source's; breaks upgrades")


def _accept_differences(parser: Parser) -> None:
    parser.add_argument(
        "--accept", metavar="REASON", help="record the differences from the source as intended"
    )


def _library(parser: Parser) -> None:
    _flag(parser, "--keep", "only annotate the CRDs, so that an uninstall keeps them")


def _compat(parser: Parser) -> None:
    kinds = "a file, folder, chart, archive, oci:// address, git ref or `cluster`"
    parser.add_argument("old", nargs="?", metavar="OLD", help=f"{kinds}; default: the last release")
    parser.add_argument("new", nargs="?", metavar="NEW", help="the same; default: the working tree")
    parser.add_argument("--format", choices=["text", "json", "markdown", "github"], default="text")
    _flag(parser, "--all", "show harmless changes too, and every place of a repeated one")
    parser.add_argument(
        "--accept", metavar="REASON", help="record the breaking changes as intended"
    )
    for name, what in (("--path", "at or below this path"), ("--rule", "of this rule")):
        parser.add_argument(name, action="append", default=[], help=f"accept only those {what}")
    _flag(parser, "--standing", "accept later changes at that --path too; * stands for any text")


def _chart(parser: Parser) -> None:
    parser.add_argument(
        "chart",
        nargs="?",
        metavar="CHART",
        help="a folder, archive or oci://HOST/PATH/NAME:VERSION; default: this chart",
    )


def _preflight(parser: Parser) -> None:
    parser.add_argument(
        "--release", metavar="NAMESPACE/NAME", help="the release to install or upgrade"
    )


def _apply(parser: Parser) -> None:
    _flag(parser, "--dry-run", "validate on the server, and change nothing")
    _flag(parser, "--allow-breaking", "apply a change that breaks existing objects")


def _migrate(parser: Parser) -> None:
    parser.add_argument("crds", nargs="*", metavar="CRD", help="default: this chart's")
    _flag(parser, "--dry-run", "try each write on the server, and change nothing")
    _flag(
        parser, "--allow-pruning", "go on although nothing converts the fields that would be lost"
    )


def _test(parser: Parser) -> None:
    parser.add_argument(
        "--manager", metavar="COMMAND", help="also run the real manager, such as 'go run ./cmd'"
    )
    _flag(parser, "--keep", "leave the cluster up, and print its kubeconfig")


def _version(parser: Parser) -> None:
    parser.add_argument(
        "--app-version", metavar="V", help="the operator's version, which is its image's tag"
    )
    parser.add_argument(
        "--version", metavar="V", help="default: HEAD's tag, else Chart.yaml's version"
    )


def _package(parser: Parser) -> None:
    parser.add_argument("--destination", metavar="DIR", help="default: dist")


def _publish(parser: Parser) -> None:
    parser.add_argument("--registry", metavar="oci://...", help="default: the oci_registry answer")
    signing = parser.add_mutually_exclusive_group()
    signing.add_argument("--no-sign", action="store_true", help="else COSIGN_KEY names the key")
    signing.add_argument(
        "--keyless", action="store_true", help="sign through Sigstore's public log"
    )


# For each command: where its function is, what it does, an example, and its arguments.
_COMMANDS: dict[str, tuple[str, str, str, list[Callable[[Parser], None]]]] = {
    "new": (
        "new.new",
        "give a repository a synced chart",
        "new . -d oci_registry=oci://ghcr.io/acme/charts",
        [_new, _manager],
    ),
    "sync": (
        "generate.sync",
        "copy CRDs, RBAC and webhooks into the chart",
        "sync --chart-dir charts/op --crd-source config/crd",
        [_check, _project],
    ),
    "schema": (
        "generate.schema",
        "generate values.schema.json",
        "schema --chart-dir charts/op",
        [_check, _replace, _project],
    ),
    "docs": (
        "generate.docs",
        "generate the chart's README with helm-docs",
        "docs --check",
        [_check, _replace, _project],
    ),
    "chart": (
        "generate.chart",
        "bring the whole chart up to date, with its schema and README",
        'chart --accept "we ship no ServiceMonitor"',
        [_accept_differences, _project],
    ),
    "check": (
        "check.check",
        "fail on drift, conflicts, lint errors and breaking changes",
        "check",
        [_project],
    ),
    "test": (
        "test.test",
        "install, upgrade and roll back the chart on a throwaway API server",
        "test --manager 'go run ./cmd'",
        [_test, _project],
    ),
    "compat": (
        "compat.compat",
        "find breaking CRD changes",
        "compat v1.2.0 config/crd --format markdown",
        [_compat, _tags, _plain_http, _context, _project],
    ),
    "import": (
        "generate.import_",
        "have the whole chart follow a source from now on",
        "import config/default",
        [_import, _manager, _check, _project],
    ),
    "library": (
        "library.library",
        "add the template library to an adopted chart",
        "library",
        [_library, _project],
    ),
    "preflight": (
        "cluster.preflight",
        "show what a chart would do to a cluster's CRDs",
        "preflight oci://ghcr.io/acme/charts/op:1.2.0 --release op-system/op",
        [_chart, _preflight, _plain_http, _context, _project],
    ),
    "apply": (
        "cluster.apply",
        "upgrade a cluster's CRDs from a chart",
        "apply charts/op --dry-run",
        [_chart, _apply, _plain_http, _context, _project],
    ),
    "migrate": (
        "cluster.migrate",
        "move a cluster's objects to their CRD's storage version",
        "migrate widgets.example.com --dry-run",
        [_migrate, _context, _project],
    ),
    "package": (
        "release.package",
        "build reproducible chart archives",
        "package --version 1.2.0",
        [_version, _package, _project],
    ),
    "publish": (
        "release.publish",
        "push the archives to a registry and sign them",
        "publish --version 1.2.0 --no-sign",
        [_version, _publish, _plain_http, _project],
    ),
}


def _parser(command: str | None) -> Parser:
    parser = Parser(
        prog="crdscaffold",
        description="Gives a Kubernetes operator a Helm chart, and keeps it true.",
        epilog="Exit codes: 0 fine, 1 drift or a breaking change, 2 bad input or usage.",
        allow_abbrev=False,
    )
    _flag(parser, "--version", "show the version and commit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")
    for name, (_, summary, example, arguments) in _COMMANDS.items():
        # Building all the parsers would take a tenth of a small sync's time.
        if command in (name, None):
            inner = commands.add_parser(
                name,
                help=summary,
                description=f"{summary[0].upper()}{summary[1:]}.",
                epilog=f"example:\n  crdscaffold {example}",
                formatter_class=argparse.RawDescriptionHelpFormatter,
                allow_abbrev=False,
            )
            for add in arguments:
                add(inner)
    return parser


def main(argv: list[str]) -> int:
    if argv[:1] == ["--version"]:
        from crdscaffold import origin

        built = origin.find()
        print(f"crdscaffold {built.version} {built.commit}".strip())
        return 0
    parser = _parser(argv[0] if argv and argv[0] in _COMMANDS else None)
    args = parser.parse_args(argv)
    if args.command is None:
        parser.print_help(sys.stderr)
        return BAD_INPUT
    module, _, function = _COMMANDS[args.command][0].partition(".")
    try:
        code: int = getattr(importlib.import_module(f"crdscaffold.commands.{module}"), function)(
            args
        )
    except Error as problem:
        console.error(str(problem))
        return problem.code
    except OSError as problem:
        place = f"{console.show(problem.filename)}: " if isinstance(problem.filename, str) else ""
        console.error(
            f"{place}{problem.strerror or problem}\n  Check the path and its permissions."
        )
        return BAD_INPUT
    return code


def run() -> NoReturn:
    # Parsed CRDs are millions of objects without cycles, and the process is short.
    gc.disable()
    console.open_streams()
    try:
        code = main(sys.argv[1:])
    except SystemExit as stop:
        code = stop.code if isinstance(stop.code, int) else 0
    except KeyboardInterrupt:
        code = 130
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)  # Freeing those objects one by one would only take time.
