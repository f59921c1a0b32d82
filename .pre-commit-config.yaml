# opgen's own hooks, run from the working tree: `make lint` makes the environment.
repos:
  - repo: local
    hooks:
      - id: opgen-fmt
        name: opgen fmt
        entry: .venv/bin/opgen fmt
        language: system
        files: (^|/)ops\.yaml$
      - id: opgen-check
        name: opgen check
        entry: .venv/bin/opgen check ops.yaml
        language: system
        pass_filenames: false
        files: ^ops\.yaml$
      - id: opgen-build
        name: opgen build
        entry: .venv/bin/opgen build --fail-on-change ops.yaml
        language: system
        pass_filenames: false
        files: ^(ops\.yaml$|opgen/|templates/|generated/)
      - id: ruff
        name: ruff
        entry: .venv/bin/ruff check
        language: system
        types: [python]
      - id: black
        name: black
        entry: .venv/bin/black
        language: system
        types: [python]
