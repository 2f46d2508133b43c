"""Going back works and loses nothing, on clusters with and without the mutating policy."""

import base64
import json
import random
import re

import pytest
import trustme
from format_1 import made_then, updated
from kit import Repo, crd, only, run, webhook_configuration
from release import (
    NEW_FIELDS,
    Release,
    handwritten_chart,
    in_other_layout,
    third_party_crd,
    two_versions,
)
from servers import eventually

JOB = "--set=crds.upgradeJob.enabled=true"
SIZE = {"size": {"type": "integer"}}


@pytest.fixture
def release(helm_and_cluster, repo):
    helm, cluster = helm_and_cluster
    repo.sources().scaffold(crds_subchart=True).cs("sync")
    return Release(cluster, helm, repo)


@pytest.fixture
def managed(cluster, helm, repo):
    repo.sources().scaffold(crds_subchart=True).cs("chart")
    return Release(cluster, helm, repo)


def webhooks_in_force(release):
    listed = release.cluster.get("validatingwebhookconfigurations") or {"items": []}
    ours = [each for each in listed["items"] if each["metadata"]["name"].startswith(release.name)]
    return [hook for each in ours for hook in each["webhooks"] if hook.get("rules")]


def allow(cluster, message):
    cluster.follow(re.search(r"kubectl annotate --overwrite crd .*generation=\d+", message)[0])


def test_a_rollback_is_held_or_leaves_no_webhook_after_the_next_upgrade(either_cluster, helm, repo):
    repo.sources().scaffold(crds_subchart=True).cs("chart")
    release = Release(either_cluster, helm, repo)
    repo.write("config/webhook/manifests.yaml", webhook_configuration(repo.group))
    old, _ = two_versions(repo)
    release.install(chart=old)
    release.upgrade()
    with release.serving():
        release.create_widget(colour="red")
    release.await_policy()
    rolled = release.do("rollback", "1", code=int(not release.cluster.holds))
    assert "could drop fields from stored objects" in rolled.stderr
    assert bool(webhooks_in_force(release)) != release.cluster.holds
    release.upgrade(chart=old)
    assert not webhooks_in_force(release)
    release.assert_widget_is_intact()
    release.upgrade(chart=old)
    name = f"{repo.name}-validating-webhook-configuration-{release.namespace}"
    assert release.cluster.get("validatingwebhookconfiguration", name) is None
    # The newer CRD stayed in the release, so Helm 3 can roll back across it too.
    release.do("rollback")
    release.assert_widget_is_intact()


def test_an_atomic_upgrade_rolls_back_cleanly_where_the_crd_is_held(holding_cluster, helm, repo):
    repo.sources().scaffold(crds_subchart=True).cs("sync")
    old, _ = two_versions(repo)
    release = Release(holding_cluster, helm, repo)
    release.install("--set=replicaCount=0", chart=old)
    release.await_policy()
    with release.ready_while_scaled_to_zero():
        failed = release.upgrade("--atomic", "--timeout=4s", "--set=replicaCount=1", code=1)
    assert "has been rolled back" in failed.stderr
    assert release.live_fields() == set(NEW_FIELDS)
    release.upgrade("--set=crds.labels.written=again")
    assert "crdscaffold/held" not in release.live_crd()["metadata"]["annotations"]


def test_a_crd_that_gained_conversion_is_not_held(holding_cluster, helm, repo):
    repo.sources().scaffold(crds_subchart=True).cs("chart")
    release = Release(holding_cluster, helm, repo)
    release.install()
    repo.sources(converts=True).cs("chart")
    release.upgrade()
    release.await_policy()
    assert "upgrade to that chart again" in release.do("rollback", "1", code=1).stderr
    release.upgrade()


def test_going_back_past_a_removed_field_says_so(managed):
    _, with_colour = two_versions(managed.repo)
    managed.install()
    managed.repo.set_crd(fields=SIZE | {"shape": {"type": "string"}})
    managed.repo.cs("sync")
    managed.upgrade()
    notes = managed.upgrade(chart=with_colour).stdout
    assert "no longer has v1.spec.colour" in notes
    allow(managed.cluster, notes)
    managed.upgrade(chart=with_colour)
    assert managed.live_fields() == set(NEW_FIELDS)


def test_a_backport_that_has_overtaken_main_in_both_directions(release):
    repo = release.repo
    old, main = two_versions(repo)
    backport = repo.branched_from(old, "shape", "weight")
    release.install(chart=main)
    release.create_widget(colour="red")
    release.await_policy()
    refusal = release.upgrade(chart=backport, code=1).stderr
    assert "Only the cluster's has: v1.spec.colour. Only the chart's has: v1.spec.shape" in refusal
    release.assert_widget_is_intact()
    allow(release.cluster, refusal)
    release.upgrade(chart=backport)
    assert "v1.spec.weight" in release.upgrade(chart=main, code=1).stderr
    # Main catches up with the backport's fields, under a revision that is no higher.
    release.upgrade(chart=repo.branched_from(main, "colour,shape,weight"))
    assert release.live_fields() == {"size", "colour", "shape", "weight"}


def test_an_allowed_downgrade_is_allowed_once(release):
    old, new = two_versions(release.repo)
    release.install()
    release.await_policy()
    allow(release.cluster, release.cluster.run("crdscaffold", "apply", old, code=1).stderr)
    release.upgrade(chart=old)
    assert release.live_fields() == {"size"}
    release.upgrade(chart=new)
    release.create_widget(colour="red")
    release.upgrade(chart=old)
    release.do("rollback", "2", code=None)
    release.assert_widget_is_intact()


def test_a_newer_crd_with_no_revision_survives_take_ownership(release):
    release.cluster.apply(crd(release.repo.group, fields=NEW_FIELDS))
    release.create_widget(colour="red")
    assert "also has v1.spec.colour" in release.install("--take-ownership", *release.force).stdout
    release.assert_widget_is_intact()


def test_a_crd_from_kubectl_that_lacks_a_short_name_is_upgraded(managed):
    repo = managed.repo
    managed.cluster.apply(crd(repo.group))
    named = crd(repo.group)
    named["spec"]["names"]["shortNames"] = [f"w{repo.name}"]
    repo.write("config/crd/bases/widgets.yaml", named)
    repo.cs("sync")
    assert "ownership" in managed.install(code=1).stderr
    managed.install("--take-ownership", *managed.force)
    assert managed.live_crd()["spec"]["names"]["shortNames"] == [f"w{repo.name}"]


def test_kubectl_can_add_fields_and_remove_none(release):
    deep = {"type": "string"}
    for _ in range(5):
        deep = {"type": "array", "items": {"type": "object", "properties": {"a": deep}}}
    repo, cluster = release.repo, release.cluster
    release.install()
    release.await_policy()

    def apply(fields, code):
        return cluster.kubectl(
            "apply", "-f-", stdin=json.dumps(crd(repo.group, fields=fields)), code=code
        )

    apply(NEW_FIELDS | {"deep": deep}, 0)
    release.create_widget(colour="red")
    renamed = json.loads(
        json.dumps(deep).replace('"a": {"type": "string"', '"b": {"type": "string"')
    )
    for fields in (SIZE | {"deep": deep}, NEW_FIELDS | {"deep": renamed}):
        refusal = apply(fields, 1).stderr
        assert "may remove fields" in refusal
    # The annotations still name the chart's own revision, and the chart must not go by them.
    assert "also has v1.spec.colour" in release.upgrade().stdout
    release.assert_widget_is_intact()
    allow(cluster, refusal)
    apply(SIZE, 0)


def test_cleanup_on_fail_keeps_a_crd_that_the_upgrade_added(release):
    release.install()
    release.await_policy()
    release.repo.set_crd("Gadget")
    release.repo.cs("sync")
    release.upgrade("--cleanup-on-fail", "--wait", "--timeout=2s", code=1)
    live = release.cluster.get("crd", f"gadgets.{release.repo.group}")
    assert "deletionTimestamp" not in live["metadata"]


def test_uninstall_after_a_rollback_to_a_hand_written_chart(release):
    repo, cluster = release.repo, release.cluster
    release.install(chart=handwritten_chart(repo, crd(repo.group)))
    two_versions(repo)
    release.upgrade()
    release.create_widget(colour="red")
    release.await_policy()
    release.do("rollback", "1", code=int(not cluster.holds))
    release.do("uninstall", code=1)
    release.assert_widget_is_intact()
    message = cluster.kubectl("delete", "crd", repo.crd_name, code=1).stderr
    cluster.follow(re.search("`(kubectl delete secret.*?)`", message)[1])
    release.install()
    release.assert_widget_is_intact()


def test_the_readme_removes_the_policies_and_the_crds(holding_cluster, repo):
    repo.sources().scaffold(crds_subchart=True).cs("chart")
    release = Release(holding_cluster, "helm", repo)
    release.install()
    release.await_policy()
    release.uninstall()
    holding_cluster.follow((repo.chart / "README.md").read_text().partition("To remove them")[2])
    assert release.live_crd() is None
    kinds = "validatingadmissionpolicies,mutatingadmissionpolicies,mutatingadmissionpolicybindings"
    assert repo.name not in holding_cluster.kubectl("get", kinds).stdout


def test_revisions_go_on_in_another_folder(synced):
    synced.commit()
    two_versions(synced)
    synced.commit().git("rm", "-rq", "charts", ".copier-answers.yml", ".crdscaffold")
    synced.cs("new", ".", "-d", "chart_dir=deploy/chart")
    synced.chart = synced.path / "deploy/chart"
    marks = only(synced.template(), "CustomResourceDefinition")["metadata"]["annotations"]
    assert (marks["crdscaffold/revision"], marks["crdscaffold/ancestors"][:2]) == ("2", "1-")


def test_a_shallow_clone_gives_the_same_chart_and_restarted_revisions_still_upgrade(
    release, tmp_path
):
    repo = release.repo
    two_versions(repo.commit())
    release.install()
    release.create_widget(colour="red")
    release.await_policy()
    clone = Repo(tmp_path / "clone", repo.name)
    run("git", "clone", "-q", "--depth=1", f"file://{repo.commit().path}", clone.path)
    clone.cs("sync", "--check")

    again = Repo(tmp_path / "again", repo.name).sources()
    again.set_crd(fields=NEW_FIELDS | {"more": {"type": "string"}})
    again.scaffold(crds_subchart=True).cs("sync")
    release.upgrade(chart=again.chart)
    assert release.live_fields() == {"size", "colour", "more"}
    release.do("rollback", "1", code=int(not release.cluster.holds))
    assert "more" in release.live_fields()


def test_a_release_of_format_1_gets_the_policies_and_can_go_back(releases, helm_and_cluster, repo):
    helm, cluster = helm_and_cluster
    made_then(releases, repo.sources(), "crds_subchart=true")
    release = Release(cluster, helm, repo)
    release.install()
    updated(repo)
    two_versions(repo)
    release.upgrade()
    release.create_widget(colour="red")
    release.await_policy()
    eventually(
        lambda: (
            cluster.kubectl(
                "delete", "crd", repo.crd_name, "--dry-run=server", code=None
            ).returncode
        )
    )
    release.do("rollback", "1", code=int(not cluster.holds))
    release.assert_widget_is_intact()
    release.upgrade()
    release.assert_widget_is_intact()


def test_a_newer_policy_reaches_a_cluster_whose_older_one_is_anothers(releases, cluster, repo):
    made_then(releases, repo.sources(), "crds_subchart=true")
    first = Release(cluster, "helm", repo)
    first.install()
    first.uninstall()
    updated(repo)
    first.other().install()
    assert cluster.get("validatingadmissionpolicybinding", f"{repo.name}-crd-guard-2")
    eventually(
        lambda: (
            cluster.kubectl(
                "delete", "crd", repo.crd_name, "--dry-run=server", code=None
            ).returncode
        )
    )
    first.other(namespace="c").install()


@pytest.mark.parametrize("layout", ["job", "subchart"])
def test_conversion_can_be_dropped_after_an_injector_wrote_the_ca(cluster, helm, repo, layout):
    for kind in ("Certificate", "Issuer"):
        cluster.apply(third_party_crd("cert-manager.io", kind))
        cluster.established(f"{kind.lower()}s.cert-manager.io")
    repo.sources(webhooks=True, converts=True).scaffold(crds_subchart=layout == "subchart").cs(
        "chart"
    )
    release = Release(cluster, helm, repo)
    client = {"caBundle": base64.b64encode(trustme.CA().cert_pem.bytes()).decode()}
    patch = json.dumps({"spec": {"conversion": {"webhook": {"clientConfig": client}}}})
    with cluster.job_runner(release.namespace):
        release.install("--set=certManager.enabled=true")
        cluster.kubectl(
            "patch", "crd", repo.crd_name, "--type=merge", "--field-manager=injector", "-p", patch
        )
        repo.set_crd()
        repo.cs("chart")
        for _ in range(2):
            release.upgrade("--set=certManager.enabled=true")
    assert release.live_crd()["spec"]["conversion"] == {"strategy": "None"}


@pytest.mark.parametrize("flags", [[], [JOB]], ids=["plain", "job"])
def test_after_a_switch_to_the_subchart_ownership_is_taken_at_most_once(
    cluster, helm, repo, tmp_path, flags
):
    repo.sources().set_crd("Gadget")
    repo.scaffold().cs("chart")
    release = Release(cluster, helm, repo)
    with cluster.job_runner(release.namespace):
        release.install(*flags)
    twin = in_other_layout(repo, tmp_path, subchart=True)
    release.upgrade("--reset-then-reuse-values", chart=twin.chart)
    for kind, needed in (("Widget", [] if flags else ["--take-ownership"]), ("Gadget", [])):
        twin.set_crd(kind, fields=NEW_FIELDS)
        twin.cs("sync")
        release.upgrade(*needed, chart=twin.chart)
    assert release.live_fields() == set(NEW_FIELDS)


def test_the_guard_needs_no_right_to_list_crds(cluster, helm, repo):
    repo.sources().scaffold(crds_subchart=True).cs("sync")
    Release(cluster, helm, repo).install()
    tenant = Release(cluster.as_tenant(), helm, repo, namespace="t")
    cluster.namespace(tenant.namespace)
    cluster.kubectl(
        "create",
        "rolebinding",
        "t",
        "--clusterrole=cluster-admin",
        "--user=tenant",
        "-n",
        tenant.namespace,
    )
    cluster.kubectl(
        "create",
        "clusterrole",
        repo.name,
        "--verb=get",
        "--resource=crd",
        f"--resource-name={repo.crd_name}",
    )
    cluster.kubectl(
        "create", "clusterrolebinding", repo.name, f"--clusterrole={repo.name}", "--user=tenant"
    )
    flags = (repo.chart, "--set=crds.install=false,rbac.namespaced=true")
    tenant.do("install", *flags)
    two_versions(repo)
    assert "needs newer CRDs" in tenant.do("upgrade", *flags, code=1).stderr


@pytest.mark.parametrize("seed", [1, 2])
def test_a_random_walk_loses_nothing_and_every_refusal_has_a_way_on(
    either_cluster, repo, tmp_path, seed
):
    cluster, seeded = either_cluster, random.Random(seed)
    twin = Repo(tmp_path / "twin", repo.name)
    charts = []
    for each, is_subchart in ((repo, True), (twin, False)):
        each.sources().scaffold(crds_subchart=is_subchart)
        for number in range(3):
            each.set_crd(fields={f"f{n}": {"type": "integer"} for n in range(number + 1)} | SIZE)
            if number == 2:
                hooks = webhook_configuration(repo.group, failurePolicy="Ignore", timeoutSeconds=1)
                each.write("config/webhook/manifests.yaml", hooks)
            each.cs("sync")
            charts.append(each.freeze(number))
    first = Release(cluster, ["helm3", "helm"][seed % 2], repo)
    installed, history = {first: [charts[0]]}, []
    first.install(chart=charts[0])
    first.create_widget()
    first.await_policy()
    second, fields = first.other(), first.live_fields()

    def deploy(release, chart):
        """Does what each refusal says, as its reader would."""
        flags = ["--install", "--create-namespace"]
        for _ in range(4):
            said = release.upgrade(*flags, chart=chart, code=None)
            history.append((flags[2:], said.stderr))
            if said.returncode == 0:
                return
            if "invalid ownership" in said.stderr or "conflict with" in said.stderr:
                flags += ["--take-ownership", *release.force]
            elif "add --skip-crds" in said.stderr:
                flags.append("--skip-crds")
            elif "helm show crds" in said.stderr:
                cluster.follow(re.sub(r"oci://\S+", str(chart), said.stderr))
            else:
                flags.append(JOB)
        raise AssertionError(history)

    with cluster.job_runner(first.namespace), cluster.job_runner(second.namespace):
        for _ in range(14):
            release, chart = seeded.choice([first, first, second]), seeded.choice(charts)
            verb = (
                seeded.choice(["upgrade"] * 3 + ["rollback"] * 2 + ["uninstall"])
                if release in installed
                else "install"
            )
            history.append((verb, release.namespace, str(chart)))
            if verb == "uninstall":
                release.uninstall()
                del installed[release]
            elif verb == "rollback" and len(installed[release]) > 1:
                *_, earlier, later = installed[release]
                if release.do("rollback", code=None).returncode:
                    deploy(release, later)
                    deploy(release, earlier)
                installed[release] = [earlier]
            else:
                deploy(release, chart)
                installed[release] = [*installed.get(release, [])[-1:], chart]
            assert fields <= (fields := first.live_fields()), history
            first.assert_widget_is_intact()
            with_webhook = [each for each in installed.values() if each[-1].name.endswith("2")]
            assert len(webhooks_in_force(first)) == len(with_webhook), history
