"""The `compat` command: its sides and formats, the release that it compares with, and accepting."""

import json

import pytest
from kit import Repo, crd, run
from release import NEW_FIELDS
from test_compat import INTEGER, STRING, array, obj


@pytest.fixture
def broken(repo):
    """v1.0.0 had `colour` in two versions and two embedded types; the working tree has not."""
    part = obj(colour=STRING, size=INTEGER)
    repo.set_crd(fields={"a": part, "b": array(part)}, versions=("v1beta1", "v1"))
    repo.scaffold().cs("chart")
    repo.commit("v1.0.0")
    part = obj(size=INTEGER)
    repo.set_crd(fields={"a": part, "b": array(part)}, versions=("v1beta1", "v1"))
    return repo


def test_formats(broken):
    text = broken.cs("compat", code=1).stdout
    assert text.count("field-removed") == 1
    assert "(4 places)" in text
    assert "Suggested version bump: major" in text
    records = json.loads(broken.cs("compat", "--format=json", code=1).stdout)
    assert {record["path"] for record in records} == {".spec.a.colour", ".spec.b[*].colour"}
    assert list(records[0]) == ["crd", "version", "path", "rule", "severity", "message"]
    assert "| breaking |" in broken.cs("compat", "--format=markdown", code=1).stdout
    assert broken.cs("compat", "--format=github", code=1).stdout.startswith("::error title=")
    assert "field-added" not in broken.cs("compat", "config/crd/bases", "v1.0.0").stdout
    assert "field-added" in broken.cs("compat", "config/crd/bases", "v1.0.0", "--all").stdout


def test_each_kind_of_side(broken, tmp_path):
    run("helm", "package", broken.chart, "-d", tmp_path)
    file = broken.chart / "crds" / f"{broken.crd_name}.yaml"
    for side in (broken.chart, next(tmp_path.glob("*.tgz")), file, "HEAD", "git:v1.0.0"):
        assert "field-removed" in broken.cs("compat", side, code=1).stdout
    other = broken.write("other.yaml", crd(broken.group, "Gadget"))
    assert "crd-removed" in broken.cs("compat", file, other, code=1).stdout
    assert "no such file, folder or git ref" in broken.cs("compat", "nowhere", code=2).stderr


def test_an_acceptance_covers_that_change_only(broken):
    broken.cs("chart")
    assert "--accept" in broken.cs("check", code=1).stdout
    broken.cs("compat", "--accept", 'Never used: "{{ x }}"\n# really')
    broken.cs("check")
    assert "1 accepted" in broken.cs("compat").stdout
    for maximum in (9, 5):
        part = obj(size=INTEGER | {"maximum": maximum})
        broken.set_crd(fields={"a": part, "b": array(part)}, versions=("v1beta1", "v1"))
        report = broken.cs("compat", code=1).stdout
        assert "bound-tightened" in report
        assert "field-removed" not in report
        broken.cs("compat", "--accept", "Larger ones never worked")


def test_the_baseline_is_the_release_before_the_one_being_built(broken, tmp_path):
    broken.cs("chart")
    broken.commit("v1.1.0-rc.1").commit("v1.1.0")
    assert "comparing with v1.0.0" in broken.cs("compat", code=1).stderr
    assert "comparing with v1.1.0" in broken.commit().cs("compat").stderr

    for depth, code in ((1, 2), (3, 0)):
        clone = tmp_path / f"depth{depth}"
        run("git", "clone", "-q", f"--depth={depth}", f"file://{broken.path}", clone)
        assert (
            "shallow clone" in run("crdscaffold", "compat", cwd=clone, code=code).stderr
        ) == bool(code)


def test_a_release_from_before_the_chart_is_read_from_its_source(tmp_path):
    repo = Repo(tmp_path)
    repo.set_crd(fields=NEW_FIELDS)
    assert "no earlier release" in repo.commit().cs("compat").stderr
    repo.write(".gitattributes", "config export-ignore\n")
    repo.commit("0.9.0").set_crd()
    assert ".spec.colour" in repo.scaffold().cs("compat", code=1).stdout


def test_main_is_compared_with_the_highest_release_and_a_branch_with_its_own(repo):
    def baseline(*flags, **options):
        return repo.cs("compat", *flags, **options).stderr.split()[-1]

    repo.sources().commit("v0.1.0")
    for line in ("0.15", "0.16"):
        repo.commit().git("checkout", "-q", "-b", f"old-{line}")
        repo.commit(f"v{line}.1").commit().git("checkout", "-q", "main")
    repo.git("tag", "operator/v3.0.0")
    repo.commit()
    assert baseline() == "v0.16.1"
    assert baseline("--tag-pattern=operator/v*") == "operator/v3.0.0"
    repo.git("checkout", "-q", "--detach", "old-0.15")
    assert baseline() == "v0.15.1"
    repo.git("checkout", "-q", "-b", "release-0.15", "main")
    assert baseline() == "v0.15.1"


def test_check_prints_and_counts_warnings_and_a_tighter_status_is_one(synced):
    definition = crd(synced.group)
    fields = definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]
    for status in (obj(a=STRING), obj(["a"], a=STRING)):
        fields["status"] = status
        synced.write("config/crd/bases/widgets.yaml", definition)
        synced.cs("chart")
        synced.commit("v1.0.0" if "required" not in status else None)
    said = synced.cs("check").stdout
    assert "warning: " in said
    assert "compatible with v1.0.0, with 1 warning" in said


def test_a_type_of_kubernetes_is_reported_once_and_accepted_for_good(repo):
    def release(*gone, **own):
        names = {"claims", "limits", "requests", "x", "y", "z"} - set(gone)
        resources = obj(**dict.fromkeys(names, STRING))
        repo.set_crd(fields={"a": obj(resources=resources), "b": obj(resources=resources), **own})

    release(size=INTEGER)
    repo.commit("v1.0.0")
    release("x", "y")
    said = repo.cs("compat", code=1).stdout
    assert said.count("Kubernetes' ResourceRequirements") == 1
    assert "2 breaking changes" in said
    standing = ("--accept=It is Kubernetes'.", "--standing", "--path=spec.*.resources")
    assert ".spec.size" in repo.cs("compat", *standing, code=1).stdout
    assert (
        "nothing was recorded" in repo.cs("compat", "--accept=a", "--rule=cel-added", code=1).stderr
    )
    repo.cs("compat", "--accept=Unused.", "--path=.spec.size")
    release("x", "y", "z")
    repo.cs("compat")


def test_a_storage_version_that_lacks_a_field_is_data_loss(repo):
    old, new = crd(repo.group, fields=NEW_FIELDS), crd(repo.group, versions=("v1", "v2"))
    new["spec"]["versions"][0]["schema"] = old["spec"]["versions"][0]["schema"]
    new["spec"]["versions"][0]["subresources"] = {"status": {}}
    files = repo.write("old.yaml", old), repo.write("new.yaml", new)
    said = repo.cs("compat", *files, code=1).stdout
    assert ".spec.colour [storage-prunes]" in said
    assert "Example: spec.colour: a" in said


def test_the_libraries_load_only_for_a_changed_pattern_or_rule(repo):
    def loaded(**changed):
        fields = {"a": STRING | {"pattern": "a"}, "b": obj(rules=["has(self.c)"], c=STRING)}
        sides = ({"d": STRING}, changed)
        files = [repo.write(f"{n}.yaml", crd(repo.group, fields=fields | sides[n])) for n in (0, 1)]
        imports = repo.cs("compat", *files, code=1, env={"PYTHONPROFILEIMPORTTIME": 1}).stderr
        return {"cel", "regex"} & {line.split()[-1] for line in imports.splitlines()}

    assert loaded() == set()
    assert loaded(d=STRING | {"pattern": "b"}) == {"regex"}
