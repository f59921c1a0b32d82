# The folder `templates` puts a notice on the reference page, and adds two kinds of file.
templates: templates

ops:
  - op: scale
    args: (Tensor x, float factor=2.0)
    output: Tensor(out)
    inplace: (x -> out)
    kernel:
      compute: x * factor
