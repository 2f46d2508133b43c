# There are no tasks, migrations or Jinja extensions here, because each of them needs --trust.
_min_copier_version: "9.19.1"
_subdirectory: template

# These delimiters leave Go templates, GitHub's ${{ }} and bash alone.
_envops:
  variable_start_string: "{="
  variable_end_string: "=}"
  comment_start_string: "{##"
  comment_end_string: "##}"
  trim_blocks: true
  lstrip_blocks: true
  keep_trailing_newline: true
  undefined: jinja2.StrictUndefined

# Copier warns of a missing file, so each is read only once fileglob has found it.
_external_data:
  project: PROJECT
  previous: "{= _copier_conf.answers_file =}"
  default_kustomization: "config/default/{= (dst ~ '/config/default/[Kk]ustomization*') | fileglob | sort | first | basename =}"
  crd_kustomization: "config/crd/{= (dst ~ '/config/crd/[Kk]ustomization*') | fileglob | sort | first | basename =}"

# Files that are written once and are the user's from then on. An update must also exclude them,
# or it would bring back a deleted one, and delete one that the user had before.
_skip_if_exists:
  - /Makefile
  - /GNUmakefile
  - /.pre-commit-config.yaml

# An update renders these for the version that it comes from too, so they may use only variables
# that every version has, or a default.
_exclude:
  - |
    /.crdscaffold/setup
    /.crdscaffold/source
    {% if _copier_operation == 'update' %}
    /Makefile
    /GNUmakefile
    /.pre-commit-config.yaml
    {% endif %}
    {% if makefile or second_chart %}
    /Makefile
    {% endif %}
    {% if not makefile or second_chart %}
    /GNUmakefile
    {% endif %}
    {% if not publish | default(true) %}
    /.github/workflows/crdscaffold-{= chart_name =}-publish.yml
    {% endif %}
    {% if adopt %}
    /{= chart_dir =}
    {% endif %}
    {% if not crds_subchart %}
    /{= chart_dir =}/charts
    {% endif %}
    {% if not webhooks %}
    /{= chart_dir =}/templates/*webhook*
    {% endif %}
    {% for file in (from_source | default({})).get('replaced', []) %}
    /{= chart_dir =}/templates/{= file =}
    {% endfor %}
    {## An update merges by comparing two copies in empty folders. What they lack is overwritten. ##}
    {% if _copier_operation == 'update' and not previous %}
    /{= chart_dir =}/templates/library
    /{= chart_dir =}/charts/crds/templates/_library.tpl
    {% endif %}
    {## Copier would delete these files of format 1 with any edits. `make chart` looks first. ##}
    /{= chart_dir =}/templates/_crds.tpl
    /{= chart_dir =}/templates/_lifecycle.tpl
    /{= chart_dir =}/charts/crds/templates/_lifecycle.tpl
    /{= chart_dir =}/templates/crd-upgrade-job*
    /{= chart_dir =}/templates/rbac-*

_message_after_copy: |
  {% if adopt %}
  The chart in {= chart_dir =} is adopted, and none of its files was touched. Next:

    make sync-crds      take over its CRDs
    make chart-check    what CI will check
  {% else %}
  The chart is in {= chart_dir =}. Next:

    make chart          fill it from {= kustomization or 'your CRDs, RBAC and webhooks' =}
    make chart-check    what CI will check
  {% endif %}
  {= advice =}

_message_after_update: |
  Run `make chart`, which completes the update and mends most conflicts. Then run `make chart-check`.
  {% if not (adopt or kustomization) and usual.kustomization %}

  The chart takes only CRDs, RBAC and webhooks from config/. To have all of it follow
  config/default, with the names that it has now: make chart-import
  {% endif %}

# What is in the repository. None of this is asked or stored, and no file that an update merges
# may depend on it, because an update also renders into empty folders.

dst:
  when: false
  type: str
  default: "{= _copier_conf.dst_path | string | regex_replace('([\\\\[*?])', '[\\\\1]') =}"

kubebuilder:
  when: false
  type: json
  default: "{= ((_external_data.project or {}) if (dst ~ '/PROJECT') | fileglob else {}) | to_json =}"

previous:
  when: false
  type: json
  default: "{= ((_external_data.previous or {}) if (dst ~ '/' ~ _copier_conf.answers_file) | fileglob else {}) | to_json =}"

github_repository:
  when: false
  type: str
  default: "{= kubebuilder.get('repo', '') | string | lower | regex_findall('^github[.]com/([-a-z0-9]+/[-_.a-z0-9]+)') | join =}"

makefile:
  when: false
  type: str
  default: "{= (((dst ~ '/GNUmakefile') | fileglob) + ((dst ~ '/[Mm]akefile') | fileglob | sort(true, true)) + ['']) | first | basename =}"

second_chart:
  when: false
  type: bool
  default: "{= makefile != '' and (dst ~ '/.crdscaffold/*.mk') | fileglob | length > 0 =}"

had_pre_commit:
  when: false
  type: bool
  default: "{= (dst ~ '/.pre-commit-config.yaml') | fileglob | length > 0 =}"

shows_conversion:
  when: false
  type: bool
  default: >-
    {% set kustomization = (_external_data.crd_kustomization or {}) if (dst ~ '/config/crd/[Kk]ustomization*') | fileglob else {} %}
    {= (kubebuilder.get('resources') or []) | map(attribute='webhooks', default={}) | select | map(attribute='conversion', default=false) | select | list | length > 0
    or kustomization | to_json | regex_search('webhook_in_|webhook-in-|conversion') is not none =}

# The folders of the repository's charts, unless crdscaffold has been here before.
other_charts:
  when: false
  type: json
  default: >-
    [{% for depth in range(1, 6) if not (previous or second_chart) %}
    {%- for file in (dst ~ '/*' * depth ~ '/Chart.yaml') | fileglob | sort %}
    {%- set folder = file.split('/')[-depth - 1:-1] | join('/') %}
    {%- if not folder | regex_search('(^|/)(vendor|node_modules|third_party|tests?|testdata|examples?)/|/charts/[^/]+/charts/|^charts/[^/]+/charts/') %}
    {= folder | to_json =},{% endif %}{% endfor %}{% endfor %} null]

# The sources that a kubebuilder project has, where this repository has them.
usual:
  when: false
  type: json
  default: >-
    {% set overlay = (dst ~ '/config/default/[Kk]ustomization*') | fileglob %}
    {% set hooks_in_use = not overlay or _external_data.default_kustomization | to_json | regex_search('"[.][.]/webhook/?"') %}
    {= {
    'kustomization': 'config/default' if overlay else '',
    'crd_source': 'config/crd' if (dst ~ '/config/crd/[Kk]ustomization*') | fileglob else 'config/crd/bases',
    'rbac_source': 'config/rbac/role.yaml' if (dst ~ '/config/rbac/role.yaml') | fileglob else '',
    'webhook_source': 'config/webhook' if hooks_in_use and (dst ~ '/config/webhook/*.y*ml') | fileglob else '',
    'image_repository': 'ghcr.io/' ~ github_repository if github_repository else ''
    } | to_json =}

# The questions.

chart_name:
  type: str
  help: Name of the chart
  default: >-
    {= (kubebuilder.get('projectName') or _folder_name) | string | lower | regex_replace('[^a-z0-9]+', '-')
    | regex_replace('^[^a-z]+', '') | truncate(53, true, '', 0) | trim('-') | regex_replace('^(crds|crds-static)?$', 'operator') =}
  validator: |
    {% if previous and 'chart_dir' not in previous %}
    {= _copier_conf.answers_file =} belongs to another template. Add: -a .copier-answers.chart.yml
    {% elif previous and previous.chart_name != chart_name %}
    {= _copier_conf.answers_file =} belongs to the chart {= previous.chart_name =}, and its name cannot change. For a second chart, add: -a .copier-answers.{= chart_name =}.yml
    {% elif not chart_name | regex_search('^[a-z]([-a-z0-9]{0,51}[a-z0-9])?\\Z') or chart_name in ['crds', 'crds-static'] %}
    Use a-z, 0-9 and -, from a letter on, up to 53. Not crds.
    {% elif not previous and (dst ~ '/.crdscaffold/' ~ chart_name ~ '.mk') | fileglob %}
    This repository has a chart named {= chart_name =} already. Pick another name.
    {% endif %}

chart_dir:
  type: str
  help: Folder of the chart (an existing chart there is kept)
  default: "{= (other_charts | select | first) if other_charts | select | list | length == 1 else 'charts/' ~ chart_name =}"
  validator: |
    {% set others = other_charts | select | list %}
    {% if not chart_dir | regex_search('^\\w([-\\w. ]*\\w)?(/\\w([-\\w. ]*\\w)?)*\\Z') %}
    Use a folder inside the repository, such as charts/{= chart_name =}, with no slash at either end.
    {% elif others[1:] and chart_dir not in others and _copier_conf.defaults and 'chart_dir' not in _copier_conf.data %}
    This repository has charts already: {= others | join(', ') =}. Name one to adopt it, or a new folder for another chart: -d chart_dir=FOLDER
    {% elif previous and previous.chart_dir != chart_dir %}
    Copier would delete your files in {= previous.chart_dir =}. To move the chart, `git mv` it, edit chart_dir in {= _copier_conf.answers_file =}, commit, and update.
    {% endif %}

adopt:
  type: bool
  help: A chart is there already. Keep it, and add only the tooling?
  ask: "{= (dst ~ '/' ~ chart_dir ~ '/Chart.yaml') | fileglob | length > 0 and not previous =}"
  default: "{= (dst ~ '/' ~ chart_dir ~ '/Chart.yaml') | fileglob | length > 0 =}"
  validator: |
    {% if previous and previous.adopt != adopt %}
    Changing adopt would delete or overwrite your files in {= chart_dir =}.
    {% elif not previous and not adopt and (dst ~ '/' ~ chart_dir ~ '/Chart.yaml') | fileglob %}
    {= chart_dir =} holds a chart, which would be overwritten. Adopt it, or pick another chart_dir.
    {% endif %}

description:
  type: str
  help: One line about the operator, for Chart.yaml
  default: "A Helm chart for {= kubebuilder.get('repo') or chart_name =}"
  when: "{= not adopt =}"
  validator: |
    {% if description | regex_search('[\\x00-\\x08\\x0b-\\x1f\\x7f-\\x9f\\u2028\\u2029\\ufffe\\uffff]') %}
    Remove the control characters.
    {% endif %}

image_repository:
  type: str
  help: The operator's container image, without a tag
  default: "{= usual.image_repository or 'registry.example.com/' ~ chart_name =}"
  when: "{= not adopt =}"
  validator: |
    {% if not image_repository | regex_search('^([-.A-Za-z0-9]+(:[0-9]+)?/)?[a-z0-9][-._/a-z0-9]*\\Z') %}
    Use a lower-case name with no tag, such as ghcr.io/owner/{= chart_name =}.
    {% endif %}

oci_registry:
  type: str
  help: Where `make chart-publish` pushes the chart
  default: "oci://{= 'ghcr.io/' ~ github_repository.split('/')[0] if github_repository else 'registry.example.com' =}/charts"
  validator: |
    {% if not oci_registry | regex_search('^(oci://)?[A-Za-z0-9][-.A-Za-z0-9]*(:[0-9]+)?(/[-._A-Za-z0-9]+)*/?\\Z') %}
    Use a registry and a path, such as oci://ghcr.io/owner/charts.
    {% endif %}

kustomization:
  type: str
  help: The kustomization that the whole chart follows (empty for only CRDs, RBAC and webhooks)
  # A chart from before this question follows only if it was imported.
  default: >-
    {% set was_imported = (dst ~ '/.crdscaffold/' ~ chart_name ~ '.import.json') | fileglob %}
    {%- set has_other_crds = not _copier_conf.data.get('crd_source', 'config/crd').startswith('config/') %}
    {=- '' if adopt or has_other_crds or (previous and not was_imported) else usual.kustomization =}
  ask: "{= not adopt =}"
  validator: |
    {% if not kustomization | regex_search('^[ -~\\w]*\\Z') is string %}
    Give a path, on one line.
    {% elif kustomization and adopt %}
    An adopted chart keeps its own templates, so it cannot follow a kustomization.
    {% endif %}

crd_source:
  type: str
  ask: "{= not kustomization =}"
  help: Where your CRDs are (a file, a folder or a kustomization)
  default: "{= usual.crd_source =}"
  validator: "{% if not crd_source | regex_search('^[ -~\\\\w]+\\\\Z') %}Give a path, on one line.{% endif %}"

rbac_source:
  type: str
  help: Where the manager's RBAC rules are (empty to sync none)
  ask: "{= not kustomization =}"
  default: "{= '' if adopt else usual.rbac_source =}"
  validator: "{% if not rbac_source | regex_search('^[ -~\\\\w]*\\\\Z') is string %}Give a path, on one line.{% endif %}"

webhook_source:
  type: str
  help: Where your admission webhooks are (empty if there are none)
  ask: "{= not kustomization =}"
  default: "{= '' if adopt else usual.webhook_source =}"
  validator: "{% if not webhook_source | regex_search('^[ -~\\\\w]*\\\\Z') is string %}Give a path, on one line.{% endif %}"

serves_webhooks:
  type: bool
  help: Is there a conversion webhook? (If unsure, No; sync finds out)
  default: "{= shows_conversion =}"
  when: "{= not adopt and not webhook_source =}"
  ask: "{= not kustomization =}"

crd_names:
  type: yaml
  help: Which of the source's CRDs the chart ships (empty for all)
  ask: false
  default: "[]"

generate:
  type: str
  help: The make target that runs controller-gen, as TARGET or FOLDER:TARGET (empty for `manifests`, if you have it)
  ask: false
  default: ""
  validator: "{% if not generate | regex_search('^([-\\\\w./]+:)?[-\\\\w./]*\\\\Z') is string %}Give a target, such as manifests.{% endif %}"

publish:
  type: bool
  help: Add a workflow that publishes the chart when a version is tagged?
  # A project from before this question has that workflow.
  default: "{= not adopt or previous != {} =}"

tag_pattern:
  type: str
  help: Your release tags, with * for the version (empty for v* and CHART-v*)
  ask: false
  default: ""
  validator: "{% if not tag_pattern | regex_search('^([-\\\\w./@]*[*][-\\\\w./]*)?\\\\Z') is string %}Write one * for the version, as in operator/v*.{% endif %}"

crds_subchart:
  type: bool
  help: |-
    Should `helm upgrade` upgrade the CRDs?
       Yes: a subchart. Best for conversion webhooks and very large CRDs.
       No: crds/, which Helm only installs. Flux and Argo CD can upgrade it.
  ask: "{= not adopt =}"
  default: "{= shows_conversion and not adopt =}"
  validator: |
    {% if crds_subchart and adopt %}
    An adopted chart keeps its CRDs where they are, because moving them can delete them from a cluster.
    {% endif %}

# What `make chart` learned from the sources, for the templates that it fills. It is never asked.
from_source:
  type: json
  ask: false
  default: "{}"

# Derived from the answers.

# The answers that the user chose. `make chart` keeps the others in step with the repository.
chosen:
  when: false
  type: json
  default: >-
    {% set answers = {'kustomization': kustomization, 'crd_source': crd_source, 'rbac_source': rbac_source, 'webhook_source': webhook_source,
    'image_repository': image_repository, 'crds_subchart': crds_subchart} %}
    {% set before = previous or dict(usual, image_repository=usual.image_repository or 'registry.example.com/' ~ chart_name) %}
    {% set names = previous.get('chosen', []) + _copier_conf.data | list %}
    {% set names = names + (['crds_subchart'] if not (previous or _copier_conf.defaults) else []) %}
    {% set names = names + (['rbac_source'] if previous and 'kustomization' not in previous and usual.rbac_source and not rbac_source else []) %}
    [{% for name, value in answers | dictsort if not adopt and (name in names or before.get(name, value) != value) %}
    "{= name =}"{= '' if loop.last else ',' =}{% endfor %}]

webhooks:
  when: false
  type: bool
  default: "{= webhook_source != '' or serves_webhooks =}"

registry:
  when: false
  type: str
  default: "oci://{= oci_registry | lower | regex_replace('^oci://|/$', '') =}"

# Where this template lives, in a form that works from any folder and in CI, and holds no password.
# `crdscaffold new` renders a copy inside its wheel, and passes where that copy came from.
template_url:
  when: false
  type: str
  default: >-
    {% set url = _origin | default(_copier_answers._src_path)
    | regex_replace('^(git[+])?(ssh://)?git@(github[.]com|gitlab[.]com)[:/](.*?)([.]git)?/?$', 'https://\\3/\\4.git') %}
    {=- url | regex_replace('^((git[+])?https?://)[^/]*@', '\\1') if url | regex_search('^[-+.@\\w]+:') else url | expanduser | realpath =}

# What the user has to do by hand, because it is in a file of theirs.
advice:
  when: false
  type: str
  default: |
    {% if template_url | regex_search('^(/|(git[+])?file:)') %}

    The template is pinned to {= template_url =}, which only this machine has, so CI cannot
    install the helper. Before you push, set _src_path in {= _copier_conf.answers_file =} to its https address.
    {% elif not template_url | regex_search('^((git[+])?https?|gh|gl):') %}

    The template is pinned to {= template_url =}, which CI can clone only with a key.
    If it has an https address, set _src_path in {= _copier_conf.answers_file =} to that.
    {% endif %}
    {% if makefile == 'GNUmakefile' and not second_chart %}

    You have a GNUmakefile, so add this line at its end:

      -include .crdscaffold/*.mk
    {% elif makefile and not second_chart %}

    The chart's targets are in the new GNUmakefile, which includes your {= makefile =}.
    If you have a target such as `chart` already, ours is `crdscaffold-chart`.
    {% endif %}
    {% if had_pre_commit %}

    You have a .pre-commit-config.yaml, so paste this under its `repos:`

    {% filter indent(2, true) %}
    {% include 'template/.pre-commit-config.yaml.jinja' %}
    {% endfilter %}
    {% endif %}
