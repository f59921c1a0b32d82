repos:
  - repo: local
    hooks:
      - id: opgen-build
        name: opgen build
        entry: opgen build --fail-on-change mlp.yaml -o fp8_mlp/ops
        language: system
        pass_filenames: false
