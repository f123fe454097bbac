# One pass of warpwatch over the watched branch. Only `announce` and `publish` can write, and they build nothing.
name: warpwatch watch

on:
  schedule:
    - cron: "17 4 * * *"
  workflow_dispatch:

concurrency: warpwatch-watch

permissions: {}

defaults:
  run:
    shell: bash

env:
  WARPWATCH_HOME: warpwatch-store

jobs:
  setup:
    # A fork inherits this file, so there the schedule waits to be asked for.
    if: github.event_name != 'schedule' || !github.event.repository.fork || vars.WARPWATCH_SCHEDULE == 'true'
    runs-on: ubuntu-24.04
    container: rust:1.95-bookworm@sha256:6258907abe69656e41cd992e0b705cdcfabcbbe3db374f92ed2d47121282d4a1
    timeout-minutes: 30
    cache-mode: write
    permissions:
      contents: read
    outputs:
      program: ${{ steps.program.outputs.artifact }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          sparse-checkout: |
            .github/actions/warpwatch
            patches
            recipes
      - id: program
        uses: ./.github/actions/warpwatch

  check:
    needs: setup
    runs-on: ubuntu-24.04
    container: rust:1.95-bookworm@sha256:6258907abe69656e41cd992e0b705cdcfabcbbe3db374f92ed2d47121282d4a1
    timeout-minutes: 355
    cache-mode: write
    permissions:
      contents: read
    outputs:
      searches: ${{ steps.check.outputs.searches }}
      proved: ${{ steps.check.outputs.proved }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          sparse-checkout: |
            .github/actions/warpwatch
            patches
            recipes
      - uses: ./.github/actions/warpwatch
        with:
          artifact: ${{ needs.setup.outputs.program }}
      - uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: warpwatch-store/caches
          key: warpwatch-store-
          restore-keys: warpwatch-store-
      - run: warpwatch restore
        env:
          GITHUB_TOKEN: ${{ github.token }}
      # 1 is a finding, which `publish` posts. 124 is the time limit, after which the pass goes on.
      - id: check
        run: timeout 320m warpwatch watch --work warpwatch-work --out warpwatch-work/out --hand-out || (($? == 1 || $? == 124))
        env:
          WARPWATCH_GIT_TOKEN: ${{ github.token }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: work
          path: warpwatch-work
          overwrite: true
      - if: ${{ !cancelled() }}
        uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: warpwatch-store/caches
          key: warpwatch-store-${{ github.run_id }}-${{ github.run_attempt }}-check

  # Posts a revert that cures the head, while the rounds go on.
  announce:
    needs: [setup, check]
    if: needs.check.outputs.proved == 'true'
    environment: warpwatch # may hold WARPWATCH_TOKEN
    runs-on: ubuntu-24.04
    container: rust:1.95-bookworm@sha256:6258907abe69656e41cd992e0b705cdcfabcbbe3db374f92ed2d47121282d4a1
    timeout-minutes: 60
    cache-mode: none
    permissions:
      contents: read
      issues: write # the tracking issues
      pull-requests: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          sparse-checkout: |
            .github/actions/warpwatch
            patches
            recipes
      - uses: ./.github/actions/warpwatch
        with:
          artifact: ${{ needs.setup.outputs.program }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: work
          path: warpwatch-work
      - run: warpwatch publish warpwatch-work/out
        env:
          GITHUB_TOKEN: ${{ secrets.WARPWATCH_TOKEN || github.token }}

  round-1:
    needs: [setup, check]
    if: ${{ !cancelled() && needs.check.outputs.searches == 'true' }}
    permissions:
      contents: read
    uses: ./.github/workflows/warpwatch-round.yml
    with:
      program: ${{ needs.setup.outputs.program }}
      round: 1

  round-2:
    needs: [setup, check, round-1]
    if: ${{ !cancelled() && needs.check.outputs.searches == 'true' }}
    permissions:
      contents: read
    uses: ./.github/workflows/warpwatch-round.yml
    with:
      program: ${{ needs.setup.outputs.program }}
      round: 2

  round-3:
    needs: [setup, check, round-2]
    if: ${{ !cancelled() && needs.check.outputs.searches == 'true' }}
    permissions:
      contents: read
    uses: ./.github/workflows/warpwatch-round.yml
    with:
      program: ${{ needs.setup.outputs.program }}
      round: 3

  # Tests whatever the rounds have left open, proves each answer, and verifies the patches.
  finish:
    needs: [setup, check, round-3]
    if: ${{ !cancelled() && needs.check.result == 'success' }}
    runs-on: ubuntu-24.04
    container: rust:1.95-bookworm@sha256:6258907abe69656e41cd992e0b705cdcfabcbbe3db374f92ed2d47121282d4a1
    timeout-minutes: 355
    cache-mode: write
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          sparse-checkout: |
            .github/actions/warpwatch
            patches
            recipes
      - uses: ./.github/actions/warpwatch
        with:
          artifact: ${{ needs.setup.outputs.program }}
      - uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: warpwatch-store/caches
          key: warpwatch-store-
          restore-keys: warpwatch-store-
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: work
          path: warpwatch-work
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: probe-*
          merge-multiple: true
          path: warpwatch-work/probes
      - run: timeout 320m warpwatch watch --work warpwatch-work --out warpwatch-work/out --generate || (($? == 1 || $? == 124))
        env:
          WARPWATCH_GIT_TOKEN: ${{ github.token }}
      - run: test ! -e warpwatch-work/out/report.json || warpwatch report warpwatch-work/out
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: work
          path: warpwatch-work
          overwrite: true
      - if: ${{ !cancelled() }}
        uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: warpwatch-store/caches
          key: warpwatch-store-${{ github.run_id }}-${{ github.run_attempt }}-finish

  publish:
    needs: [setup, check, announce, finish]
    if: ${{ !cancelled() && needs.setup.result == 'success' }}
    environment: warpwatch # may hold WARPWATCH_TOKEN
    runs-on: ubuntu-24.04
    container: rust:1.95-bookworm@sha256:6258907abe69656e41cd992e0b705cdcfabcbbe3db374f92ed2d47121282d4a1
    timeout-minutes: 60
    cache-mode: none
    permissions:
      contents: write # the state, and the branches of pull requests
      issues: write # the tracking issues
      pull-requests: write # the drafts
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          sparse-checkout: |
            .github/actions/warpwatch
            patches
            recipes
      - uses: ./.github/actions/warpwatch
        with:
          artifact: ${{ needs.setup.outputs.program }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: work
          path: warpwatch-work
      - run: warpwatch publish warpwatch-work/out --work warpwatch-work
        env:
          GITHUB_TOKEN: ${{ secrets.WARPWATCH_TOKEN || github.token }}
