# One round of a bisection: a runner for each commit that is handed out. A lost runner only leaves its
# commit untested.
name: warpwatch round

on:
  workflow_call:
    inputs:
      program:
        description: The ID of the artifact that holds warpwatch.
        type: string
        required: true
      round:
        description: Which round of the run this is.
        type: number
        required: true

permissions: {}

defaults:
  run:
    shell: bash

env:
  WARPWATCH_HOME: warpwatch-store

jobs:
  plan:
    runs-on: ubuntu-24.04
    container: rust:1.95-bookworm@sha256:6258907abe69656e41cd992e0b705cdcfabcbbe3db374f92ed2d47121282d4a1
    timeout-minutes: 60
    cache-mode: none
    permissions:
      contents: read
    outputs:
      commits: ${{ steps.plan.outputs.commits }}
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
          artifact: ${{ inputs.program }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: work
          path: warpwatch-work
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: probe-*
          merge-multiple: true
          path: warpwatch-work/probes
      - id: plan
        run: warpwatch round plan
        env:
          WARPWATCH_GIT_TOKEN: ${{ github.token }}
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: work
          path: warpwatch-work
          overwrite: true

  probe:
    needs: plan
    if: needs.plan.outputs.commits != '[]'
    runs-on: ubuntu-24.04
    container: rust:1.95-bookworm@sha256:6258907abe69656e41cd992e0b705cdcfabcbbe3db374f92ed2d47121282d4a1
    timeout-minutes: 355
    cache-mode: read
    permissions:
      contents: read
    continue-on-error: true
    strategy:
      fail-fast: false
      matrix:
        commit: ${{ fromJSON(needs.plan.outputs.commits) }}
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
          artifact: ${{ inputs.program }}
      - uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: warpwatch-store/caches
          key: warpwatch-store-
          restore-keys: warpwatch-store-
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: work
          path: warpwatch-work
      - run: timeout 340m warpwatch round probe "$COMMIT"
        env:
          COMMIT: ${{ matrix.commit }}
          WARPWATCH_GIT_TOKEN: ${{ github.token }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: probe-${{ inputs.round }}-${{ matrix.commit }}
          path: warpwatch-work/probes
          overwrite: true
          retention-days: 3
