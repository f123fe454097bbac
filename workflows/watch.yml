# Runs the main job once a week. Copy this file to .github/workflows/ in a clone of warpwatch.
name: watch

on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  watch:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: cargo run --release --locked -- watch
      - if: ${{ !cancelled() && hashFiles('warpwatch-out/report.md') != '' }}
        run: cat warpwatch-out/report.md >>"$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: warpwatch-out
          path: warpwatch-out
