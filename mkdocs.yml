site_name: crosstopic
site_description: Multilingual topic models, exact and fast, with an analysis of crosslingual transfer
use_directory_urls: false

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

extra_css: [tables.css]

exclude_docs: "*.py"

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [build/tree]
          options:
            docstring_style: numpy
            docstring_options: {warn_missing_types: false}
            extensions: [docs/declared_options.py]
            show_root_heading: true
            show_source: false
            show_bases: false

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - documents.md
      - lexicons.md
      - models.md
      - encoders.md
      - labels.md
      - fitting.md
      - scaling.md
      - comparing.md
      - exploring.md
      - alignment.md
      - revising.md
      - effects.md
      - mallet.md
      - frameworks.md
      - extending.md
      - experiments.md
  - Reference:
      - cli.md
      - api.md
      - inputs.md
      - formats.md
      - methods.md
      - analysis.md
      - figures.md
      - architecture.md
      - kernels.md
