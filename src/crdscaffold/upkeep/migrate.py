"""Completes `copier update` for a chart of format 1, whose logic was all in the owner's files."""

import hashlib
import re

from crdscaffold.console import show
from crdscaffold.manifests.reader import dig
from crdscaffold.plan import Files
from crdscaffold.project import Project
from crdscaffold.tree import Tree
from crdscaffold.upkeep import aside, record
from crdscaffold.upkeep.outcome import Remark, Step

SHIMS = "templates/_former-helpers.tpl"

# The files whose work the library does now, and the fingerprints that they have with no edits.
_RETIRED = {
    "templates/_crds.tpl": ["118023215795", "3663a9e7ed36", "7862077a1e03", "ac459f2c33f7"],
    "templates/_lifecycle.tpl": ["7b10960ae2c2", "869831de9008"],
    "charts/crds/templates/_lifecycle.tpl": ["7b10960ae2c2", "869831de9008"],
    "templates/crd-upgrade-job.yaml": ["88c80eaa558b"],
    "templates/crd-upgrade-job-configmaps.yaml": ["1eb7a05c582e"],
    "templates/crd-upgrade-job-rbac.yaml": ["1bf2f3243515"],
    "templates/rbac-leader-election.yaml": ["76af35ea97aa"],
    "templates/rbac-manager.yaml": ["e17d905d3f2e"],
    "templates/rbac-metrics.yaml": ["7b9169f179d8"],
}

# The helpers that are gone, in terms of today's. CHART stands for the chart's name.
_NAME = (
    '{{- include "CHART.nameOf" (dict "root" (first .) "suffix" (trimPrefix "=" (last .))'
    ' "unprefixed" (hasPrefix "=" (last .))%s) }}'
)
_CERTIFICATE = '{{- (include "CHART.certificate" . | fromYaml).%s }}'
_FORMER_HELPERS = {
    "objectName": _NAME % "",
    "clusterName": _NAME % ' "clusterWide" true',
    "shorten": '{{- include "CHART.library.name" (dict "prefix" .) }}',
    "labelsWith": '{{- $labels := include "CHART.labels" (first .) | fromYaml }}\n'
    "{{- range reverse (rest .) }}\n"
    "{{- $labels = mergeOverwrite $labels (default dict .) }}\n"
    "{{- end }}\n"
    "{{- toYaml $labels }}",
    "labelValue": '{{- regexReplaceAll "[^-_.A-Za-z0-9]" . "_" | trunc 63 | trimAll "-_." }}',
    "text": '{{- if kindIs "string" . }}{{ . }}{{ else }}{{ toJson . }}{{ end }}',
    "data": "{{- toYaml . }}",
    "templated": "{{- tpl (toYaml (last .)) (first .) }}",
    "image": "{{- (first .).repository }}{{ with default (last .) (first .).tag }}:{{ . }}{{ end }}"
    "{{ with (first .).digest }}@{{ . }}{{ end }}",
    "workloadImage": '{{- include "CHART.library.image" (dict "root" (first .) "image" (last .)'
    ' "like" (first .).Values.image) }}',
    "certManager": _CERTIFICATE % 'hasCertManager | ternary "true" ""',
    "webhook.serviceName": '{{- include "CHART.webhookServiceName" . }}',
    "webhook.certificateName": '{{- include "CHART.certificateName" . }}',
    "webhook.provider": _CERTIFICATE % "provider",
    "webhook.secretName": _CERTIFICATE % "secret",
    "webhook.caBundle": _CERTIFICATE % "caBundle",
    "webhook.injectFrom": _CERTIFICATE % "injectFrom",
    "releaseLabel": 'crdscaffold/release: {{ include "CHART.fullname" . | quote }}',
}


def with_former_settings(project: Project, tree: Tree) -> Project:
    """With answers for what format 1 kept elsewhere."""
    values = tree.mapping(project.chart / "values.yaml", last_key_wins=True)
    overrides = {name: values.get(f"{name}Override") for name in ("name", "fullname")}
    # Selectors followed these two values then, and installed releases have what came of that.
    learned = {"formerOverrides": {name: value for name, value in overrides.items() if value}}
    origin = tree.mapping(project.chart / "files" / "origin.yaml").get("manager")
    selector = {
        "matchLabels": dig(origin, "selector"),
        "matchExpressions": dig(origin, "matchExpressions"),
    }
    if any(selector.values()):
        learned["selector"] = {field: value for field, value in selector.items() if value}
    chosen = set(project.answers.get("chosen", []))
    imported = record.parse(tree.text(record.path_of(project))).values
    if imported.get(("image", "repository")) == project.answers.get("image_repository"):
        chosen.add("image_repository")
    return project.with_answers(from_source=learned, chosen=sorted(chosen))


def finish(project: Project, before: Tree, step: Step) -> Step:
    """Retires the old files. `before` is the tree as Copier left it."""
    files: Files = {}
    remarks = list(step.remarks)
    replaced = record.parse(before.text(record.path_of(project))).templates
    for name, fingerprints in _RETIRED.items():
        path = project.chart / name
        if path not in before and name.startswith("templates/rbac-") and name not in replaced:
            note = f"you had deleted {show(path)}; templates/rbac.yaml asks for its roles now"
            remarks.append(Remark("note", note))
        elif path not in before or fingerprint(before.text(path).content, project) in fingerprints:
            files[path] = None
        else:
            moved, said = aside.moved(project, before, path, None)
            files |= moved
            remarks += said
    if before.is_generated(project.chart / "files" / "origin.yaml"):
        files[project.chart / "files" / "origin.yaml"] = None
    tree = step.tree.with_files(files)
    shims = _shims(project, tree)
    if shims:
        note = f"your files call helpers that are gone, so {show(project.chart / SHIMS)} has them"
        remarks.append(Remark("note", note))
    return Step(tree.with_files(shims), remarks)


def fingerprint(text: str, project: Project) -> str:
    """Of a file's text without the chart's name and registry."""
    name = re.escape(project.name)
    pattern = rf"""(?<=["']){name}(?=\.(?!kubernetes\.io|sh/)\w|-crd-guard|')|oci://\S+"""
    return hashlib.sha256(re.sub(pattern, "", text).encode()).hexdigest()[:12]


def _shims(project: Project, tree: Tree) -> Files:
    files = [
        tree.get(project.chart / "values.yaml") or b"",
        *tree.under(project.chart / "templates").values(),
    ]
    text = b"".join(files).decode(errors="replace")
    definitions = [
        f'{{{{- define "CHART.{name}" -}}}}\n{body}\n{{{{- end }}}}\n'.replace(
            "CHART", project.name
        )
        for name, body in _FORMER_HELPERS.items()
        if re.search(rf'["`]{re.escape(project.name)}\.{name}\\?["`]', text)
        and f'define "{project.name}.{name}"' not in text
    ]
    heading = (
        "{{/* Helpers that the chart once had, and that your files call. This file is yours. */}}\n"
    )
    return (
        {project.chart / SHIMS: "\n".join([heading, *definitions]).encode()} if definitions else {}
    )
