"""Reading and writing YAML as Kubernetes does."""

import contextlib
import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from kit import crd, run

from crdscaffold.errors import Error
from crdscaffold.manifests import reader, sources, writer
from crdscaffold.manifests.reader import Text

AWKWARD = ["y", "N", "on", "~", "", "=", "<<", "1e3", "08", "0o17", "0X1F", "12:30", "2001-01-01"]
AWKWARD += ["- a", "a: b", "a #b", " a", "a\n", "a\n\n", "\na", "a\n b", "a\n\n\nb", "a \nb", "\t"]
AWKWARD += ["---", "a\n---\nb", "<no value>", "{{ .x }}", "\x7f", "\x85", "\u2028", "\U0001f680"]
AWKWARD += ["500m", "1_000", ".5", "-.5", "+1", "0b11", "--flag", 'say "hi"', "k" * 1100, "\ufeff"]

text = st.sampled_from(AWKWARD) | st.text() | st.text(" \n:#-'\"\\ay1.e{}")
numbers = st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False, allow_infinity=False)
data = st.recursive(
    st.none() | st.booleans() | numbers | text,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(text, inner, max_size=4),
    max_leaves=20,
)


def parse(content):
    return [document.data for document in reader.parse(Text("file.yaml", content))]


def through_kubectl(body):
    """kubectl's reading of a YAML mapping, with no server involved."""
    manifest = f"apiVersion: example.com/v1\nkind: Thing\nmetadata: {{name: a}}\n{body}"
    done = run("kubectl", "label", "--local", "-f-", "-o=json", "a=b", stdin=manifest)
    return json.loads(done.stdout)["spec"]


@given(data, st.booleans())
def test_written_yaml_reads_back_the_same(value, sort):
    written = writer.to_yaml({"spec": value}, sort=sort)
    assert parse(written) == [{"spec": value}]
    assert yaml.load(written, yaml.CSafeLoader) == {"spec": value}
    assert "<no value>" not in written


@given(data)
def test_written_json_is_json_and_yaml(value):
    written = writer.to_json([value])
    assert json.loads(written) == [value]
    if len(written) < 1024:  # YAML limits the length of such a key.
        assert parse(f"spec: {written}") == [{"spec": [value]}]


@given(st.text("ab: -\n{}[]&*!|>'\"#%<?,.0\t") | st.text())
def test_any_text_is_read_or_refused_cleanly(content):
    with contextlib.suppress(Error):
        assert all(found is not None for found in sources.of_texts([Text("f", content)]).others)


@given(st.data())
def test_a_crd_with_any_field_replaced_is_read_or_refused_cleanly(draw):
    document = crd("example.com", converts=True)
    parent, key = document, draw.draw(st.sampled_from(sorted(document)))
    while isinstance(parent[key], dict | list) and draw.draw(st.integers(0, 4)):
        parent = parent[key]
        keys = sorted(parent) if isinstance(parent, dict) else range(len(parent))
        key = draw.draw(st.sampled_from(keys))
    parent[key] = draw.draw(data)
    with contextlib.suppress(Error):
        found = sources.of_texts([Text("f", writer.to_yaml(document))], with_yaml=True)
        assert all(name.endswith(".example.com") for name in found.crds)


def test_plain_scalars_mean_what_they_mean_to_kubectl():
    scalars = "= << y Y n N on Off yes NULL ~ 1e3 1e+06 -.5 .5 08 0o17 0X1F 0644 -0644 0b101 1_000"
    scalars += " 12:30 2001-01-01 2001-01-01T10:00:00Z 1.0 +1 1. 0x 1e 9007199254740993 -0 1.2.3 _1"
    body = "spec:\n  keys: {y: 1, off: 2, 0x10: 3}\n  values:\n"
    body += "".join(f"  - {scalar}\n" for scalar in scalars.split())
    body += "  merged:\n  - &base {a: 1, b: 1}\n  - {<<: *base, b: 2}\n  - {b: 2, <<: *base}\n"
    body += "  tagged: [!!str 1, !!int '2', !!binary aGk=]\n"
    assert json.dumps(parse(body)[0]["spec"], sort_keys=True) == json.dumps(through_kubectl(body))


def test_kubectl_reads_awkward_strings_as_they_were_written():
    spec = {"values": AWKWARD, "keys": dict.fromkeys(AWKWARD, 1), "numbers": [1e-7, 2**63 - 1]}
    assert through_kubectl(writer.to_yaml({"spec": spec})) == spec


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a: 1\nb: 2\na: 3\n", "file.yaml:3: the key 'a' is repeated"),
        ('{"a": 1,\n"a": 2}', "the key 'a' is repeated"),
        ('{"a": 1,\n"b": }', "file.yaml:2: not valid JSON"),
        ("a:\n\tb: 1\nc: 'd: {{ e }}'\n", "file.yaml:2: not valid YAML"),
        ("a: 1\nb: {{ .Values.b }}\n", "file.yaml:2: this is a Helm template"),
        ("a: 1\n<<<<<<< HEAD\nb: 1\n=======\n", "file.yaml:2: an unresolved merge conflict"),
        ("a: [1\n", "not valid YAML"),
        ("a: 1\nb: \x00\n", "file.yaml:2: not valid YAML"),
        ("- " * 300 + "a", "nested more than 200"),
        ("a: .inf\n", "cannot be stored"),
        ("a: &a [*a]\n", "no finished anchor"),
        ("a: " + "[" * 100_000, "nest"),
        ('{"a": ' + "[" * 100_000, "nested more than 200"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
            "aliases",
        ),
    ],
    ids=range(14),
)
def test_bad_input_is_named(content, message):
    with pytest.raises(Error, match=message):
        parse(content)


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    with (tmp_path / "huge.yaml").open("wb") as file:
        file.truncate(2**34)
    with pytest.raises(Error, match="larger than 128 MiB"):
        reader.read(tmp_path / "huge.yaml")


def test_a_long_stream_is_read_in_pieces_with_the_right_lines():
    fields = {f"f{n}": {"type": "string", "description": "word " * 40} for n in range(300)}
    stream = yaml.safe_dump_all(crd(f"g{n}.example.com", fields=fields) for n in range(8))
    assert len(sources.of_texts([Text("all.yaml", stream)]).crds) == 8
    line = stream.count("\n") + 1
    with pytest.raises(Error, match=f"all.yaml:{line}: the key 'kind' is repeated"):
        sources.of_texts([Text("all.yaml", stream + "kind: Again\n")])
