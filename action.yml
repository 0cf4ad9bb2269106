name: wasm-ripple
description: Says how far the tests carry each change in a pull request

inputs:
  command:
    description: The command to run, without `--base`, such as `cargo ripple --require-caught`. For other languages, `wasm-ripple check …`
    default: cargo ripple
  base:
    description: The revision to compare with, as `--base` takes it. By default, what the pull request or push started from
    default: ""
  shard:
    description: Run one part of the suite, as `K/N`, and keep its report for `merge`
    default: ""
  merge:
    description: Join the reports of this run's shards, in place of running `command`
    default: "false"

outputs:
  reports:
    description: The folder that holds summary.md, junit.xml and lcov.info
    value: ${{ runner.temp }}/wasm-ripple-reports

runs:
  using: composite
  steps:
    - id: sources
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        digest=$(find Cargo.* core interp host -type f | sort | git hash-object --stdin-paths | git hash-object --stdin)
        echo "digest=$digest" >> "$GITHUB_OUTPUT"
        echo "$RUNNER_TEMP/wasm-ripple/bin" >> "$GITHUB_PATH"

    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/wasm-ripple
        key: wasm-ripple-${{ runner.os }}-${{ runner.arch }}-${{ steps.sources.outputs.digest }}

    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH/host" --root "$RUNNER_TEMP/wasm-ripple"

    # Saved at once, since a gate that is not met fails the job.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/wasm-ripple
        key: ${{ steps.cache.outputs.cache-primary-key }}

    - if: inputs.merge == 'true'
      uses: actions/download-artifact@v4
      with:
        pattern: wasm-ripple-shard-*
        path: ${{ runner.temp }}/wasm-ripple-reports
        merge-multiple: true

    - id: check
      shell: bash
      env:
        RIPPLE_COMMAND: ${{ inputs.command }}
        RIPPLE_BASE: ${{ inputs.base }}
        RIPPLE_EVENT_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
        RIPPLE_MERGE_COMMIT: ${{ endsWith(github.ref, '/merge') && github.event.pull_request && github.sha || '' }}
        RIPPLE_DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        RIPPLE_SHARD: ${{ inputs.shard }}
        RIPPLE_MERGE: ${{ inputs.merge }}
      run: '"$GITHUB_ACTION_PATH/scripts/action"'

    - if: always() && steps.check.outputs.shard != ''
      uses: actions/upload-artifact@v4
      with:
        name: wasm-ripple-${{ steps.check.outputs.shard }}
        path: ${{ runner.temp }}/wasm-ripple-reports/${{ steps.check.outputs.shard }}.json
        overwrite: true
