"""Each row of the manual's table, through `preflight` and through Helm."""

import contextlib
import re
import shutil

import pytest
from kit import ROOT, crd
from release import NEW_FIELDS, Release

LINES = (ROOT / "docs/decisions.md").read_text().splitlines()
ROWS = [[cell.strip() for cell in line.split("|")[1:-1]] for line in LINES if line[:2] == "| "][1:]
FIELDS = {
    "older": {"size": {"type": "integer"}},
    "same": NEW_FIELDS,
    "newer": NEW_FIELDS | {"more": {"type": "string"}},
    "diverged": {"size": {"type": "integer"}, "shape": {"type": "string"}},
}


def charts(repo, layout, state, conversion):
    """The chart to try, whose CRD has NEW_FIELDS, and the one that the cluster's CRD is from."""

    def synced(label):
        converts = bool(conversion) and (conversion != "added" or label == "newer")
        repo.set_crd(fields=FIELDS[label], versions=("v1beta1", "v1"), converts=converts)
        repo.cs("sync")
        return repo.freeze(label)

    repo.sources(webhooks=conversion == "added").scaffold(
        crds_subchart=layout in ("subchart", "external")
    )
    if layout == "job":
        repo.edit(
            repo.chart / "values.yaml",
            "`crds/`.\n    enabled: false",
            "`crds/`.\n    enabled: true",
        )
    made = {"older": synced("older"), "same": synced("same")}
    if state == "diverged":
        shutil.rmtree(repo.chart)
        shutil.copytree(made["older"], repo.chart)
    if state in ("newer", "diverged"):
        made[state] = synced(state)
    if layout == "external":
        repo.edit(made["same"] / "values.yaml", "install: true", "install: false")
    return made["same"], made.get(state)


# Helm 3 differs from Helm 4 in what an install does, so it takes those rows too.
CASES = [("helm", row) for row in ROWS] + [
    ("helm3", row) for row in ROWS if row[3] == "kubectl" or row[0] == "directory"
]


@pytest.mark.parametrize(
    ("helm", "row"), CASES, ids=["-".join([helm, *filter(None, row[:5])]) for helm, row in CASES]
)
def test_the_chart_and_preflight_agree_with_the_table(cluster, helm, repo, row):
    layout, action, state, origin, conversion, result, flags = row
    chart, earlier = charts(repo, layout, state, conversion)
    release = Release(cluster, helm, repo)
    first = release if origin == "this" else Release(cluster, "helm", repo, namespace="b")
    with contextlib.ExitStack() as jobs:
        for namespace in {release.namespace, first.namespace} if layout == "job" else []:
            jobs.enter_context(cluster.job_runner(namespace))
        if origin == "kubectl":
            cluster.apply(crd(repo.group, fields=FIELDS[state], versions=("v1beta1", "v1")))
        elif origin:
            first.install(chart=earlier)
        if conversion == "gone":
            first.uninstall()

        name = f"--release={release.namespace}/{release.name}"
        report = cluster.run("crdscaffold", "preflight", chart, name, code=None)
        said = dict(re.findall(r"^  ([a-z ]+): +(.*)", report.stdout, re.MULTILINE))
        assert said[f"an {action}"] == result
        assert said.get("flags", "none") == (flags.replace("`", "") or "none")
        assert bool(said.keys() & {"problem", "first"}) == result.startswith("refuses")

        needed = [
            flag.split()[0]
            for flag in re.findall("`(.*?)`", flags)
            if helm == "helm" or "Helm 4" not in flag
        ]
        if "Helm 3" in result:
            result = "refuses" if helm == "helm3" else "upgrades"
        attempt = getattr(release, action)
        if "--take-ownership" in needed:
            attempt(*needed[:-1], chart=chart, code=1)
            cluster.run(helm, "uninstall", release.name, "-n", release.namespace, code=None)
        attempt(*needed, chart=chart, code=int(result == "refuses"))
    fields = release.live_fields() if release.live_crd() else None
    expected = NEW_FIELDS if result in ("creates", "upgrades") else FIELDS.get(state)
    assert fields == (expected and set(expected))
    if conversion and result != "refuses":
        service = release.live_crd()["spec"]["conversion"]["webhook"]["clientConfig"]["service"]
        assert service["namespace"] == (first if conversion == "another" else release).namespace
