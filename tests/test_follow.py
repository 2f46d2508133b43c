"""The whole chart follows config/, and nothing is frozen when the chart is made."""

import shutil

import pytest
import yaml
from kit import (
    Repo,
    crd,
    identities,
    manager,
    of_kind,
    only,
    path_without,
    pod,
    role,
    run,
    webhook_configuration,
)
from release import NEW_FIELDS, Release

MANAGER = "config/manager/manager.yaml"
OVERLAY = "config/default/kustomization.yaml"
HOOKS = "ValidatingWebhookConfiguration"


def mended(repo):
    """The check fails, `chart` mends it, and the chart is then as good as new."""
    repo.cs("check", code=1)
    report = repo.cs("chart")
    repo.cs("check")
    return report


def without_webhooks(repo):
    """Returns what puts them back."""
    before = {name: (repo.path / name).read_text() for name in (OVERLAY, MANAGER)}
    repo.write(OVERLAY, before[OVERLAY].split("  - ../webhook")[0])
    head, _, rest = before[MANAGER].partition("          ports:")
    repo.write(
        MANAGER,
        head + rest[rest.index("          livenessProbe") : rest.index("          volumeMounts")],
    )
    return lambda: [repo.write(name, text) for name, text in before.items()]


def test_copier_and_make_give_the_chart_that_new_gives(template, guestbook, tmp_path):
    other = Repo(tmp_path / "other", "guestbook")
    shutil.copytree(template.path / "examples/guestbook", other.path, dirs_exist_ok=True)
    run("copier", "copy", "--defaults", template.path, other.path)
    other.make("chart", "CRDSCAFFOLD_GENERATE=")
    ours, theirs = guestbook.contents(), other.contents()
    assert {name for name in ours | theirs if ours.get(name) != theirs.get(name)} == {
        ".copier-answers.yml",
        ".crdscaffold/guestbook.mk",
    }
    # What the helper wrote is what Copier would, so an update has nothing to do.
    run("copier", "update", "--defaults", cwd=other.commit().path)
    assert other.git("status", "--porcelain").stdout == ""


def test_the_placeholder_image_becomes_the_answer_and_the_app_version(guestbook):
    assert manager(guestbook.template())["image"] == "registry.example.com/guestbook:0.1.0"
    guestbook.edit(MANAGER, "controller:latest", "example.com/real:v2")
    mended(guestbook)
    assert manager(guestbook.template())["image"] == "example.com/real:v2"
    assert yaml.safe_load((guestbook.chart / "Chart.yaml").read_text())["appVersion"] == "v2"


def test_a_chosen_repository_wins_over_the_sources(example):
    example.edit(MANAGER, "controller:latest", "example.com/real:v2")
    example.cs("new", ".", "-d", "image_repository=example.com/mine")
    example.cs("check")
    assert manager(example.template())["image"] == "example.com/mine:v2"


def test_a_flag_a_variable_and_a_role_arrive_and_sync_takes_only_the_data(guestbook):
    guestbook.edit(MANAGER, "- --leader-elect\n", "- --leader-elect\n            - --new\n")
    guestbook.edit(
        MANAGER, "          ports:", "          env: [{name: A, value: b}]\n          ports:"
    )
    guestbook.write("config/rbac/editor.yaml", role("a.example.com", name="editor"))
    guestbook.edit(
        "config/rbac/kustomization.yaml", "resources:\n", "resources:\n  - editor.yaml\n"
    )
    assert guestbook.cs("sync").stdout.splitlines()[0] == "changed charts/guestbook/files/rbac.yaml"
    assert "--new" not in manager(guestbook.template())["args"]
    assert 'source  args: nothing -> "--new"' in mended(guestbook).stdout
    rendered = guestbook.template(namespace="guestbook-system")
    assert ("ClusterRole", None, "guestbook-editor") in identities(rendered)
    assert (
        manager(rendered)["args"][1],
        manager(rendered)["env"],
    ) == ("--new", [{"name": "A", "value": "b"}])


def test_webhooks_go_and_come_back(guestbook):
    before = guestbook.contents()
    guestbook.edit(
        guestbook.chart / "templates/webhook-service.yaml", "apiVersion", "# Mine.\napiVersion"
    )
    restore = without_webhooks(guestbook)
    assert "set-aside/templates/webhook-service.yaml" in guestbook.cs("chart").stdout
    assert "has edits of yours" in guestbook.cs("check", code=1).stdout
    shutil.rmtree(guestbook.path / ".crdscaffold/guestbook.set-aside")
    guestbook.cs("check")
    assert not [name for name in guestbook.chart_files() if "webhook" in name]
    assert "certManager" not in (guestbook.chart / "values.yaml").read_text()
    restore()
    mended(guestbook)
    after = guestbook.contents()
    assert [name for name in before if before[name] != after[name]] == [".copier-answers.yml"]


def test_a_chart_can_be_made_before_the_first_api(example):
    restore = without_webhooks(example)
    example.edit(OVERLAY, "  - ../crd\n", "")
    assert "no CRDs yet" in example.cs("new", ".").stdout
    example.cs("check")
    restore()
    mended(example)
    example.edit(OVERLAY, "  - ../crd\n", "")
    assert "no CRDs found" in example.cs("chart", code=2).stderr


def test_without_a_kustomization_generated_files_are_picked_up_and_dropped(repo):
    repo.cs("new", ".")
    repo.sources(webhooks=True)
    assert "webhook_source is config/webhook from now on" in mended(repo).stderr
    rendered = repo.template()
    assert only(rendered, HOOKS) and "widgets" in str(of_kind(rendered, "ClusterRole"))

    converting = crd(repo.group, versions=("v1beta1", "v1"), converts=True)
    patch = {key: converting[key] for key in ("apiVersion", "kind", "metadata")}
    repo.set_crd(versions=("v1beta1", "v1"))
    repo.write(
        "config/crd/patch.yaml", patch | {"spec": {"conversion": converting["spec"]["conversion"]}}
    )
    repo.write(
        "config/crd/kustomization.yaml",
        {"resources": ["bases/widgets.yaml"], "patches": [{"path": "patch.yaml"}]},
    )
    assert "crds.upgradeJob now applies" in mended(repo).stderr
    assert only(repo.template(), "Job")

    shutil.rmtree(repo.path / "config/webhook")
    (repo.path / "config/rbac/role.yaml").unlink()
    (repo.path / "config/crd/kustomization.yaml").unlink()
    mended(repo)
    assert not [
        name for name in repo.chart_files() if "webhook" in name or name == "files/rbac.yaml"
    ]


def test_a_source_that_the_user_left_empty_stays_out_but_not_in_silence(repo):
    repo.sources(webhooks=True).cs("new", ".", "-d", "webhook_source=")
    assert "config/webhook is not in the chart" in repo.cs("check").stderr
    assert not of_kind(repo.template(), HOOKS)


def test_webhooks_that_clash_with_an_edit_change_nothing(synced):
    synced.edit(
        synced.chart / "templates/deployment.yaml",
        "apiVersion: apps/v1",
        "{{/* Mine. */}}\napiVersion: apps/v1",
    )
    synced.write("config/webhook/manifests.yaml", webhook_configuration(synced.group))
    before = synced.files()
    assert "-d webhook_source=config/webhook" in synced.cs("chart", code=2).stderr
    assert synced.files() == before


def test_a_chart_keeps_its_names_and_selector_when_it_starts_to_follow(cluster, helm, example):
    example.name, example.chart = f"keeps-{helm}", example.path / f"charts/keeps-{helm}"
    example.cs("new", ".", "--no-import", "-d", f"chart_name={example.name}")
    release = Release(cluster, helm, example)
    release.install("--set=crds.guard=false", "--skip-crds")
    before = example.template()
    assert "with 0 differences" in example.make("chart-import", "CRDSCAFFOLD_GENERATE=").stdout
    example.cs("check")
    after = example.template("--set=certManager.enabled=false")
    assert sorted(identities(after), key=str) == sorted(identities(before), key=str)
    assert manager(after)["command"] == ["/manager"]
    release.upgrade("--set=crds.guard=false")
    example.cs("import", "config/default", "--source-names")
    assert (
        only(example.template(), "Deployment")["metadata"]["name"] == "guestbook-controller-manager"
    )


def test_the_selector_stays_when_the_sources_changes(guestbook):
    before = only(guestbook.template(), "Deployment")["spec"]["selector"]
    term = "{topologyKey: zone, labelSelector: {matchLabels: {control-plane: controller-manager}}}"
    guestbook.edit(
        MANAGER,
        "      containers:",
        f"      topologySpreadConstraints: [{term}]\n      containers:",
    )
    for name in (MANAGER, "config/manager/metrics_service.yaml", "config/webhook/service.yaml"):
        text = (guestbook.path / name).read_text()
        guestbook.write(
            name, text.replace("control-plane: controller-manager", "control-plane: other")
        )
    assert "keeps its selector" in mended(guestbook).stderr
    assert only(guestbook.template(), "Deployment")["spec"]["selector"] == before
    (spread,) = pod(guestbook.template())["spec"]["topologySpreadConstraints"]
    assert spread["labelSelector"] == before


def test_make_chart_mends_a_merge_of_two_changes_to_the_source(guestbook):
    guestbook.commit().git("branch", "other")
    for branch, port in (("other", 1), ("main", 2)):
        guestbook.git("checkout", "-q", branch)
        guestbook.edit(
            MANAGER, "- --leader-elect\n", f"- --leader-elect\n            - --{branch}\n"
        )
        guestbook.edit("config/manager/metrics_service.yaml", " port: 8443", f" port: {port}")
        guestbook.edit("config/rbac/metrics.yaml", "[/metrics]", f"[/{branch}]")
        settings = {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": "s"},
            "data": {"a": branch},
        }
        guestbook.write("config/manager/settings.yaml", settings)
        guestbook.edit(
            "config/manager/kustomization.yaml", "resources:\n", "resources:\n  - settings.yaml\n"
        )
        guestbook.edit(
            "config/crd/bases/webapp.example.com_guestbooks.yaml",
            "maxLength: 80",
            f"maxLength: 8{port}",
        )
        guestbook.cs("chart")
        guestbook.commit()
    guestbook.git("merge", "other", code=1)
    conflicted = guestbook.git("diff", "--name-only", "--diff-filter=U").stdout.split()
    assert {
        ".copier-answers.yml",
        ".crdscaffold/guestbook.import.json",
        "charts/guestbook/values.yaml",
    } < set(conflicted)
    guestbook.git(
        "checkout", "--theirs", *(name for name in conflicted if name.startswith("config/"))
    )
    guestbook.edit(MANAGER, "- --other\n", "- --other\n            - --main\n")
    mended(guestbook)
    rendered = guestbook.template()
    assert manager(rendered)["args"][:3] == ["--leader-elect", "--other", "--main"]
    assert only(rendered, "ConfigMap")["data"] == {"a": "other"}


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("values.yaml", "replicaCount: 1", "replicaCount: "),
        ("templates/deployment.yaml", "\nspec:\n", "\nspec:\n  minReadySeconds: "),
    ],
)
def test_a_conflict_between_two_peoples_edits_is_left_to_them(guestbook, file, old, new):
    guestbook.commit().git("branch", "other")
    for branch, number in (("other", 2), ("main", 3)):
        guestbook.git("checkout", "-q", branch)
        guestbook.edit(guestbook.chart / file, old, f"{new}{number}" + "\n" * old.endswith("\n"))
        guestbook.commit()
    guestbook.git("merge", "other", code=1)
    before = guestbook.files()
    assert "only you can resolve" in guestbook.cs("chart", code=2).stderr
    assert guestbook.files() == before


def test_markers_in_the_record_are_mended_without_git(guestbook):
    path = guestbook.path / ".crdscaffold/guestbook.import.json"
    before = path.read_text()
    line = ' "prefix": "guestbook",\n'
    guestbook.edit(path, line, f'<<<<<<< a\n{line}=======\n "prefix": "b",\n>>>>>>> b\n')
    mended(guestbook)
    assert path.read_text() == before
    path.write_text("{")
    assert "damaged" in guestbook.cs("chart", code=2).stderr


def test_each_command_runs_kustomize_once(example, tmp_path):
    log = tmp_path / "log"
    script = f'#!/bin/sh\necho >> {log}\nexec {shutil.which("kustomize")} "$@"\n'
    example.write("bin/kustomize", script).chmod(0o755)
    for number, command in enumerate(
        ["new .", "sync", "chart", "check", "import config/default", "package"], 1
    ):
        example.cs(*command.split())
        assert log.read_text().count("\n") == number


def test_a_failure_leaves_nothing_behind(example, tmp_path):
    before = example.files()
    broken = path_without(tmp_path, "helm-docs")
    (broken["PATH"] / "helm-docs").write_text("#!/bin/sh\nexit 1\n")
    (broken["PATH"] / "helm-docs").chmod(0o755)
    assert "could not generate" in example.cs("new", ".", env=broken, code=2).stderr
    assert example.files() == before
    example.cs("new", ".")
    example.edit(MANAGER, "replicas: 1", "replicas: 2")
    before = example.files()
    example.cs("chart", env=broken, code=2)
    assert example.files() == before


def test_controller_gens_stub_is_skipped_and_a_misspelt_kind_is_not(synced):
    stub = crd("a") | {
        "metadata": {},
        "spec": {"group": "", "names": {"kind": ""}, "versions": None},
    }
    synced.write("config/crd/bases/_.yaml", stub)
    assert "_.yaml:1: skipped this CRD with no name" in synced.cs("sync", "--check").stderr
    synced.write(
        "config/rbac/role.yaml", role(synced.group), role(synced.group, "Clusterrole", "b")
    )
    assert "no kind 'Clusterrole'" in synced.cs("sync", code=2).stderr


def test_a_binding_to_one_of_kubernetes_own_roles_is_synced(repo):
    def binding(kind, name, subject="ServiceAccount", **place):
        reference = {"kind": kind.removesuffix("Binding"), "name": name}
        subjects = [{"kind": subject, "name": "manager", "namespace": "system"}]
        return role("", kind, f"to-{name}", **place) | {"roleRef": reference, "subjects": subjects}

    repo.sources().set_crd(fields=NEW_FIELDS)
    bindings = [
        binding("RoleBinding", "reader", namespace="kube-system"),
        binding("ClusterRoleBinding", "view"),
    ]
    repo.write(
        "config/rbac/bindings.yaml", *bindings, binding("ClusterRoleBinding", "edit", "Group")
    )
    assert (
        "leaves out the ClusterRoleBinding to-edit"
        in repo.scaffold(rbac_source="config/rbac").cs("sync").stderr
    )
    granted = {
        (b["roleRef"]["name"], b["metadata"].get("namespace"))
        for b in repo.template()
        if "roleRef" in b
    }
    assert granted > {("reader", "kube-system"), ("view", None)}
