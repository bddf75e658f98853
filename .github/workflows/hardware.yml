# The conformance suite on a self-hosted runner with a real GPU, Rust and the vendor's driver.
# We have no such runner: this workflow has never run, on AMD, Intel, Mali or any other hardware.
name: Hardware

# Started by hand only, because a self-hosted runner must not run the code of a pull request.
on:
  workflow_dispatch:
    inputs:
      runner:
        description: The label of the runner
        type: choice
        options: [amd-gpu, intel-gpu, mali-gpu, nvidia-gpu]

permissions:
  contents: read

jobs:
  conform:
    runs-on: [self-hosted, linux, "${{ inputs.runner }}"]
    timeout-minutes: 120
    strategy:
      fail-fast: false
      max-parallel: 1
      matrix:
        backend: >-
          ${{ fromJSON('{
            "amd-gpu": ["hip", "opencl"],
            "intel-gpu": ["level-zero", "opencl"],
            "mali-gpu": ["opencl"],
            "nvidia-gpu": ["cuda", "opencl"]
          }')[inputs.runner] }}
    env:
      POLYQUEUE_BACKEND: ${{ matrix.backend }}
      CONFORM: target/release/polyqueue conform --all --require-device --deadline 600
    steps:
      - uses: actions/checkout@v4
      - id: build
        run: |
          cargo build --release -p polyqueue-conformance
          mkdir -p reports
          target/release/polyqueue devices --json | tee reports/devices.json
      - name: Plain
        run: $CONFORM --json reports/plain.json --junit reports/plain.xml
      - name: With forced blocking
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: POLYQUEUE_FORCE_BLOCKING=1 $CONFORM --json reports/blocking.json --junit reports/blocking.xml
      - name: Probe
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: target/release/polyqueue probe --json > reports/probe.json
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: ${{ inputs.runner }}-${{ matrix.backend }}
          path: reports
