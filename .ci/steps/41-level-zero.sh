# The Level Zero backend against Intel's headers, loader, compiler and GPU driver. The driver runs
# without hardware, so kernels are built and accepted, but do not execute.
set -euo pipefail
source .ci/lib/packages.sh
source .ci/lib/intel.sh

install_intel_gpu || exit 0
root=$intel_root libraries=$intel_libraries
work=$(mktemp -d)
trap 'blame_sid $?; rm -rf "$work"' EXIT

# They need a newer C library than the system's, so the tests run under its own loader.
export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER="$libraries/ld-linux-x86-64.so.2 --library-path $libraries"
export POLYQUEUE_LEVEL_ZERO_LIBRARY=$libraries/libze_loader.so.1
export POLYQUEUE_OCLOC_LIBRARY=$libraries/libocloc.so

VENDOR_INCLUDE=$root/usr/include \
    timeout 600 cargo test -q --workspace --test vendor_level_zero -- --ignored

echo 'kernel void set(global int *p, int v) { p[get_global_id(0)] = v; }' >"$work/set.cl"
$CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER "$root"/usr/bin/ocloc-* compile -q -spv_only \
    -device pvc -file "$work/set.cl" -out_dir "$work" -output set -output_no_suffix
export VENDOR_SPIRV=$work/set.spv

current=(ZE_ENABLE_ALT_DRIVERS="$libraries/libze_intel_gpu.so.1" HardwareInfoOverride=8x8x8
    CreateMultipleRootDevices=2 ExperimentalForceCopyThroughLock=1)
legacy=(ZE_ENABLE_ALT_DRIVERS="$libraries/libze_intel_gpu_legacy1.so.1")
validation=(ZE_ENABLE_VALIDATION_LAYER=1 ZE_ENABLE_PARAMETER_VALIDATION=1 ZEL_ENABLE_EVENTS_CHECKER=1)
# The driver then compiles OpenCL C itself, which the validation layer would refuse.
no_ocloc=POLYQUEUE_OCLOC_LIBRARY=$work/absent

# check MODEL FILTERS VARIABLE=VALUE...: the layer's checkers only print, so the output is searched.
# The events checker has one table and no lock, so each test gets a process of its own.
check() {
    local tests=(cargo test -q --workspace --test vendor_intel_gpu -- --ignored) names name
    names=$("${tests[@]}" --list $2 | sed -n 's/: test$//p' | grep .) || return
    for name in $names; do
        env ProductFamilyOverride="$1" "${@:3}" timeout "${limit:-900}" \
            "${tests[@]}" --nocapture --exact "$name" || exit
    done 2>&1 | tee "$work/log" || return
    ! grep -E 'Warning:|LEAK' "$work/log"
}

check pvc '' "${current[@]}" "${validation[@]}"
check dg2 '' "${current[@]}" "${validation[@]}"
check dg2 the_compilers_log "${current[@]}" "$no_ocloc"
# This key makes it report the concurrent access that kernel signals need.
check bmg '' "${current[@]}" "$no_ocloc" EnableUsmConcurrentAccessSupport=1
check bmg releases_every_handle "${current[@]}" "${validation[@]}" ZEL_ENABLE_BASIC_LEAK_CHECKER=1
grep -q zeEventPoolDestroy "$work/log"

# Left to itself, and with the offload hint, the driver gives a copy to a copy engine.
check pvc a_copy_behind "${current[@]}" ExperimentalForceCopyThroughLock=0 PrintBlitDispatchDetails=1
grep -q 'Blit command' "$work/log"

# filled [VARIABLE=VALUE]: the GiB that the driver would write for a fill of 17 GiB. Its kernel
# writes a word in each lane of each thread of each group.
filled() {
    env ProductFamilyOverride=pvc "${current[@]}" PrintKernelDispatchParameters=1 "$@" \
        timeout 600 cargo test -q --workspace --test vendor_intel_fill -- --ignored |
        awk -F', ' '$2 == "FillBufferMiddle" { words += $6 * $12 * $14 } END { print words / 2^28 }'
}
[ "$(filled)" = 17 ]
echo "without split-long-transfers it fills $(filled POLYQUEUE_DISABLE_WORKAROUNDS=split-long-transfers) GiB of 17"

# The driver for older integrated GPUs reports Level Zero 1.5, and has no zeInitDrivers. Its lists
# never become idle here, so it shows that a copy would block without the workaround.
check skl 'every_kind_of_argument a_copy_behind every_kernel' "${legacy[@]}" "${validation[@]}"
status=0
limit=8 check skl a_copy_behind "${legacy[@]}" \
    POLYQUEUE_DISABLE_WORKAROUNDS=copy-waits-for-event || status=$?
if [ $status != 124 ] || ! grep -q 'enqueueing the copy' "$work/log"; then
    echo "expected the copy to block without copy-waits-for-event" >&2
    exit 1
fi
echo "without copy-waits-for-event the copy blocked, as expected"
