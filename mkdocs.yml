site_name: crosstopic
site_description: Multilingual topic models, exact and fast, with an analysis of crosslingual transfer
use_directory_urls: false

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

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
  - index.md
  - Tutorial: tutorial.md
  - Prepare a corpus: [documents.md, corpus.md, lexicons.md]
  - Choose a model: [models.md, encoders.md, labels.md]
  - Fit: [fitting.md, mallet.md]
  - Read topics: [posterior.md, exploring.md, revising.md]
  - Check alignment: [alignment.md, analysis.md]
  - Estimate effects: [effects.md, findings.md]
  - Compare: [comparing.md, experiments.md]
  - Scale and export: [scaling.md, exports.md]
  - Extend: [extending.md, frameworks.md]
  - Reference: [figures.md, cli.md, api.md, formats.md, kernels.md, architecture.md]
