# polyqueue on the simulated HIP, Level Zero and OpenCL drivers: the hazards, the fault sweeps and
# the workarounds' proofs, then the conformance suite under each profile, plain and blocking.
set -euo pipefail

# Most scenarios wait more than they compute.
cargo test -q --workspace --test simulated_drivers -- --ignored --test-threads 4

testing/drivers/run hip plain -- cargo test -q --workspace --test gpu_backends native::

cargo build -q --workspace --bin polyqueue
for pair in hip:plain hip:windows-rdna4 level-zero:plain level-zero:aurora opencl:plain opencl:mali-g52; do
    for blocking in 0 1; do
        echo "-- simulated $pair, POLYQUEUE_FORCE_BLOCKING=$blocking"
        POLYQUEUE_FORCE_BLOCKING=$blocking timeout 900 \
            testing/drivers/run "${pair%:*}" "${pair#*:}" -- \
            target/debug/polyqueue conform --require-device --jobs 4
    done
done

echo "-- simulated level-zero:no-in-order-lists"
timeout 900 testing/drivers/run level-zero no-in-order-lists -- \
    target/debug/polyqueue conform --require-device --jobs 4 drops:: native:: ordering:: random::

echo "-- simulated opencl, with the calls that are chosen for NVIDIA's"
timeout 900 testing/drivers/run opencl own-flush-only,platform-name=NVIDIA -- \
    target/debug/polyqueue conform --require-device --jobs 4 \
    drops:: events:: launch:: native:: ordering:: profiling:: random:: views::
