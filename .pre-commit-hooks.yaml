- id: opgen-build
  name: opgen build
  description: Regenerate the package, and fail, naming the files, if any changed.
  entry: opgen build --fail-on-change
  args: [ops.yaml]
  language: python
  pass_filenames: false
  # A spec may read a file of any name, and pre-commit hides deletions from a pattern.
  # With nothing to do, a build only compares digests.
  always_run: true

- id: opgen-check
  name: opgen check
  description: Diagnose the staged specs.
  entry: opgen check
  language: python
  files: (^|/)ops\.ya?ml$

- id: opgen-fmt
  name: opgen fmt
  description: Put the staged specs in the canonical layout.
  entry: opgen fmt
  language: python
  files: (^|/)ops\.ya?ml$
