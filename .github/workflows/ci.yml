name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    # For its versions of clang-format and clang-tidy, and a Chromium that is no snap.
    container:
      image: debian:12
      # The older tuners' tests make a network namespace and bring up its loopback.
      options: --init --cap-add SYS_ADMIN --cap-add NET_ADMIN
    timeout-minutes: 60
    steps:
      - run: apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
