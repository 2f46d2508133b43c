import os
import shutil

import jinja2
import pytest
import servers
from format_1 import FORMAT_1
from hypothesis import settings
from kit import HELMS, ROOT, Repo, run

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.register_profile("fuzz", deadline=None, database=None, max_examples=20_000)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if any(name.endswith(("cluster", "registry")) for name in item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    """No test may reach the developer's cluster, credentials or git settings."""
    home = tmp_path_factory.mktemp("home")
    (home / "gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(
                ("GIT_", "GITHUB_", "HELM_", "COSIGN_", "CRDSCAFFOLD", "MAKE", "MFLAGS")
            ):
                patch.delenv(name)
        patch.setenv("GIT_CONFIG_GLOBAL", str(home / "gitconfig"))
        for name in ("KUBECONFIG", "DOCKER_CONFIG", "HELM_CONFIG_HOME", "HELM_CACHE_HOME"):
            patch.setenv(name, str(home / name.lower()))
        for name in ("PRE_COMMIT_HOME", "COPIER_CACHE_DIR", "COPIER_SETTINGS_PATH"):
            patch.setenv(name, str(home / name.lower()))
        (home / "copier_settings_path").write_text("{}")
        yield


@pytest.fixture(scope="session", autouse=True)
def _templates_compiled_once():
    """Copier compiles every template for each copy, which is two thirds of a copy's time."""
    compile_anew, compiled = jinja2.Environment.compile, {}

    def compile_once(environment, source, *args, **options):
        key = (type(environment), environment.variable_start_string, source)
        if key not in compiled:
            compiled[key] = compile_anew(environment, source, *args, **options)
        return compiled[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jinja2.Environment, "compile", compile_once)
        yield


@pytest.fixture(params=HELMS)
def helm(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["directory", "subchart"])
def subchart(request):
    return request.param


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path)


@pytest.fixture
def synced(repo):
    """A repository with a synced chart in the directory layout."""
    repo.sources().scaffold().cs("sync")
    return repo


@pytest.fixture
def template(tmp_path):
    """The working tree as a git repository of its own, with no tags."""
    source = Repo(tmp_path, "template-source")
    for name in ("template", "src", "examples", "tools"):
        shutil.copytree(
            ROOT / name, source.path / name, ignore=shutil.ignore_patterns("__pycache__")
        )
    for path in ROOT.iterdir():
        if path.is_file() and path.name != ".git":
            shutil.copy(path, source.path)
    return source.commit()


@pytest.fixture(scope="session")
def releases(_isolated, tmp_path_factory):
    """The first release's checkout, and a template repository with that and then today's files."""
    folder = tmp_path_factory.mktemp("releases")
    first, both = Repo(folder, "first"), Repo(folder, "both")
    for repo in (first, both):
        run("git", "clone", "-q", "--no-checkout", ROOT, repo.path)
        repo.git("checkout", "-q", "-B", "main", FORMAT_1)
    shutil.rmtree(both.path / "template")
    shutil.copytree(ROOT / "template", both.path / "template")
    shutil.copy(ROOT / "copier.yml", both.path)
    return first, both.commit()


@pytest.fixture
def example(tmp_path):
    shutil.copytree(ROOT / "examples" / "guestbook", tmp_path / "guestbook")
    return Repo(tmp_path, "guestbook")


@pytest.fixture(scope="session")
def _guestbook_made(_isolated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("guestbook")
    shutil.copytree(ROOT / "examples" / "guestbook", folder / "guestbook")
    Repo(folder, "guestbook").cs("new", ".")
    return folder / "guestbook"


@pytest.fixture
def guestbook(_guestbook_made, tmp_path):
    """The example, with a chart that follows its config/default."""
    shutil.copytree(_guestbook_made, tmp_path / "guestbook")
    return Repo(tmp_path, "guestbook")


@pytest.fixture(scope="session")
def cluster(_isolated, tmp_path_factory):
    assert run("helm3", "version", "--short").stdout.startswith("v3.")
    assert run("helm", "version", "--short").stdout.startswith("v4.")
    with servers.api_server(tmp_path_factory.mktemp("cluster")) as started:
        yield started


@pytest.fixture(scope="session")
def holding_cluster(_isolated, tmp_path_factory):
    with servers.api_server(tmp_path_factory.mktemp("cluster"), holds=True) as started:
        yield started


@pytest.fixture(params=["cluster", "holding_cluster"], ids=["denies", "holds"])
def either_cluster(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(
    params=[("cluster", "helm"), ("holding_cluster", "helm3")], ids=["denies-helm", "holds-helm3"]
)
def helm_and_cluster(request):
    """Each Helm and each kind of cluster once, for a test that does not need all four pairs."""
    cluster, helm = request.param
    return helm, request.getfixturevalue(cluster)


@pytest.fixture
def own_cluster(tmp_path_factory):
    """For a test that needs something to be absent from the whole cluster."""
    with servers.api_server(tmp_path_factory.mktemp("cluster")) as started:
        yield started


@pytest.fixture
def registry(tmp_path):
    with servers.registry(tmp_path) as address:
        yield address
