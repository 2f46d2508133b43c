import contextlib
import json

import jsonschema
import pytest
import yaml
from hypothesis import assume, given
from hypothesis import strategies as st
from kit import Repo, run
from test_manifests import data

from crdscaffold.errors import Error
from crdscaffold.manifests import reader, writer
from crdscaffold.manifests.reader import Text
from crdscaffold.tree import Tree
from crdscaffold.values import annotations, edit, schema
from crdscaffold.values.outline import Comment, Outline

REFUSED = ["replicaCont=2", "replicaCount=two", "replicaCount=-1", "resources.limit.cpu=1"]
REFUSED += ["image.tga=1", "image.pullPolicy=Sometimes", "crds.instal=false", "rbac.create=maybe"]
REFUSED += ["webhook.enable=false", "metrics.port=http", "podLabels.a=1", "serviceAccount.nam=a"]
VALID = """
resources: {limits: {cpu: 1, nvidia.com/gpu: 1, memory: null}, requests: {cpu: 0.5}}
podDisruptionBudget: {enabled: true, maxUnavailable: 25%, minAvailable: 1}
nodeSelector: {kubernetes.io/os: linux}
global: {anything: {goes: true}}
enabled: true
crds: {keep: false, global: {}}
livenessProbe: {httpGet: {port: health, scheme: HTTPS}, failureThreshold: 9}
readinessProbe: null
securityContext: {runAsUser: 1000, capabilities: {add: [NET_BIND_SERVICE]}}
image: {tag: 1.2}
tolerations: [{operator: Exists}]
"""


def foreign(tmp_path, values, template="", **metadata):
    """Somebody's chart, which Copier never touched."""
    repo = Repo(tmp_path, "theirs")
    repo.write(
        repo.chart / "Chart.yaml",
        {"apiVersion": "v2", "name": "theirs", "version": "1.0.0", **metadata},
    )
    repo.write(repo.chart / "values.yaml", values)
    repo.write(repo.chart / "templates" / "_all.tpl", template)
    return repo


def accepts(repo, values, helm="helm"):
    path = repo.write("given.yaml", values)
    done = run(helm, "template", repo.chart, "-f", path, code=None)
    assert done.returncode == 0 or "don't meet the specifications" in done.stderr, done.stderr
    assert "metaschema" not in done.stderr
    return done.returncode == 0


def test_our_chart_refuses_mistakes_and_nothing_else(repo, helm):
    repo.sources(webhooks=True).scaffold(crds_subchart=True).cs("chart")
    for mistake in REFUSED:
        assert "specifications of the schema" in repo.template(
            f"--set={mistake}", helm=helm, code=1
        )
    assert accepts(repo, VALID, helm)


def test_every_value_of_our_chart_is_described(repo, subchart):
    repo.sources(webhooks=True).scaffold(crds_subchart=subchart).cs("chart")
    rows = (repo.chart / "README.md").read_text().split("## Values")[1].splitlines()[4:]
    assert len(rows) > 60
    assert [row for row in rows if row.endswith("|  |")] == []


def test_helm_creates_own_chart(tmp_path, helm):
    repo = Repo(tmp_path, "made")
    repo.chart.parent.mkdir()
    run(helm, "create", repo.chart)
    repo.cs("schema", "--chart-dir", repo.chart)
    assert accepts(repo, {"autoscaling": {"targetMemoryUtilizationPercentage": 80}}, helm)
    assert not accepts(repo, {"autoscaling": {"enable": True}}, helm)


ANNOTATED = {
    "1 # @schema type:[integer, null]; minimum:1; maximum:9; multipleOf:1": (9, 10),
    "a # @schema enum:[a, on, null]": ("on", "b"),
    "a # @schema const:a; title:A; description:B; examples:[a]; default:a; readOnly": ("a", "b"),
    "ab # @schema minLength:2;maxLength:3;pattern:^[a-z;]+$": ("a;b", "AB"),
    "[] # @schema item:string; itemEnum:[a, b]; maxItems:2; uniqueItems:true": (["a"], ["a", "a"]),
    "[] # @schema item:object; itemProperties:{a: {type: string}}": ([{"a": ""}], [{"a": 1}]),
    "[] # @schema itemRef:shared.json#/definitions/port": ([80], [0]),
    "80 # @schema $ref:shared.json#/definitions/port; maximum:99; $id:port": (99, 100),
    "{} # @schema patternProperties:{^a: {type: integer}}; maxProperties:1": ({"a": 1}, {"a": ""}),
    "{} # @schema additionalProperties:{type: boolean}": ({"z": True}, {"z": 1}),
    "{a: 1} # @schema unevaluatedProperties:false; allOf:[{properties: {b: {}}}]": (
        {"b": 1},
        {"c": 1},
    ),
    "{a: 1} # @schema skipProperties": ({"a": "x", "b": 1}, 1),
    "{a: {size: true}} # @schema mergeProperties": ({"b": {"size": False}}, {"b": {"size": 1}}),
    "1 # @schema oneOf:[{type: integer}, {type: boolean}]; not:{const: 2}": (True, 2),
    "1 # @schema anyOf:[{type: integer}, {type: array}]": ([], "a"),
    "\n  a: 1 # @schema hidden\n  b: 1 # @schema required:true": ({"a": "x"}, {"b": None}),
    "\n  # @schema minimum:5\n  # -- Above.\n  a: 5": ({"a": 6}, {"a": 4}),
    "\n  a: 5\n  # @schema minimum:5\n\n  b: 1": ({"b": 4}, {"a": 4}),
    "# @schema additionalProperties:true\n  a: true": ({"b": 1}, {"a": 1}),
    "| # @schema maxLength:20\n  # @schema nonsense": ("short", "x" * 21),
    "\n  - a # @schema minLength:1": (["b"], [""]),
}


def test_every_annotation_gives_the_same_verdict_on_both_helms(tmp_path, helm):
    repo = foreign(tmp_path, "".join(f"v{n}: {text}\n\n" for n, text in enumerate(ANNOTATED)))
    shared = {"definitions": {"port": {"type": "integer", "minimum": 1}}}
    repo.write(repo.chart / "shared.json", json.dumps(shared))
    repo.cs("schema", "--chart-dir", repo.chart)
    (repo.chart / "shared.json").unlink()
    assert accepts(repo, {f"v{n}": good for n, (good, _) in enumerate(ANNOTATED.values())}, helm)
    for number, (text, (_, bad)) in enumerate(ANNOTATED.items()):
        assert not accepts(repo, {f"v{number}": bad}, helm), text


def test_values_that_only_templates_or_dependencies_know_are_accepted(tmp_path, helm):
    template = '{{ kindIs "slice" .Values.either }}'
    template += "{{ toYaml .Values.blank }}"
    template += '{{ .Values.hidden.deep }}{{ toYaml .Values.passed }}{{ index .Values "a-b" }}'
    dependency = {"name": "db", "alias": "store", "version": "1.0.0", "condition": "features.db"}
    values = "passed: {a: 1}\nstore: {user: a}\nfeatures: {x: true}\nunset:\neither: a\nblank: ''\n"
    repo = foreign(
        tmp_path, values, f'{{{{ define "x" }}}}{template}{{{{ end }}}}', dependencies=[dependency]
    )
    repo.write(
        repo.chart / "charts/db/Chart.yaml", {"apiVersion": "v2", "name": "db", "version": "1.0.0"}
    )
    repo.write(repo.chart / "charts/db/values.yaml", "password: a\n")
    repo.cs("schema", "--chart-dir", repo.chart)
    given = {
        "hidden": {"deep": 1},
        "passed": {"b": 1},
        "a-b": 1,
        "store": {"more": 1},
        "unset": [1],
    }
    assert accepts(repo, given | {"features": {"db": True}, "either": [], "blank": {"a": 1}}, helm)
    assert not accepts(repo, {"features": {"y": True}}, helm)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ("a: 1\nb: 1 # @schema minimun:1\n", "values.yaml:2: unknown @schema annotation 'minimun'"),
        ("# @schema typo\n\na: 1\n", "values.yaml:1: unknown @schema annotation"),
        ("a: 1 # @schema type:int\n", "values.yaml:1: @schema type needs"),
        ("a: b # @schema pattern:^(?!x)\n", "Helm's regular expressions lack"),
        ("a: b # @schema $ref:gone.json\n", "no file"),
        ("a: [\n", "not valid YAML"),
    ],
)
def test_bad_values_are_named_and_nothing_is_written(tmp_path, values, message):
    repo = foreign(tmp_path, values)
    assert message in repo.cs("schema", "--chart-dir", repo.chart, code=2).stderr
    assert not (repo.chart / schema.FILE).exists()


def test_crlf_and_a_bom_change_neither_schema_nor_readme(synced):
    synced.cs("chart")
    for name in ("values.yaml", "Chart.yaml", "README.md.gotmpl", "README.md"):
        path = synced.chart / name
        path.write_bytes(
            path.read_text()
            .replace("\n", "\r\n")
            .encode("utf-8-sig" if "yaml" in name else "utf-8")
        )
    synced.cs("check")


mappings = st.dictionaries(st.text("abc", min_size=1, max_size=2), data, max_size=4)


@given(mappings, st.booleans())
def test_a_schema_accepts_the_values_that_it_was_made_from(tmp_path_factory, values, flow):
    chart = tmp_path_factory.getbasetemp() / "property"
    chart.mkdir(exist_ok=True)
    text = yaml.safe_dump(values, default_flow_style=None) if flow else writer.to_yaml(values)
    (chart / "values.yaml").write_text(text)
    try:
        values = reader.mapping(Text("values.yaml", text), last_key_wins=True)
    except Error:
        return  # PyYAML wrote something that Helm would refuse too.
    jsonschema.Draft7Validator(schema.build(chart, Tree.read([chart])).schema).validate(values)


@given(mappings, st.lists(st.sampled_from("abc"), min_size=1, max_size=3), data)
def test_an_edit_changes_one_value_and_no_comment(values, keys, value):
    assume(len(json.dumps([values, value])) < 1000)  # A longer key needs YAML's `?`.
    text = "# top\n" + "".join(
        f"# -- {key}\n{writer.to_yaml({key: v})}" for key, v in values.items()
    )
    edited = edit.apply(Text("values.yaml", text), {tuple(keys): value}, {})
    assert all(f"# -- {key}\n" in edited for key in values)
    parent = values
    for key in keys[:-1]:
        if not isinstance(parent.get(key), dict):
            parent[key] = {}
        parent = parent[key]
    parent[keys[-1]] = value
    assert reader.mapping(Text("values.yaml", edited)) == values


@given(st.sampled_from(sorted(annotations.PARSERS)), st.text("[]{}:,;'\"\\ a1(?=*-") | st.text())
def test_any_annotation_is_read_or_refused_cleanly(name, text):
    with contextlib.suppress(Error):
        json.dumps(annotations.parse([Comment(1, f" @schema {name}:{text}")], "values.yaml"))


@given(
    st.lists(
        st.sampled_from(
            ["a:", "b: ", "- ", "\n", "  ", "# c", "|", "[1]", "{}", "&x ", "*x", "? ", "'q'", "1"]
        )
    )
)
def test_any_accepted_values_file_has_an_outline(parts):
    text = Text("values.yaml", "".join(parts))
    with contextlib.suppress(Error):
        values = reader.mapping(text, last_key_wins=True)
        assert Outline(text).root.children.keys() == values.keys()
