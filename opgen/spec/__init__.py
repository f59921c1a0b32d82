"""YAML to frozen `Op` values that know where they were written."""
