# For a repository that wants the hooks without the template. With no .copier-answers.yml, give
# `args: [--chart-dir=charts/NAME]`; `files` can be overridden in the same way.
- id: crdscaffold-sync
  name: Sync CRDs, RBAC and webhooks into the chart
  entry: crdscaffold sync
  language: python
  files: (^|/)(config|crds)/
  pass_filenames: false

- id: crdscaffold-schema
  name: Generate values.schema.json
  entry: crdscaffold schema
  language: python
  files: (^|/)(values\.yaml|values\.schema\.json|Chart\.yaml|templates/.*)$
  pass_filenames: false

- id: crdscaffold-docs
  name: Generate the chart's README with helm-docs
  entry: crdscaffold docs
  language: python
  files: (^|/)(values\.yaml|Chart\.yaml|README\.md(\.gotmpl)?|files/crds\.yaml|config/crd/.*)$
  pass_filenames: false
