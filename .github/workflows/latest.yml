# Early word of what the next pins will bring. Nothing waits for this workflow.
name: Latest

on:
  schedule:
    - cron: "23 4 * * 1"
  workflow_dispatch:

permissions: {contents: read}

jobs:
  # It runs packages that are not pinned, so it saves no cache for another job to trust.
  latest:
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: ./.github/actions/rust
      - uses: ./.github/actions/tools
      - run: cargo build --locked --release
      - run: .ci/certify latest
      - run: .ci/certify hosts --target 'latest/*'
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with: {name: reports-latest, path: reports/out}
