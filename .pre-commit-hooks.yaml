- id: opgen-build
  name: opgen build
  description: Regenerate the package, and fail, naming the files, if any changed.
  entry: opgen build --fail-on-change
  args: [ops.yaml]
  language: python
  pass_filenames: false
  # Specs, tuning results, templates, kernel sources and the package itself.
  files: |
    (?x)
      \.(ya?ml|json|j2|jinja2?|c|cc|cpp|cxx|cu|cuh|h|hh|hpp|hxx|inc|inl|ipp|tpp|def)$
      | (^|/)(templates|generated)/

# A spec is checked whole, with the files that it includes, whichever of them is staged.
- id: opgen-check
  name: opgen check
  description: Diagnose the spec.
  entry: opgen check
  args: [ops.yaml]
  language: python
  pass_filenames: false
  files: \.(ya?ml|json)$

- id: opgen-fmt
  name: opgen fmt
  description: Put the staged specs in the canonical layout.
  entry: opgen fmt
  language: python
  files: (^|/)ops\.ya?ml$
