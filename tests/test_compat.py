import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from kit import crd
from release import NEW_FIELDS
from servers import eventually

from crdscaffold.compat import evidence, walk
from crdscaffold.compat.cel import engine, parser
from crdscaffold.errors import Error
from crdscaffold.manifests.crd import prepare
from crdscaffold.manifests.reader import Document

STRING, INTEGER, NUMBER = {"type": "string"}, {"type": "integer"}, {"type": "number"}
PRESERVE = {"x-kubernetes-preserve-unknown-fields": True}
LIST_TYPE, KEYS = "x-kubernetes-list-type", "x-kubernetes-list-map-keys"


def obj(required=None, rules=(), **properties):
    schema = {"type": "object", "properties": properties}
    schema |= {"required": required} if required else {}
    return schema | ({"x-kubernetes-validations": [{"rule": r} for r in rules]} if rules else {})


def array(items=STRING):
    return {"type": "array", "items": items, "maxItems": 9}


def mapping(values=STRING):
    return {"type": "object", "additionalProperties": values}


def gains(schema, **keywords):
    return schema, schema | keywords


PAIR = array(obj(["a", "b"], a=STRING, b=STRING))
# A rule, the path below .spec.x, the old and the new schema, and a value that only the old keeps.
BREAKING = [
    ("field-removed", ".b", obj(a=STRING, b=STRING), obj(a=STRING), {"b": "x"}),
    ("field-removed", "[*].a", array(obj(a=STRING)), array(obj(b=STRING)), [{"a": "x"}]),
    ("type-changed", "", STRING, INTEGER, "x"),
    ("type-changed", "", NUMBER, INTEGER, 1.5),
    ("type-changed", ".*", mapping(), mapping(INTEGER), {"a": "x"}),
    ("type-changed", ".*", {"type": "object", **PRESERVE}, mapping(), {"a": 1}),
    ("int-or-string-narrowed", "", {"x-kubernetes-int-or-string": True}, INTEGER, "x"),
    ("format-narrowed", "", *gains(STRING, format="date-time"), "x"),
    ("newly-required", ".a", obj(a=STRING), obj(["a"], a=STRING), {}),
    ("newly-required", ".a", obj(["a"], a=STRING | {"default": "x"}), obj(["a"], a=STRING), {}),
    ("enum-introduced", "", *gains(STRING, enum=["a"]), "x"),
    ("enum-narrowed", "", *gains(STRING | {"enum": ["a", "b"]}, enum=["a", "c"]), "b"),
    ("bound-tightened", "", *gains(INTEGER, maximum=5), 6),
    ("bound-tightened", "", *gains(INTEGER | {"minimum": 0}, minimum=1), 0),
    ("bound-tightened", "", *gains(NUMBER | {"maximum": 5}, exclusiveMaximum=True), 5),
    ("bound-tightened", "", *gains(NUMBER | {"minimum": 0}, exclusiveMinimum=True), 0),
    ("bound-tightened", "", *gains(INTEGER, multipleOf=2), 3),
    ("bound-tightened", "", *gains(STRING, maxLength=1), "xx"),
    ("bound-tightened", "", *gains(STRING, minLength=1), ""),
    ("bound-tightened", "", *gains(array(), maxItems=1), ["a", "b"]),
    ("bound-tightened", "", *gains(array(), minItems=1), []),
    ("bound-tightened", "", *gains(mapping(), maxProperties=1), {"a": "", "b": ""}),
    ("bound-tightened", "", *gains(mapping(), minProperties=1), {}),
    ("pattern-added", "", *gains(STRING, pattern="^a"), "x"),
    ("nullable-removed", "", STRING | {"nullable": True}, STRING, None),
    ("preserve-unknown-removed", "", obj(a=STRING) | PRESERVE, obj(a=STRING), {"b": 1}),
    ("additional-properties-removed", "", mapping(), obj(a=STRING), {"b": "x"}),
    ("list-type-changed", "", *gains(array(), **{LIST_TYPE: "set"}), ["a", "a"]),
    (
        "list-map-keys-changed",
        "",
        *gains(PAIR | {LIST_TYPE: "map", KEYS: ["a", "b"]}, **{KEYS: ["a"]}),
        [{"a": "", "b": "1"}, {"a": "", "b": "2"}],
    ),
    ("cel-added", "", obj(a=STRING), obj(rules=["has(self.a)"], a=STRING), {}),
    (
        "cel-added",
        "",
        obj(a=STRING),
        obj(rules=["has(self.a) || has(self.n)"], a=STRING, n=STRING),
        {},
    ),
]
BREAKING += [
    (
        "preserve-unknown-removed",
        ".*",
        {"type": "object", **PRESERVE},
        mapping(True),
        {"a": {"b": 1}},
    ),
    ("cel-added", "", obj(a=STRING), obj(rules=["!has(self.n.b)"], a=STRING, n=obj(b=STRING)), {}),
    (
        "pattern-changed",
        "",
        *gains(STRING | {"pattern": "^[0-9]+(ms|s)$"}, pattern="^[0-9]+s$"),
        "1ms",
    ),
    ("constraint-added", "", *gains(obj(a=STRING), oneOf=[{"required": ["a"]}]), {}),
    (
        "constraint-narrowed",
        "",
        *gains(INTEGER | {"not": {"enum": [1]}}, **{"not": {"enum": [1, 2]}}),
        2,
    ),
    (
        "embedded-resource-added",
        "",
        *gains(obj() | PRESERVE, **{"x-kubernetes-embedded-resource": True}),
        {},
    ),
    ("field-declared", ".a", obj() | PRESERVE, obj(a=STRING) | PRESERVE, {"a": 1}),
    (
        "default-breaks-rule",
        "",
        obj(a=STRING, b=STRING) | {"maxProperties": 1},
        obj(a=STRING, b=STRING | {"default": "x"}) | {"maxProperties": 1},
        {"a": "x"},
    ),
    (
        "cel-changed",
        "",
        obj(rules=["!has(self.a)"], a=STRING, b=STRING),
        obj(rules=["has(self.b)"], a=STRING, b=STRING),
        {},
    ),
]


def ruled(rule, was=(), **new):
    return obj(rules=was, a=STRING), obj(rules=[rule], a=STRING, n=STRING, **new)


HARMLESS = [
    gains(STRING, description="Words."),
    (obj(a=STRING), obj(a=STRING, b=obj(["c"], c=STRING))),
    (obj(a=STRING), obj(["b"], a=STRING, b=STRING | {"default": "x"})),
    (obj(["a"], a=STRING), obj(a=STRING)),
    (INTEGER, NUMBER),
    (INTEGER, {"x-kubernetes-int-or-string": True, "anyOf": [INTEGER, STRING], "pattern": "^1"}),
    gains(INTEGER | {"format": "int32"}, format="int64"),
    gains(STRING, format="password"),
    gains(STRING | {"enum": ["a"]}, enum=["b", "a"]),
    gains(STRING | {"enum": ["a"]}, maxLength=5, pattern="^a$"),
    gains(STRING, minLength=0),
    (INTEGER | {"minimum": 0, "exclusiveMinimum": True}, INTEGER | {"minimum": 1}),
    gains(array(), **{LIST_TYPE: "atomic"}),
    (obj(a=STRING), mapping()),
    ruled("!(has(self.a) && has(self.n))"),
    ruled("!has(self.n) || self.n != self.a"),
    ruled("has(self.n) ? has(self.a) : true"),
    ruled("self.?n.orValue('x') == 'x'"),
    ruled("[has(self.a), has(self.n)].filter(x, x).size() <= 1"),
    ruled("(has(self.a) ? 1 : 0) + (has(self.n) ? 1 : 0) <= 1"),
    ruled("self.mode != 'strict' || has(self.a)", mode=STRING | {"default": "lax"}),
    ruled("has(self.a) || has(self.n)", was=["has(self.a)"]),
    ruled("!self.?m.b.hasValue()", m=obj(b=STRING)),
    (obj(["a"], a=STRING), obj(rules=["has(self.a) != has(self.n)"], a=STRING, n=STRING)),
    (
        obj(["t"], t=STRING | {"enum": ["A"]}),
        obj(["t"], ["self.t != 'B' || has(self.n)"], t=STRING | {"enum": ["A", "B"]}, n=STRING),
    ),
    (
        obj(["m"], m=mapping(obj(a=STRING))),
        obj(rules=["self.m.all(k, !has(self.m[k].n))"], m=mapping(obj(a=STRING, n=STRING))),
    ),
    ruled("( has( self.a ) )", was=["has(self.a)"]),
    (
        obj(["items"], items=array(obj(a=STRING))),
        obj(
            rules=["self.items.all(i, !has(i.n) || has(i.a))"], items=array(obj(a=STRING, n=STRING))
        ),
    ),
]
HARMLESS += [
    gains(STRING | {"pattern": "^http(s)?://.+$"}, pattern="^https?://.+$", minLength=1),
    gains(STRING | {"pattern": "^(?i)(a|b)$"}, enum=["a", "b", "A", "B"]),
    (STRING | {"allOf": [{"enum": ["a"]}, {"enum": ["a", "b"]}]}, STRING | {"enum": ["a"]}),
    ruled("!has(self.a) || size(self.a) > 1", was=["!has(self.a) || self.a.size() >= 3"]),
    ruled("self.a.matches('^a+')", was=["self.a.matches('^aa')"]),
    ruled("!has(self.n) || isURL(self.n)"),
    (obj(rules=["has(self.a)"], a=STRING), obj(["a"], a=STRING)),
    (obj(rules=["has(self.__in__)"], **{"in": STRING}), obj(["in"], **{"in": STRING})),
    (
        obj(a=STRING) | {"oneOf": [{"required": ["a"]}]},
        obj(a=STRING, n=STRING) | {"oneOf": [{"required": ["a"]}, {"required": ["n"]}]},
    ),
    tuple(
        obj(
            rules=[
                f"[{','.join(f'has(self.f{n})' for n in range(size))}]"
                ".filter(x,x==true).size() == 1"
            ],
            **{f"f{n}": STRING for n in range(size)},
        )
        for size in (30, 31)
    ),
]
WARNINGS = [
    ("list-type-changed", array() | {LIST_TYPE: "set"}, array()),
    ("default-added", *gains(STRING, default="a")),
    ("default-changed", *gains(STRING | {"default": "a"}, default="b")),
    ("default-removed", STRING | {"default": "a"}, STRING),
    ("field-unchecked", obj(a=STRING) | PRESERVE, obj() | PRESERVE),
]


def findings(old, new):
    sides = [prepare(Document(copy.deepcopy(side), "file", 1)) for side in (old, new)]
    return walk.compare(*({side.name: side} for side in sides))


def verdicts(old, new):
    found = findings(*(crd("example.com", fields={"x": side}) for side in (old, new)))
    return [
        (f.change.severity, f.change.rule, f.path) for f in found if f.change.severity != "info"
    ]


@pytest.mark.parametrize(("rule", "path", "old", "new", "_"), BREAKING)
def test_breaking(rule, path, old, new, _):
    assert ("breaking", rule, f".spec.x{path}") in verdicts(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        gains(STRING, **{"x-future": 1}),
        gains(STRING | {"pattern": "a"}, pattern=r"\ba"),
        ruled("isURL(self.a)", was=["isIP(self.a)"]),
        ruled("self == oldSelf"),
        tuple(obj(a=a) | PRESERVE | {"maxProperties": 1} for a in gains(STRING, default="a")),
    ],
)
def test_what_cannot_be_decided_blocks(old, new):
    assert [verdict[0] for verdict in verdicts(old, new)].count("breaking") == 1


@pytest.mark.parametrize(("rule", "path", "old", "new", "_"), BREAKING)
def test_each_kind_of_break_has_an_example(rule, path, old, new, _):
    found = findings(*(crd("example.com", fields={"x": side}) for side in (old, new)))
    assert any(evidence.find(each) for each in found if each.change.rule == rule)


def test_a_rule_that_is_not_cel_is_an_error():
    with pytest.raises(Error, match=r'"self.a >", which is not CEL'):
        verdicts(obj(a=STRING), obj(a=STRING, n=obj(rules=["self.a >"])))


def test_a_narrower_integer_breaks_clients_although_the_server_may_not_check_it():
    narrowed = gains(INTEGER | {"format": "int64"}, format="int32")
    assert verdicts(*narrowed) == [("breaking", "format-narrowed", ".spec.x")]


@pytest.mark.parametrize(("old", "new"), HARMLESS)
def test_harmless(old, new):
    assert verdicts(old, new) == []


@pytest.mark.parametrize(("rule", "old", "new"), WARNINGS)
def test_warnings(rule, old, new):
    assert [verdict[:2] for verdict in verdicts(old, new)] == [("warning", rule)]


def test_the_api_server_confirms_each_breaking_rule(cluster, repo):
    for side in (0, 1):
        fields = {f"x{number}": case[2 + side] for number, case in enumerate(BREAKING)}
        cluster.apply(crd(f"side{side}.{repo.group}", fields=fields))
        cluster.established(f"widgets.side{side}.{repo.group}")

    def keeps(side, spec):
        group = f"side{side}.{repo.group}"
        body = {
            "apiVersion": f"{group}/v1",
            "kind": "Widget",
            "metadata": {"name": "a"},
            "spec": spec,
        }
        url = f"/apis/{group}/v1/namespaces/default/widgets?dryRun=All"
        done = cluster.kubectl("create", "--raw", url, "-f-", stdin=json.dumps(body), code=None)
        return done.returncode == 0 and json.loads(done.stdout)["spec"]

    eventually(lambda: keeps(0, {}) == keeps(1, {}) == {} and keeps(0, {}) is not False)
    for number, (rule, *_, value) in enumerate(BREAKING):
        spec = {f"x{number}": value}
        before, after = keeps(0, spec), keeps(1, spec)
        assert before and (before == spec or rule == "newly-required"), rule
        assert after is False or (after != spec and rule.endswith("-removed")), rule


def test_changes_outside_the_schema():
    old = crd("example.com", versions=("v0", "v1alpha1", "v1beta1", "v1"))
    old["spec"]["names"]["shortNames"] = ["w"]
    old["spec"]["versions"][3] |= {
        "subresources": {"status": {}},
        "selectableFields": [{"jsonPath": ".spec.size"}],
    }
    new = crd("example.com", versions=("v1alpha1", "v1beta1", "v1", "v2"))
    new["spec"]["scope"] = "Cluster"
    new["spec"]["versions"][0]["served"] = False
    new["spec"]["versions"][3]["schema"] = crd("a", fields=NEW_FIELDS)["spec"]["versions"][0][
        "schema"
    ]
    assert {(f.change.severity, f.change.rule, f.path) for f in findings(old, new)} == {
        ("breaking", "scope-changed", "spec.scope"),
        ("breaking", "names-changed", "spec.names.shortNames"),
        ("breaking", "version-removed", "spec.versions[v0]"),
        ("breaking", "version-unserved", "spec.versions[v1alpha1].served"),
        ("breaking", "subresource-removed", "spec.versions[v1].subresources.status"),
        ("breaking", "selectable-field-removed", "spec.versions[v1].selectableFields"),
        ("warning", "storage-moved", "spec.versions[*].storage"),
        ("warning", "versions-differ", "spec.versions[v1beta1]"),
        ("warning", "versions-differ", "spec.versions[v1]"),
        ("info", "version-added", "spec.versions[v2]"),
    }
    (converted,) = findings(crd("example.com"), crd("example.com", converts=True))
    assert converted.change.rule == "conversion-changed"


def leaf(kind, **optional):
    return st.fixed_dictionaries({"type": st.just(kind)}, optional=optional)


small = st.integers(0, 9)
schemas = st.recursive(
    leaf(
        "string",
        maxLength=small,
        minLength=small,
        pattern=st.just("^a"),
        enum=st.just(["a", "b"]),
        format=st.just("date"),
    )
    | leaf("integer", minimum=small, maximum=small, multipleOf=st.just(4), nullable=st.booleans()),
    lambda inner: (
        st.builds(array, inner)
        | st.builds(mapping, inner)
        | st.dictionaries(st.sampled_from("abc"), inner, min_size=1).map(
            lambda fields: obj(sorted(fields)[:1], [f"has(self.{max(fields)})"], **fields)
        )
    ),
)


def loosened(schema, draw):
    result = {}
    for key, value in schema.items():
        if key == "properties":
            value = {name: loosened(member, draw) for name, member in value.items()}
            value |= {"added": STRING} if draw(st.booleans()) else {}
        elif key in ("items", "additionalProperties"):
            value = loosened(value, draw)
        elif key in ("type", "nullable"):
            value = draw(
                st.sampled_from([value, {"integer": "number", False: True}.get(value, value)])
            )
        elif draw(st.booleans()):
            continue
        elif key[:3] in ("min", "max"):
            value += draw(small) if key[:3] == "max" else -min(value, draw(small))
        elif key == "enum":
            value = [*value, "z"]
        result[key] = value
    return result


@given(schemas, st.data())
def test_a_schema_breaks_neither_itself_nor_a_loosened_copy(schema, data):
    assert verdicts(schema, copy.deepcopy(schema)) == []
    assert verdicts(schema, loosened(schema, data.draw)) == []


CEL_TOKENS = "self . a n has ( ) ! || && ? : [ ] , 1 'x' \" == - all size filter"


@given(st.lists(st.sampled_from(CEL_TOKENS.split())))
def test_any_cel_text_is_judged_without_a_crash(tokens):
    rule = " ".join(tokens)
    assert parser.conditions(rule) is not None
    if not engine.syntax_error(rule):
        assert {verdict[1] for verdict in verdicts(*ruled(rule))} <= {"cel-added"}
