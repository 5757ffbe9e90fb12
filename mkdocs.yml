site_name: fastscore
site_description: How much use is left in a differentially private release.
use_directory_urls: false # So that the built site can be read from a folder.
theme:
  name: readthedocs
  highlightjs: false # It would be fetched from another site.
  search_index_only: true # docs/search.js says why it stands in for the theme's search.
extra_css: [site.css]
extra_javascript: [search.js]
hooks:
  - docs/hooks.py
exclude_docs: |
  /hooks.py
  __pycache__/
watch: [README.md, examples, fastscore]
validation:
  nav:
    omitted_files: warn
  links:
    absolute_links: warn
    unrecognized_links: warn
    anchors: warn
nav:
  - Start:
      - What fastscore is: index.md
      - A ten-minute tutorial: tutorial.md
      - Installing and running: usage.md
      - Other tools: comparison.md
  - Guides:
      - A census release: census.md
      - A nightly page-view release: page-views.md
      - A nightly job on a warehouse: warehouse.md
      - Synthetic microdata: synthetic.md
      - Published earnings: earnings.md
      - Choosing ε: choosing-epsilon.md
      - DuckDB, Polars and Spark: dataframes.md
  - Judging a release:
      - Input: input.md
      - Warnings: warnings.md
      - The metric: metric.md
      - Levels and tables: tabulate.md
      - Marginals: marginals.md
      - Copies, secrets and people: disclosure.md
      - Published values: values.md
      - The result folder: results.md
      - Reports: report.md
      - Finding out why: diagnose.md
  - Running it unattended:
      - Gates: gates.md
      - Nightly batches: nightly.md
      - Spark: spark.md
  - Before there is a release:
      - Mechanisms: mechanisms.md
      - Sweeps: sweep.md
      - Statistical conclusions: inference.md
      - Scatterplots: scatter.md
      - Visual utility: utility.md
      - Other visual measures: visual.md
      - Your own raters: ratings.md
  - Reference:
      - Commands and flags: commands.md
      - Measures: measures.md
      - Python: python.md
      - Glossary: glossary.md
      - The sample data: data/README.md
      - Performance: performance.md
  - The project:
      - Contributing: contributing.md
      - Compatibility: compatibility.md
      - Architecture: architecture.md
