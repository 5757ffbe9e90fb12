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
  - Your data:
      - Input: input.md
      - Databases: databases.md
      - Spark: spark.md
      - Warnings: warnings.md
  - Judging a release:
      - The metric: metric.md
      - Levels and tables: tabulate.md
      - Synthetic records: marginals.md
      - Copies, secrets and people: disclosure.md
      - Published values: values.md
      - Choosing between releases: candidates.md
  - Using a result:
      - The result folder: results.md
      - Reports: report.md
      - Finding out why: diagnose.md
      - Gates: gates.md
      - Nightly batches: nightly.md
  - Before there is a release:
      - Choosing ε: choosing-epsilon.md
      - Mechanisms: mechanisms.md
      - Sweeps: sweep.md
      - Statistical conclusions: inference.md
      - Scatterplots: scatter.md
      - Visual measures: visual.md
      - Your own raters: ratings.md
  - Reference:
      - Commands and flags: commands.md
      - Measures: measures.md
      - Python: python.md
      - The sample data: data/README.md
      - Performance: performance.md
  - The project:
      - Contributing: contributing.md
      - Compatibility: compatibility.md
      - Architecture: architecture.md
