"""A fresh install, with the default values and with each of ci/*-values.yaml."""

from pathlib import Path

from crdscaffold.console import count
from crdscaffold.rehearsal import samples, security, webhooks
from crdscaffold.rehearsal.stage import Release, Stage
from crdscaffold.rehearsal.subject import Subject


def rehearse(
    stage: Stage, subject: Subject, release: Release, values: Path | None, level: str
) -> str:
    """What was found to work. `level` is Pod Security's."""
    stage.deploy("install", release, subject.chart, *([f"--values={values}"] if values else []))
    pods = security.pods_of(stage.objects(release))
    security.require_admitted(stage.api, pods, level)
    hooks = webhooks.require_answers(stage)
    accepted = samples.create(stage.api, subject.samples, dry_run=True)
    return ", ".join(
        [count(len(pods), f"{level} pod"), count(hooks, "webhook"), count(len(accepted), "sample")]
    )
