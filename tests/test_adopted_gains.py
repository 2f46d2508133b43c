"""What an adopted chart gains: checks of its rights and webhooks, and the library."""

import copy
import json
import re

import pytest
from kit import crd, only, role, webhook_configuration
from release import NEW_FIELDS, Release
from test_discovery import chart
from test_schema import accepts, foreign

RBAC = "rbac.authorization.k8s.io"
SECRETS = {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}


def with_manager(repo):
    """A hand-written chart that has all that the sources ask for."""
    repo.sources(webhooks=True)
    chart(repo, f"charts/{repo.name}")
    repo.write(repo.chart / "templates/crd.yaml", crd(repo.group))
    pod = {"serviceAccountName": "manager", "containers": [{"name": "manager", "image": "op"}]}
    labels = {"app": "op"}
    template = {"metadata": {"labels": labels}, "spec": pod}
    deployment = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "op"}}
    deployment["spec"] = {"selector": {"matchLabels": labels}, "template": template}
    repo.write(repo.chart / "templates/deployment.yaml", deployment)
    binding = {
        "apiVersion": f"{RBAC}/v1",
        "kind": "ClusterRoleBinding",
        "metadata": {"name": repo.name},
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": repo.name},
        "subjects": [{"kind": "ServiceAccount", "name": "manager", "namespace": "ops"}],
    }
    repo.write(repo.chart / "templates/rbac.yaml", role(repo.group, name=repo.name), binding)
    repo.write(repo.chart / "templates/webhooks.yaml", webhook_configuration(repo.group))
    return repo


def grant(repo, *rules):
    granted = role(repo.group)
    granted["rules"] += rules
    repo.write("config/rbac/role.yaml", granted)


def test_a_right_that_the_manager_lacks_fails_the_check_unless_it_was_so_before(repo):
    grant(with_manager(repo), SECRETS)
    assert "grants `get secrets`" in repo.cs("new", ".").stdout
    assert "get secrets" not in repo.cs("check").stdout
    grant(repo, SECRETS | {"verbs": ["get", "watch"]})
    assert "grants `watch secrets`, and the chart does not" in repo.cs("check", code=1).stdout
    repo.edit(repo.chart / "templates/rbac.yaml", "rules:\n", f"rules:\n- {SECRETS}\n")
    repo.edit(repo.chart / "templates/rbac.yaml", "['get']", "['*']")
    repo.cs("check")


def test_a_role_that_is_bound_to_another_account_does_not_count(repo):
    with_manager(repo).cs("new", ".")
    repo.edit(repo.chart / "templates/rbac.yaml", "name: manager", "name: other")
    assert f"list widgets.{repo.group}" in repo.cs("check", code=1).stdout


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"failurePolicy": "Ignore"}, "has failurePolicy Fail, and the source Ignore"),
        ({"objectSelector": {"matchLabels": {"a": "b"}}}, "in its objectSelector"),
        ({"name": "new.example.com", "clientConfig": {"url": "https://a"}}, "is missing"),
        ({"rules": []}, "intercepts `CREATE"),
    ],
)
def test_a_webhook_that_differs_fails_the_check(repo, change, said):
    with_manager(repo).cs("new", ".")
    repo.write("config/webhook/manifests.yaml", webhook_configuration(repo.group, **change))
    assert said in repo.cs("check", code=1).stdout


def use_library(repo):
    with_manager(repo).cs("new", ".")
    lines = "\n".join(re.findall(r"\{\{ include .*", repo.cs("library").stdout))
    for name in ("rbac", "webhooks"):
        (repo.chart / f"templates/{name}.yaml").unlink()
    lines = lines.replace("YOUR-SERVICE-ACCOUNT", "manager").replace("YOUR-SERVICE", "hooks")
    return repo.write(repo.chart / "templates/library.yaml", lines)


def test_the_printed_lines_bring_the_rules_and_the_webhooks(repo):
    use_library(repo)
    configuration = {
        "apiGroups": ["admissionregistration.k8s.io"],
        "resources": ["validatingwebhookconfigurations"],
        "resourceNames": ["validating-webhook-configuration", "another"],
        "verbs": ["update"],
    }
    grant(repo, SECRETS, copy.deepcopy(configuration))
    repo.cs("check", code=1)
    repo.cs("chart")
    repo.cs("check")
    rendered = repo.template()
    hooks = only(rendered, "ValidatingWebhookConfiguration")
    configuration["resourceNames"][0] = hooks["metadata"]["name"]
    assert only(rendered, "ClusterRole")["rules"][1:] == [SECRETS, configuration]
    assert hooks["webhooks"][0]["clientConfig"]["service"]["name"] == "hooks"


def test_with_the_guards_and_keep_nothing_is_lost(cluster, helm, repo):
    calls = use_library(repo)
    calls.write_text(calls.read_text().splitlines()[0])
    assert "library --keep" in repo.cs("library").stderr
    repo.cs("library", "--keep")
    old, release = repo.freeze("old"), Release(cluster, helm, repo)
    release.install()
    repo.set_crd(fields=NEW_FIELDS)
    repo.cs("sync")
    release.upgrade()
    release.create_widget(colour="red")
    assert "v1.spec.colour" in release.upgrade(chart=old, code=1).stderr
    release.uninstall()
    release.assert_widget_is_intact()


def test_replacing_a_schema_keeps_its_constraints(tmp_path):
    repo = foreign(tmp_path, "level: info\nworkers: 2\n")
    own = {"properties": {"level": {"enum": ["info", "debug"]}}, "required": ["workers"]}
    repo.write(repo.chart / "values.schema.json", json.dumps(own))
    repo.cs("schema", "--replace", "--chart-dir", repo.chart)
    assert accepts(repo, "level: debug")
    for mistake in ("level: loud", "workers: null", "wrokers: 3"):
        assert not accepts(repo, mistake)


def test_inference_refuses_no_valid_value(tmp_path):
    values = "cpuLimit: 1\nrateLimit: 2\nnodeSelector: {os: linux}\n"
    repo = foreign(tmp_path, values)
    repo.cs("schema", "--chart-dir", repo.chart)
    assert accepts(repo, 'cpuLimit: 500m\nrateLimit: 0.5\nnodeSelector: ""')
    assert not accepts(repo, "nodeSelector: linux")
