# A tag such as v1.2.3 becomes a release, once every job of the gate has passed on that commit.
name: Release

on:
  push: {tags: ["v[0-9]*"]}

permissions: {contents: read}

defaults:
  run: {shell: bash}

jobs:
  gate:
    uses: ./.github/workflows/gate.yml

  # With no cache, so that a binary comes from the tagged source alone.
  binary:
    needs: gate
    strategy:
      matrix:
        system: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: ./.github/actions/rust
      - run: cargo build --locked --release
      - run: target/release/mcproof certify
      - run: .ci/package "$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: archive-${{ matrix.system }}
          path: target/dist/*
          if-no-files-found: error

  # The one job that may write. It checks out nothing, and runs none of the project's code.
  publish:
    needs: binary
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions: {contents: write}
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: {pattern: archive-*, merge-multiple: true}
      - run: sha256sum mcproof-* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" mcproof-* SHA256SUMS --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
