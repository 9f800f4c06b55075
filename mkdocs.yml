site_name: mnemeter
use_directory_urls: false # so that the built site also opens from a folder
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: /*/**/README.md

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer]

hooks: [scripts/manual.py]
watch: [README.md, src]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            filters: ["!^_", "!^to_dict$"]
            inherited_members: true
            line_length: 90
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

nav:
  - Home: index.md
  - Tutorials:
      - tutorial-agent.md
      - tutorial-measure.md
  - How-to guides:
      - In your program:
          - library.md
          - messages.md
          - context.md
          - projects.md
          - extraction.md
          - learning.md
          - embedders.md
      - With your tools:
          - command-line.md
          - coding-agents.md
          - mcp.md
          - proxy.md
          - frameworks.md
          - langchain.md
          - inspector.md
      - Keep the data:
          - import.md
          - export-and-backup.md
          - encryption.md
          - postgresql.md
      - Run a service:
          - server.md
          - keys.md
          - client.md
          - typescript.md
          - grpc.md
          - gateway.md
      - Measure:
          - evaluation.md
          - own-data.md
          - tuning.md
          - adapters.md
          - gates.md
          - drift.md
          - task-outcome.md
          - checks.md
          - context-check.md
  - Concepts:
      - glossary.md
      - profile.md
      - ranking.md
      - memory-types.md
      - revision.md
      - decay.md
      - credentials.md
      - storage.md
      - architecture.md
  - Reference:
      - python-reference.md
      - command-reference.md
      - limits.md
      - metrics.md
      - data-sets.md
      - comparison.md
      - speed.md
      - reliability.md
