# Copy to .github/workflows/kernels.yml. requirements.txt must install TheFormalEra and Triton.
name: Kernels

on:
  push:
    branches: [main]
  pull_request:

permissions:
  actions: read  # upload-sarif needs it in a private repository
  contents: read
  security-events: write

jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install -r requirements.txt
      - uses: actions/cache@v4
        with:
          path: .theformalera/cache
          key: theformalera-${{ github.sha }}
          restore-keys: theformalera-
      - run: >
          theformalera verify --sarif out/kernels.sarif --junit out/kernels.xml
          --html out/kernels.html --reproducers out/reproducers
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && hashFiles('out/kernels.sarif') != '' }}
        with:
          sarif_file: out/kernels.sarif
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: kernel-proofs
          path: out
