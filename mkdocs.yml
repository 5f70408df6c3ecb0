site_name: ordfuse
theme:
  name: readthedocs
  highlightjs: false  # which would load from another site
extra_css: [site.css]
markdown_extensions:
  - toc: { permalink: true }
validation:
  omitted_files: warn
  anchors: warn
nav:
  - index.md
  - tutorial.md
  - How to:
      - how-to/survey.md
      - how-to/wages.md
      - how-to/claim-rates.md
      - how-to/scorecard.md
      - how-to/scoring.md
      - how-to/published.md
  - Guides:
      - models.md
      - levels.md
      - raw-tables.md
      - surveys.md
      - rates-and-costs.md
      - survival.md
      - least-squares.md
      - other-models.md
      - validating.md
      - averages-and-subgroups.md
      - tables.md
      - plots-and-reports.md
      - deploying.md
      - files.md
      - command-line.md
      - r.md
      - scikit-learn.md
  - Background:
      - method.md
      - uncertainty.md
      - measurements.md
      - performance.md
      - architecture.md
  - reference.md
