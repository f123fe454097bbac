# Answers a /warpwatch comment. `accept`, `announce` and `post` can write, and build nothing. The other jobs
# run what others wrote, with no write token, no secret and no cache write.
name: warpwatch respond

on:
  issue_comment:
    types: [created]

concurrency: warpwatch-comment-${{ github.event.comment.id }}

permissions: {}

defaults:
  run:
    shell: bash

env:
  WARPWATCH_HOME: warpwatch-store

jobs:
  setup:
    # This only spares a runner; `accept` asks for the permission. A private member of an organization can look
    # like anyone else here, so the variable lists such people, as in ["one", "other"].
    if: >-
      contains(github.event.comment.body, '/warpwatch') &&
      (contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'), github.event.comment.author_association) ||
      contains(fromJSON(vars.WARPWATCH_MEMBERS || '[]'), github.event.comment.user.login))
    runs-on: ubuntu-24.04
    container: rust:1.95-bookworm@sha256:6258907abe69656e41cd992e0b705cdcfabcbbe3db374f92ed2d47121282d4a1
    timeout-minutes: 30
    cache-mode: read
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

  accept:
    needs: setup
    runs-on: ubuntu-24.04
    container: rust:1.95-bookworm@sha256:6258907abe69656e41cd992e0b705cdcfabcbbe3db374f92ed2d47121282d4a1
    timeout-minutes: 30
    cache-mode: none
    permissions:
      contents: read
      issues: write # the reaction and the reply
      pull-requests: write # the same, on a pull request
    outputs:
      accepted: ${{ steps.accept.outputs.accepted }}
      searches: ${{ steps.accept.outputs.searches }}
      reduces: ${{ steps.accept.outputs.reduces }}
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
      - id: accept
        run: warpwatch respond
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - if: steps.accept.outputs.accepted == 'true'
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: work
          path: warpwatch-work
          overwrite: true

  # A revert that cures the bad end is an answer, and is posted while the rounds go on.
  revert:
    needs: [setup, accept]
    if: needs.accept.outputs.searches == 'true'
    runs-on: ubuntu-24.04
    container: rust:1.95-bookworm@sha256:6258907abe69656e41cd992e0b705cdcfabcbbe3db374f92ed2d47121282d4a1
    timeout-minutes: 195
    cache-mode: read
    permissions:
      contents: read
    outputs:
      proved: ${{ steps.revert.outputs.proved }}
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
      # The rounds find the answer without it.
      - id: revert
        run: timeout 180m warpwatch respond --run --early || true
        env:
          WARPWATCH_GIT_TOKEN: ${{ github.token }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: work
          path: warpwatch-work
          overwrite: true

  announce:
    needs: [setup, revert]
    if: needs.revert.outputs.proved == 'true'
    runs-on: ubuntu-24.04
    container: rust:1.95-bookworm@sha256:6258907abe69656e41cd992e0b705cdcfabcbbe3db374f92ed2d47121282d4a1
    timeout-minutes: 30
    cache-mode: none
    permissions:
      contents: read
      issues: write # the reply
      pull-requests: write # the same, on a pull request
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
      - run: warpwatch respond --post --early
        env:
          GITHUB_TOKEN: ${{ github.token }}

  round-1:
    needs: [setup, accept, revert]
    if: ${{ !cancelled() && needs.accept.outputs.searches == 'true' }}
    permissions:
      contents: read
    uses: ./.github/workflows/warpwatch-round.yml
    with:
      program: ${{ needs.setup.outputs.program }}
      round: 1

  round-2:
    needs: [setup, accept, round-1]
    if: ${{ !cancelled() && needs.accept.outputs.searches == 'true' }}
    permissions:
      contents: read
    uses: ./.github/workflows/warpwatch-round.yml
    with:
      program: ${{ needs.setup.outputs.program }}
      round: 2

  round-3:
    needs: [setup, accept, round-2]
    if: ${{ !cancelled() && needs.accept.outputs.searches == 'true' }}
    permissions:
      contents: read
    uses: ./.github/workflows/warpwatch-round.yml
    with:
      program: ${{ needs.setup.outputs.program }}
      round: 3

  run:
    needs: [setup, accept, round-3]
    if: ${{ !cancelled() && needs.accept.outputs.accepted == 'true' }}
    runs-on: ubuntu-24.04
    container: rust:1.95-bookworm@sha256:6258907abe69656e41cd992e0b705cdcfabcbbe3db374f92ed2d47121282d4a1
    timeout-minutes: 355
    cache-mode: read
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
      # C-Vise reduces source. Without it the reply says so, and has the rest.
      - if: needs.accept.outputs.reduces == 'true'
        run: (apt-get update -qq && apt-get install -y -qq --no-install-recommends cvise) || true
      # 1 is a finding and 2 is a mistake in the comment. The reply tells of both.
      - run: timeout 340m warpwatch respond --run || (($? <= 2))
        env:
          WARPWATCH_GIT_TOKEN: ${{ github.token }}
      - run: warpwatch report warpwatch-work/reply.json
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: work
          path: warpwatch-work
          overwrite: true

  post:
    needs: [setup, accept, announce, run]
    if: always() && needs.accept.outputs.accepted == 'true'
    runs-on: ubuntu-24.04
    container: rust:1.95-bookworm@sha256:6258907abe69656e41cd992e0b705cdcfabcbbe3db374f92ed2d47121282d4a1
    timeout-minutes: 30
    cache-mode: none
    permissions:
      contents: read
      issues: write # the reaction and the reply
      pull-requests: write # the same, on a pull request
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
      - if: always()
        run: warpwatch respond --post
        env:
          GITHUB_TOKEN: ${{ github.token }}
