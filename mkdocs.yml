site_name: tidescale
site_description: Scale Kubernetes workloads on a schedule, from Pulumi.
site_dir: build/manual
# So that the built pages also open from a folder, without a server.
use_directory_urls: false
strict: true

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

hooks: [tools/manual.py]
watch: [CHANGELOG.md, CONTRIBUTING.md]

theme:
  name: material
  font: false
  features: [navigation.footer, navigation.sections, navigation.tabs, toc.integrate]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: teal}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: teal}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [components]
          options:
            docstring_style: sphinx
            docstring_section_style: list
            filters: ["!^_", "!^model_"]
            inherited_members: true
            line_length: 80
            merge_init_into_class: true
            separate_signature: true
            show_attribute_values: false
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 2
      # GitHub's anchors, so that a link works in the repository and in the built site.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

nav:
  - Start:
      - index.md
      - tutorial.md
      - CHANGELOG.md
  - How-to guides:
      - how-to/staging-at-night.md
      - how-to/helm-and-gitops.md
      - how-to/previews-and-ci.md
      - how-to/production-rush.md
      - how-to/keep-it-running.md
      - how-to/nothing-woke-up.md
      - how-to/move-from-another-scaler.md
      - how-to/uninstall.md
  - Reference:
      - Declaring:
          - reference/scalers-file.md
          - reference/schedules.md
          - reference/scaling.md
          - reference/kinds.md
          - reference/team-hours.md
          - reference/declared-workloads.md
          - reference/load-balancer.md
          - reference/deployers.md
          - reference/deploy-guard.md
          - reference/api.md
      - Checking:
          - reference/timeline.md
          - reference/policies.md
          - reference/capacity.md
          - reference/sandbox.md
      - Running:
          - reference/commands-and-clusters.md
          - reference/jobs.md
          - reference/watch.md
          - reference/publishing.md
          - reference/status.md
          - reference/why.md
          - reference/notifications.md
          - reference/report.md
          - reference/overrides.md
          - reference/keep-awake.md
          - reference/cli.md
      - Moving and upgrading:
          - reference/import.md
          - reference/stored-formats.md
          - reference/versions.md
  - Explanation:
      - explanation/how-it-works.md
      - explanation/glossary.md
      - comparison.md
      - explanation/speed.md
      - explanation/faults.md
      - explanation/capacity-model.md
      - explanation/traffic.md
  - Contributing:
      - CONTRIBUTING.md
      - explanation/architecture.md
