site_name: crosstopic
site_description: Multilingual topic models, exact and fast, with an analysis of crosslingual transfer
use_directory_urls: false

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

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
            show_root_heading: true
            show_source: false
            show_bases: false

nav:
  - index.md
  - tutorial.md
  - Guide:
      - documents.md
      - corpus.md
      - models.md
      - lexicons.md
      - encoders.md
      - fitting.md
      - posterior.md
      - scaling.md
      - ratings.md
      - labels.md
      - effects.md
      - alignment.md
      - analysis.md
      - convergence.md
      - exploring.md
      - comparing.md
  - Other tools:
      - mallet.md
      - frameworks.md
      - extending.md
  - Results:
      - figures.md
      - speed.md
      - experiments.md
      - paper-corpora.md
  - Reference:
      - cli.md
      - api.md
      - formats.md
      - kernels.md
      - architecture.md
