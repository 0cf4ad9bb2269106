# Spreads `cargo ripple` over three runners. The action is this repository, added as a submodule.
name: ripple
on: pull_request
permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - run: rustup target add wasm32-wasip1
      - uses: ./.github/actions/wasm-ripple
        with:
          command: cargo ripple --workspace --require-caught
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - uses: ./.github/actions/wasm-ripple
        with:
          merge: true
