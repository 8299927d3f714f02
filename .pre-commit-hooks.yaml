- id: stripelint
  name: stripelint
  description: Find what a forged, repeated or late Stripe delivery would break.
  entry: stripelint --pre-commit
  language: python
  minimum_pre_commit_version: "3.2.0"
  # A commit that only deletes files passes no names, and can still cause a finding.
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  # Each process analyses the whole project, so parallel batches would repeat work and findings.
  require_serial: true
  # A verdict can rest on a schema or on the SDK's pin as well as on code. A requirements file can
  # include another of any name, so every .txt and .in file counts.
  files: |
    (?x)
      \.(py|sql|prisma|txt|in)$
    | (^|/)(pyproject\.toml|setup\.cfg|Pipfile|(uv|poetry|pdm|Pipfile)\.lock|pylock(\.[^/]+)?\.toml)$
    | (^|/)\.?stripelint[^/]*\.(toml|json)$
