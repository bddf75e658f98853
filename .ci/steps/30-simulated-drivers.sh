# polyqueue on the simulated HIP, Level Zero and OpenCL drivers: the hazards, the fault sweeps and
# the workarounds' proofs, then the conformance suite under each profile.
set -euo pipefail

# Most scenarios wait more than they compute.
cargo test -q --workspace --test simulated_drivers -- --ignored --test-threads 4 --skip amd_gpu::

cargo build -q --workspace --bin polyqueue
echo "-- two simulated drivers that reach the same two GPUs"
same=$(POLYQUEUE_OPENCL_LIBRARY=$PWD/target/debug/libsimulated_opencl.so \
    testing/drivers/run hip devices=2 -- target/debug/polyqueue devices |
    sed -n 's/.*the same hardware as //p' | paste -sd,)
[ "$same" = "opencl 0,opencl 1,hip 0,hip 1" ]

for pair in level-zero:aurora opencl:mali-g52 ${CI_ALL:+level-zero:plain opencl:plain}; do
    for blocking in 0 ${CI_ALL:+1}; do
        echo "-- simulated $pair, POLYQUEUE_FORCE_BLOCKING=$blocking"
        POLYQUEUE_FORCE_BLOCKING=$blocking timeout 900 \
            testing/drivers/run "${pair%:*}" "${pair#*:}" -- \
            target/debug/polyqueue conform --require-device --jobs 4
    done
done

# The topics about queues. The simulated AMD GPU runs those about kernels.
for blocking in 0 1; do
    echo "-- simulated hip:windows-rdna4, POLYQUEUE_FORCE_BLOCKING=$blocking"
    POLYQUEUE_BATCH=on POLYQUEUE_FORCE_BLOCKING=$blocking timeout 900 \
        testing/drivers/run hip windows-rdna4 -- target/debug/polyqueue conform --require-device --jobs 4 \
        batches:: blocking:: callbacks:: deadlock:: default_queue:: drops:: events:: failure:: futures:: \
        graphs:: host_functions:: interop:: ordering:: pipeline:: process:: profiling:: queues:: random:: \
        ranges:: recovery:: repeats:: signals:: staging:: threads:: timeouts:: transfers::
done

echo "-- simulated level-zero:no-in-order-lists"
timeout 900 testing/drivers/run level-zero no-in-order-lists -- \
    target/debug/polyqueue conform --require-device --jobs 4 drops:: interop:: native:: ordering:: random::

echo "-- simulated level-zero:integrated"
timeout 900 testing/drivers/run level-zero integrated -- \
    target/debug/polyqueue conform --require-device --jobs 4 staging:: two_devices:: visits::

echo "-- simulated opencl, with the calls that are chosen for NVIDIA's"
timeout 900 testing/drivers/run opencl own-flush-only,platform-name=NVIDIA -- \
    target/debug/polyqueue conform --require-device --jobs 4 \
    drops:: events:: interop:: launch:: native:: ordering:: profiling:: random:: views::
