"""The merge of values.yaml by key."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crdscaffold.manifests import reader, writer
from crdscaffold.manifests.reader import Text
from crdscaffold.values import threeway, weave


def merged(base, ours, theirs):
    return weave.merge(*(Text("values.yaml", text) for text in (base, ours, theirs)))


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "expected"),
    [
        (
            "# -- A.\na: 1 # x\n",
            "# -- A.\na: 2 # x\n",
            "# -- B.\na: 1  # y\n",
            "# -- B.\na: 2  # y\n",
        ),
        (
            "# -- A.\na: 1\n",
            "# Mine.\n# -- A.\na: 1 # m\n",
            "# -- B.\na: 3\n",
            "# Mine.\n# -- B.\na: 3  # m\n",
        ),
        ("# -- A.\na: 1\n", "# -- Mine.\na: 1\n", "# -- B.\na: 1\n", "# -- Mine.\na: 1\n"),
        (
            "a:\n  b: 1\n",
            "a:\n  b: 2\nz: 1\n",
            "a:\n  # -- C.\n  c: 1\n  b: 1\n",
            "a:\n  # -- C.\n  c: 1\n  b: 2\nz: 1\n",
        ),
        ("a: 1\n# -- B.\nb: 1\nc: 1\n", "a: 2\n# -- B.\nb: 1\n", "a: 1\nc: 1\n", "a: 2\n"),
        (
            "a:\n  - x\n",
            "a:\n  - x\n  - m # Mine.\n",
            "a:\n  - w\n  - x\n",
            "a:\n  - w\n  - x\n  - m # Mine.\n",
        ),
        ("a:\n  b: 1\n", "a:\n    b: 2\n", "a:\n  b: 1\n  c: 1\n", "a:\n    b: 2\n    c: 1\n"),
        ("a: 1\nb: 1\n", "a: 1\n# Why.\nb: 1 # So.\n", "a: 1\n", "a: 1\n\n# Why.\n# So.\n"),
    ],
    ids=range(8),
)
def test_both_sides_changes_and_comments_arrive(base, ours, theirs, expected):
    assert merged(base, ours, theirs) == (expected, [])


def test_ours_stays_where_both_changed_one_value():
    assert merged("a: {b: 1}\n", "a: {b: 2}\n", "a: {b: 3}\n") == (
        "a: {b: 2}\n",
        [(("a", "b"), 2, 3)],
    )


keys = st.sampled_from("abc")
values = st.recursive(
    st.integers(2, 4) | st.sampled_from(["x", "x # y", "two\nlines", None]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner),
    max_leaves=6,
)
files = st.dictionaries(keys, values, min_size=1)


@given(files, files, files)
def test_the_text_holds_the_merged_data(base, ours, theirs):
    woven = merged(*(f"# top\n{writer.to_yaml(side)}" for side in (base, ours, theirs)))
    assert reader.mapping(Text("", woven.text)) == threeway.merge(base, ours, theirs).data
