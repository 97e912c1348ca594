name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # The image is Debian, whose chromium is a plain package. Its version is that of .python-version.
    container: python:3.14
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 26
      - run: .ci/run
        env:
          TORCH_INDEX_URL: https://download.pytorch.org/whl/cpu
