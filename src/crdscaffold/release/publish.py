"""Pushes packages to an OCI registry and signs them. Running it again changes nothing."""

import os
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

from crdscaffold import console, tools
from crdscaffold.errors import Error, to_answer
from crdscaffold.manifests import charts, reader
from crdscaffold.release.package import Package

_METADATA = "artifacthub-repo.yml"
_MEDIA = "application/vnd.cncf.artifacthub"
_IDENTITY_TOKENS = {"ACTIONS_ID_TOKEN_REQUEST_URL", "SIGSTORE_ID_TOKEN"}
_RETRY = "Check the registry and your login, and run the command again; it resumes."
# Without a root of its own, cosign fetches Sigstore's, even to sign with a key.
_NO_ROOTS = '{"mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1"}'


class Target(NamedTuple):
    # host/path, in lower case since registries refuse any other.
    registry: str
    plain_http: bool
    # A key as cosign names it; "" to sign without one; None not to sign.
    key: str | None

    @classmethod
    def of(cls, registry: str | None, *, plain_http: bool, sign: bool, keyless: bool) -> "Target":
        address = (registry or "").lower().removeprefix("oci://").rstrip("/")
        if not re.fullmatch(r"[a-z0-9][-.a-z0-9]*(:[0-9]+)?(/[-._a-z0-9]+)*", address) or (
            address.startswith("registry.example.com")
        ):
            raise Error(
                f"{registry or 'the registry'}: not an address to publish to",
                f"Pass --registry oci://HOST/PATH, or run: {to_answer('oci_registry=oci://...')}",
            )
        key = None if not sign else "" if keyless else os.environ.get("COSIGN_KEY") or None
        if sign and key is None:
            raise Error(
                "there is no key to sign with",
                "Set COSIGN_KEY to a cosign key; or pass --keyless, which names you or your "
                "repository in a public log; or pass --no-sign.",
            )
        if sign:
            tools.require("cosign")
        if key:
            # Otherwise a wrong password would show only after the push.
            remedy = "Check COSIGN_KEY and COSIGN_PASSWORD. Nothing was pushed."
            tools.run("cosign", "public-key", f"--key={key}", doing="read the key", remedy=remedy)
        return cls(address, plain_http, key)

    @property
    def http(self) -> list[str]:
        return ["--plain-http"] if self.plain_http else []


def publish(packages: list[Package], target: Target, chart: Path) -> None:
    """Every package is compared with the registry before any is pushed."""
    with_metadata = bool(reader.load(chart / _METADATA))
    if with_metadata:
        tools.require("oras")
    if target.key == "" and not os.environ.keys() & _IDENTITY_TOKENS:
        console.note("after the push, cosign will ask you to log in with a browser")
    digests = [_published(package, target) for package in packages]
    for package, known in zip(packages, digests, strict=True):
        digest = known or _push(package, target)
        repository = f"{target.registry}/{package.name}"
        verb = "already published" if known else "published"
        print(f"{verb} oci://{repository}:{package.version} {digest}")
        if target.key is not None:
            _sign(f"{repository}@{digest}", target, maybe_signed=bool(known))
    if with_metadata:
        _push_metadata(f"{target.registry}/{packages[0].name}:artifacthub.io", target, chart)


def _published(package: Package, target: Target) -> str | None:
    """The digest of this very package in the registry, which would overwrite without a word."""
    reference = f"oci://{target.registry}/{package.name}:{package.version}"
    with tempfile.TemporaryDirectory() as scratch:
        pulled = charts.pull(reference, Path(scratch), plain_http=target.plain_http)
        if pulled is None:
            return None
        theirs = charts.members(pulled.archive)
    if theirs != package.files:
        paths = theirs.keys() | package.files.keys()
        differing = sorted(path for path in paths if theirs.get(path) != package.files.get(path))
        raise Error(
            f"{reference} is published already, with other content in {', '.join(differing[:5])}",
            "A published version must not change. Release a new one. Nothing was pushed.",
        )
    return pulled.digest


def _push(package: Package, target: Target) -> str:
    console.progress(f"pushing {package.file_name}")
    with tempfile.TemporaryDirectory() as scratch:
        archive = Path(scratch, package.file_name)
        archive.write_bytes(package.archive())
        result = tools.run(
            "helm",
            *("push", str(archive), f"oci://{target.registry}", *target.http),
            doing=f"push {package.file_name}",
            remedy=_RETRY,
        )
    return charts.digest_in(result)


def _login_of_helm(target: Target) -> dict[str, str]:
    """The environment in which cosign and oras see a `helm registry login`, if there was one."""
    file = Path(tools.attempt("helm", "env", "HELM_REGISTRY_CONFIG").text.strip())
    host = _for_cosign(target.registry).partition("/")[0]
    logins = reader.load(file).get("auths") or {} if file.name == "config.json" else {}
    return {"DOCKER_CONFIG": str(file.parent)} if any(host in key for key in logins) else {}


def _for_cosign(reference: str) -> str:
    """Of Docker Hub's names, only this one leads cosign to the login that Helm and Docker store."""
    return re.sub(r"^(registry-1\.)?docker\.io(?=/|$)", "index.docker.io", reference)


def _sign(reference: str, target: Target, *, maybe_signed: bool) -> None:
    env, name = _login_of_helm(target), _for_cosign(reference)
    http = ["--allow-http-registry"] if target.plain_http else []
    download = ("cosign", "download", "signature", *http, name)
    if maybe_signed and not tools.attempt(*download, env=env).code:
        return
    console.progress(f"signing {reference}")
    if target.key:
        with tempfile.TemporaryDirectory() as scratch:
            (roots := Path(scratch, "roots.json")).write_text(_NO_ROOTS)
            tools.run(
                *("cosign", "sign", "--yes", *http, f"--key={target.key}", name),
                *("--use-signing-config=false", "--tlog-upload=false", f"--trusted-root={roots}"),
                env=env,
                doing=f"sign {reference}",
                remedy="Check COSIGN_KEY and COSIGN_PASSWORD, and run this again; it resumes.",
            )
    # cosign prints an address to log in at, and waits.
    elif tools.show("cosign", "sign", "--yes", *http, name, env=env):
        raise Error(f"{reference} is pushed, but not signed", "Run this again; it resumes.")
    print(f"signed {reference}")


def _push_metadata(reference: str, target: Target, chart: Path) -> None:
    console.progress(f"pushing {_METADATA}")
    tools.run(
        "oras",
        *("push", *target.http, reference, "--config", f"{os.devnull}:{_MEDIA}.config.v1+yaml"),
        # A fixed date, so that the same file gives the same digest.
        *("--annotation", "org.opencontainers.image.created=1970-01-01T00:00:00Z"),
        f"{_METADATA}:{_MEDIA}.repository-metadata.layer.v1.yaml",
        cwd=chart,
        env=_login_of_helm(target),
        doing=f"push {_METADATA}",
        remedy=_RETRY,
    )
