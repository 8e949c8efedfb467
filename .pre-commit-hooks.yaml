- id: theformalera
  name: Prove Triton kernels
  description: Runs `theformalera verify` on the project that its config describes.
  entry: theformalera verify
  # The proof must see the project's own Triton and imports, so the hook builds no environment.
  language: system
  pass_filenames: false
  files: (\.py|\.json|(theformalera|pyproject)\.toml)$
