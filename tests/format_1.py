"""Projects made by the first release."""

import sys

from kit import run

FORMAT_1 = "cd33877"


def made_then(releases, repo, *answers, imported=False):
    first, both = releases
    flags = [f"--data={answer}" for answer in answers]
    run("copier", "copy", "--defaults", f"--vcs-ref={FORMAT_1}", *flags, both.path, repo.path)
    old_helper = (sys.executable, "-m", "crdscaffold")
    env = {"PYTHONPATH": first.path / "src"}
    for command in [["import", "config/default"]] * imported + [["chart"]]:
        run(*old_helper, *command, cwd=repo.path, env=env)


def updated(repo):
    update = run("copier", "update", "--defaults", cwd=repo.commit().path)
    report = repo.make("chart", "CRDSCAFFOLD_GENERATE=")
    run("grep", "-rE", "^(<<<<<<<|>>>>>>>)", repo.path, "--exclude-dir=.git", code=1)
    return update.all + report.all
