import json
import shutil

import pytest
import yaml
from kit import ROOT, Repo, crd, documents, named, of_kind, only, role, run
from release import NEW_FIELDS, third_party_crd

OBJECTS = "config/default/objects.yaml"


@pytest.fixture
def loom(tmp_path):
    repo = Repo(tmp_path, "weave").sources(webhooks=True)
    shutil.copytree(ROOT / "tests/data/operator", repo.path / "config/default")
    for folder, file in (
        ("crd", "bases/widgets.yaml"),
        ("rbac", "role.yaml"),
        ("webhook", "manifests.yaml"),
    ):
        repo.write(f"config/{folder}/kustomization.yaml", {"resources": [file]})
    for folder, file in (("rbac", "role.yaml"), ("webhook", "manifests.yaml")):
        repo.edit("config/default/kustomization.yaml", f"{folder}/{file}", folder)
    return repo


def built(repo):
    return documents(run("kustomize", "build", repo.path / "config/default").stdout)


def contains(ours, theirs):
    if isinstance(theirs, dict):
        return all(contains(ours.get(key, []), value) for key, value in theirs.items())
    if isinstance(theirs, list) and theirs and isinstance(theirs[0], dict):
        return all(any(contains(mine, item) for mine in ours) for item in theirs)
    return ours == theirs


def strings(data):
    if isinstance(data, dict | list):
        for value in data.values() if isinstance(data, dict) else data:
            yield from strings(value)
    elif isinstance(data, str):
        yield data


def test_every_object_keeps_its_name_and_fields(loom, helm):
    assert "with 0 differences" in loom.cs("new", ".").stdout
    rendered = loom.template(helm=helm, namespace="loom-system")
    source = [found for found in built(loom) if found["kind"] not in ("Namespace", "Secret")]
    assert len(rendered) == len(source)
    for theirs in source:
        (ours,) = [
            o
            for o in of_kind(rendered, theirs["kind"])
            if o["metadata"]["name"] == theirs["metadata"]["name"]
        ]
        assert contains(ours, theirs), theirs
    assert not any(
        b"hunter2" in content or b"aHVudGVyMg" in content
        for path, (content, _) in loom.files().items()
        if "config" not in path.parts
    )
    loom.cs("check")
    loom.cs("import", "config/default", "--check")
    assert not {"templates/imported/service-metrics.yaml", "files/origin.yaml"} & loom.chart_files()
    readme = (loom.chart / "README.md").read_text()
    assert "|  |" not in readme
    assert "--namespace loom-system " in readme


def test_references_follow_another_release(loom):
    loom.cs("new", ".")
    rendered = loom.template("--set=existingSecrets.token=mine", release="other", namespace="123")
    assert "loom-" not in json.dumps(rendered)
    names = {found["metadata"]["name"] for found in rendered} | {
        only(rendered, "Certificate")["spec"]["secretName"]
    }
    mentioned = {
        text for text in strings(rendered) if text.startswith("other-weave-") and "." not in text
    }
    assert mentioned <= names
    manager = only(rendered, "Deployment")["spec"]["template"]["spec"]["containers"][0]
    assert manager["args"] == [
        "--format={{ .Time }} $(POD)",
        "--watch-namespace=123",
        "--api=other-weave-api:8080",
    ]
    assert manager["env"][0]["valueFrom"]["secretKeyRef"]["name"] == "mine"
    assert manager["env"][1]["value"] == "123"
    assert (
        only(rendered, "ConfigMap")["data"]["endpoint"] == "https://other-weave-api.123.svc:8080/v1"
    )
    assert "other-weave-manager-binding-123" in names
    assert all(
        "crdscaffold/release" in service["spec"]["selector"]
        for service in of_kind(rendered, "Service")
    )


def test_workloads_get_values_under_a_strict_schema(loom):
    loom.cs("new", ".")
    values = "image.tag=v2,api.replicaCount=1,agent.nodeSelector.a=b"
    values += ",agent.initContainers.setUp.image.tag=9"
    rendered = loom.template(f"--set={values},sweep.resources.limits.cpu=2")
    agent = only(rendered, "DaemonSet")["spec"]["template"]["spec"]
    assert agent["containers"][0]["image"] == "registry.example.com:5000/loom:v2"
    assert (agent["initContainers"][0]["image"], agent["nodeSelector"]) == (
        "registry.example.com/shell:9",
        {"a": "b"},
    )
    assert "migrate:v2" in json.dumps(only(rendered, "Job"))
    assert json.dumps(loom.template("--set=imagePullSecrets[0].name=mirror")).count("mirror") == 5
    assert only(rendered, "StatefulSet")["spec"]["replicas"] == 1
    assert 'cpu": 2' in json.dumps(only(rendered, "CronJob"))
    assert "nodeSelecter" in loom.template("--set=agent.nodeSelecter.a=b", code=1)


def test_existing_users_can_move_to_the_chart(own_cluster, loom):
    cluster, flags = own_cluster, ("weave", loom.chart, "-n", "loom-system")
    loom.cs("new", ".")
    # With no cert-manager in the cluster, the chart generates the certificate.
    cluster.run("helm", "install", "fresh", loom.chart, "-n", "fresh", "--create-namespace")
    with cluster.webhook("fresh", "fresh-weave-controller") as calls:
        cluster.apply(
            {"apiVersion": f"{loom.group}/v1", "kind": "Widget", "metadata": {"name": "a"}}
        )
    assert calls == ["/validate"]

    fresh = ("fresh", loom.chart, "-n", "fresh")
    cluster.run("helm", "upgrade", *fresh, "--set=image.tag=v2,rbac.namespaced=true")
    account = cluster.as_account("fresh", "fresh-weave-manager")
    for namespace, answer in (("fresh", "yes\n"), ("default", "no\n")):
        assert (
            account.kubectl("auth", "can-i", "list", "pods", "-n", namespace, code=None).stdout
            == answer
        )

    for kind in ("Certificate", "Issuer"):
        cluster.apply(third_party_crd("cert-manager.io", kind))
        cluster.established(f"{kind.lower()}s.cert-manager.io")
    for helm, force in (("helm3", []), ("helm", ["--force-conflicts"])):
        cluster.kubectl("apply", "-k", loom.path / "config/default")
        before = cluster.get("deployment", "loom-controller", "-n", "loom-system")
        cluster.run(helm, "install", *flags, "--take-ownership", *force)
        after = cluster.get("deployment", "loom-controller", "-n", "loom-system")
        assert after["metadata"]["uid"] == before["metadata"]["uid"]
        assert after["metadata"]["annotations"]["meta.helm.sh/release-name"] == "weave"
        cluster.run(helm, "uninstall", "weave", "-n", "loom-system")
    assert cluster.get("widget", "a")


def test_importing_again_shows_the_change_and_keeps_edits(loom):
    loom.cs("new", ".")
    service = loom.chart / "templates/imported/service-api.yaml"
    loom.edit(loom.chart / "values.yaml", "replicaCount: 2", "replicaCount: 5")
    loom.edit(loom.chart / "values.yaml", "args:\n", "args:\n  # Above.\n  - --mine # Beside.\n")
    loom.edit(
        loom.chart / "values.yaml",
        "\nresources:\n  limits:\n    cpu: 1",
        "\nresources:\n  limits:\n    cpu: 3 # Mine.",
    )
    loom.edit(loom.chart / "values.yaml", "\nagent:\n", "\nagent:\n  myKey: 1\n")
    loom.edit(service, "apiVersion: v1\n", "# Mine.\napiVersion: v1\n")
    loom.cs("import", "config/default", "--check")
    loom.edit(OBJECTS, "- --api=", "- --theirs\n            - --api=")
    loom.edit(
        OBJECTS, "resources: {limits: {cpu: 1}}\n", "resources: {limits: {cpu: 2, memory: 1Gi}}\n"
    )
    loom.edit(OBJECTS, "port: 8080", "port: 8081")
    loom.edit(OBJECTS, "replicas: 2", "replicas: 3")
    kept = [
        found
        for found in documents((loom.path / OBJECTS).read_text())
        if found["kind"] != "DaemonSet"
    ]
    loom.write(OBJECTS, json.dumps({"apiVersion": "v1", "kind": "List", "items": kept}))
    before = loom.files()
    assert "replicaCount: 2 -> 3" in loom.cs("import", "config/default", "--check", code=1).stdout
    assert loom.files() == before

    assert "replicaCount keeps your 5" in loom.cs("import", "config/default").stdout
    rendered = loom.template()
    spec = only(rendered, "Deployment")["spec"]
    assert spec["replicas"] == 5
    manager, values = (
        spec["template"]["spec"]["containers"][0],
        (loom.chart / "values.yaml").read_text(),
    )
    assert [arg.partition("=")[0] for arg in manager["args"]] == [
        "--mine",
        "--format",
        "--watch-namespace",
        "--theirs",
        "--api",
    ]
    assert manager["resources"] == {"limits": {"cpu": 3, "memory": "1Gi"}}
    assert "  # Above.\n  - --mine # Beside.\n" in values
    assert "cpu: 3 # Mine." in values
    assert all(text in service.read_text() for text in ("# Mine.", "8081"))
    assert not of_kind(rendered, "DaemonSet")
    assert yaml.safe_load(values)["agent"] == {"myKey": 1}
    loom.cs("import", "config/default", "--check")
    loom.cs("check")


def test_sync_and_update_go_on_working(template, loom):
    run("copier", "copy", "--defaults", template.path, loom.path)
    loom.make("chart-import", "chart")
    loom.commit().set_crd(fields=NEW_FIELDS)
    loom.write("config/rbac/role.yaml", role("changed.example.com"))
    template.edit(
        "template/{= chart_dir =}/values.yaml.jinja", "# -- More volumes.", "# -- Further volumes."
    )
    template.edit(
        "template/{= chart_dir =}/templates/serviceaccount.yaml.jinja", "kind:", "# New.\nkind:"
    )
    template.commit()
    run("copier", "update", "--defaults", cwd=loom.commit().path)
    loom.make("chart", "chart-check")
    assert "with 0 differences" in loom.cs("import", "config/default").stdout
    rendered = loom.template(namespace="loom-system")
    (synced,) = [
        r for r in of_kind(rendered, "ClusterRole") if r["metadata"]["name"] == "loom-manager-role"
    ]
    assert (synced["rules"][0]["apiGroups"], synced["metadata"]["labels"]["team"]) == (
        ["changed.example.com"],
        "weaving",
    )


def test_a_patch_in_the_overlay_is_not_undone_by_the_next_sync(loom):
    selector = {
        "matchExpressions": [
            {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["loom-system"]}
        ]
    }
    patch = json.dumps([{"op": "add", "path": "/webhooks/0/namespaceSelector", "value": selector}])
    settings = yaml.safe_load((loom.path / "config/default/kustomization.yaml").read_text())
    settings["patches"] = [{"target": {"kind": "ValidatingWebhookConfiguration"}, "patch": patch}]
    loom.write("config/default/kustomization.yaml", settings)
    loom.cs("new", ".")
    loom.cs("sync")
    hook = only(loom.template(), "ValidatingWebhookConfiguration")["webhooks"][0]
    assert hook["namespaceSelector"]["matchExpressions"][0]["values"] == ["ops"]
    loom.cs("check")


def test_objects_of_other_namespaces_and_unknown_kinds(loom, tmp_path):
    subject = {"kind": "ServiceAccount", "name": "loom-manager", "namespace": "loom-system"}
    reader = role("", "RoleBinding", "loom-reader", namespace="kube-system")
    del reader["rules"]
    reader |= {
        "roleRef": {"kind": "Role", "name": "extension-apiserver-authentication-reader"},
        "subjects": [subject],
    }
    service = {"name": "loom-api", "namespace": "loom-system"}
    extension = {
        "apiVersion": "apiregistration.k8s.io/v1",
        "kind": "APIService",
        "metadata": {"name": "v1.loom.example.com"},
        "spec": {"service": service},
    }
    unknown = {
        "apiVersion": "example.com/v1",
        "kind": "Knot",
        "metadata": {"name": "loom-knot", "namespace": "loom-system"},
        "spec": {"ties": "loom-api"},
    }
    workspace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "loom-work"}}
    stream = yaml.safe_dump_all([*built(loom), reader, extension, unknown, workspace])
    empty = Repo(tmp_path).scaffold()
    assert "with 0 differences" in empty.cs("import", "-", stdin=stream).stdout
    rendered = empty.template(release="x")
    binding, api = only(rendered, "RoleBinding"), f"x-{empty.name}-api"
    assert (binding["metadata"]["namespace"], binding["subjects"][0]["namespace"]) == (
        "kube-system",
        "ops",
    )
    assert only(rendered, "APIService")["metadata"]["name"] == "v1.loom.example.com"
    assert only(rendered, "APIService")["spec"]["service"] == {"name": api, "namespace": "ops"}
    assert (
        only(rendered, "Namespace")["metadata"]["annotations"]["helm.sh/resource-policy"] == "keep"
    )
    assert only(rendered, "Knot")["spec"]["ties"] == api


def test_the_proof_prints_a_difference(loom):
    loom.scaffold().edit(
        loom.chart / "templates/deployment.yaml", "{{ int .Values.replicaCount }}", "7"
    )
    assert (
        ".spec.replicas: the source has 2, the chart 7"
        in loom.cs("import", "config/default", code=1).stdout
    )


def test_what_cannot_be_imported_leaves_the_chart_as_it_was(loom):
    source = built(loom)
    manager = only(source, "Deployment")
    twin = json.loads(json.dumps(manager))
    twin["metadata"]["name"] = "loom-other-controller"
    broken = json.loads(json.dumps(manager))
    broken["spec"]["template"]["spec"]["volumes"] = "none"
    others = [found for found in source if found is not manager]
    loom.scaffold()
    before = loom.files()
    for objects, message in (
        (others, "no Deployment"),
        ([*source, twin], "--manager"),
        ([*others, broken], "wrong type"),
    ):
        assert message in loom.cs("import", "-", stdin=yaml.safe_dump_all(objects), code=2).stderr
        assert loom.files() == before
    picked = loom.cs(
        "import",
        "-",
        "--manager=loom-other-controller/loom",
        stdin=yaml.safe_dump_all([*source, twin]),
    )
    assert "with 0 differences" in picked.stdout


def test_a_snapshot_is_followed_with_newer_generated_files(loom):
    stream = yaml.safe_dump_all(built(loom))
    loom.scaffold(kustomization="").cs("import", "-", stdin=stream)
    snapshot = (loom.path / ".crdscaffold/weave.source.yaml").read_text()
    assert "aHVudGVyMg" not in snapshot
    assert "size" not in snapshot
    loom.cs("check")
    loom.set_crd(fields=NEW_FIELDS)
    loom.write("config/rbac/role.yaml", role("new.example.com"), role("b", "Role", "extra"))
    loom.edit("config/webhook/manifests.yaml", "CREATE", "UPDATE")
    loom.cs("check", code=1)
    loom.cs("chart")
    loom.cs("check")
    rendered = loom.template(namespace="loom-system")
    assert "new.example.com" in json.dumps(named(rendered, "ClusterRole", "loom-manager-role"))
    assert only(rendered, "RoleBinding")["subjects"][0]["name"] == "loom-manager"
    assert "UPDATE" in json.dumps(only(rendered, "ValidatingWebhookConfiguration"))
    assert "colour" in json.dumps(only(rendered, "CustomResourceDefinition"))
    assert only(rendered, "CustomResourceDefinition")["metadata"]["labels"] == {"team": "weaving"}


def test_a_chart_that_stops_following_keeps_what_it_has(template, loom):
    run("copier", "copy", "--defaults", template.path, loom.path)
    loom.cs("chart")
    before = loom.template()
    run("copier", "update", "--defaults", "-d", "kustomization=", cwd=loom.commit().path)
    loom.cs("chart")
    loom.edit(OBJECTS, "port: 8080", "port: 8081")
    loom.cs("check")
    assert loom.template() == before


def test_new_refuses_a_malformed_source_before_it_writes(loom):
    loom.edit(OBJECTS, "subjects: [{kind: ServiceAccount, name: manager}]", "subjects: 1")
    source = yaml.safe_dump_all(
        [crd(loom.group), role(loom.group), *documents((loom.path / OBJECTS).read_text())]
    )
    loom.write(OBJECTS, source)
    loom.write("config/default/kustomization.yaml", {"resources": ["objects.yaml"]})
    before = loom.files()
    assert "wrong type" in loom.cs("new", ".", code=2).stderr
    assert loom.files() == before


def test_an_import_prunes_only_the_webhook_file_that_it_wrote(loom, tmp_path):
    source, empty = built(loom), Repo(tmp_path).scaffold()
    without = [found for found in source if "Webhook" not in found["kind"]]
    path = empty.chart / "files/webhooks.yaml"
    for objects, exists in ((source, True), (without, False)):
        empty.cs("import", "-", "--no-proof", stdin=yaml.safe_dump_all(objects))
        assert path.exists() == exists
    path.write_text("mine: true\n")
    empty.cs("import", "-", "--no-proof", stdin=yaml.safe_dump_all(without))
    assert path.read_text() == "mine: true\n"
