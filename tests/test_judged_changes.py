"""The gate against the API server, on changes that neither has seen."""

import re

import changes
import regex
from hypothesis import given
from hypothesis import strategies as st
from kit import crd
from test_compat import findings

from crdscaffold.compat import evidence, patterns, report


def score(api, group, seed, number):
    """The changes, and which of them break, are blocked, and have an example."""
    judge = changes.Judge(api, group, changes.generate(seed, number))
    breaks = set().union(
        *(judge.confirmed(dict.fromkeys(judge.changes, probe)) for probe in changes.probes())
    )
    blocked, examples = set(), [{}, {}]
    for key, change in judge.changes.items():
        found = report.breaking(findings(*(crd("a.b", fields={"x": side}) for side in change)))
        blocked |= {key} if found else set()
        for values, example in zip(examples, filter(None, map(evidence.find, found)), strict=False):
            values[key] = example.body["spec"]["x"]
    for values in examples:
        wrong = values.keys() - judge.confirmed(values)
        assert not [(judge.changes[key], values[key]) for key in wrong]
    return judge.changes, breaks | examples[0].keys(), blocked, set(examples[0])


def test_no_confirmed_break_passes_and_every_example_is_confirmed(cluster, repo):
    made, breaks, blocked, shown = score(cluster.api, repo.group, seed=1, number=300)
    assert [made[key] for key in breaks - blocked] == []
    assert min(len(breaks), len(made) - len(breaks)) > 80
    assert len(blocked - breaks) < 0.08 * (len(made) - len(breaks))
    assert len(shown) > 0.9 * len(breaks)


expressions = st.recursive(
    st.sampled_from(["a", "b", "[ab]", ".", r"\d", "[^a]", "^", "$", ""]),
    lambda inner: (
        st.builds("({}){}".format, inner, st.sampled_from(["*", "+", "?", "{2}", "{1,2}"]))
        | st.builds("{}{}".format, inner, inner)
        | st.builds("({}|{})".format, inner, inner)
    ),
    max_leaves=6,
)


@given(expressions, expressions, st.text("ab1", max_size=4))
def test_patterns_are_matched_and_compared_as_a_regex_library_would(old, new, text):
    def found(pattern, subject):
        return bool(regex.search(re.sub(r"\$", r"\\Z", pattern), subject, regex.ASCII))

    assert patterns.matches(old, text) == found(old, text)
    example, is_complete = patterns.search({"pattern": old}, new)
    assert is_complete
    if example is None:
        assert found(new, text) or not found(old, text)
    else:
        assert found(old, example) and not found(new, example)
