# Intel's GPU drivers and compilers, set up to run without hardware: programs are built and launches
# are accepted, but nothing executes. Needs packages.sh.

# install_intel_gpu: sets `intel_root` and `intel_libraries`. The packages are whatever Debian's sid
# holds today; if it cannot install them, it warns and returns 1.
install_intel_gpu() {
    local install=(debian_apt intel-gpu apt-get -qq install -y -d --no-install-recommends
        libze1 libze-dev libze-intel-gpu1 intel-opencl-icd intel-ocloc intel-ocloc-dev
        libigc2 libigdfcl2 libze-intel-gpu-legacy1-1 libigc1 libigdfcl1)
    intel_root=$POLYQUEUE_RUNTIMES/intel-gpu/root
    intel_libraries=$intel_root/usr/lib/x86_64-linux-gnu
    if [ ! -e "$POLYQUEUE_RUNTIMES/intel-gpu/.complete" ] || [ ! -d "$intel_libraries/intel-opencl" ]; then
        debian_init intel-gpu sid || exit
        if ! "${install[@]}" --simulate >/dev/null; then
            echo "WARNING: SKIPPED Intel's GPU drivers, which Debian's sid cannot install today" >&2
            return 1
        fi
        "${install[@]}" || exit
        debian_unpack intel-gpu || exit
    fi
    # The drivers' debug keys give them devices that they submit nothing to.
    export NEOReadDebugKeys=1 UseAubStream=0 SetCommandStreamReceiver=5 \
        AUBDumpCaptureFileName=/dev/null UseExternalAllocatorForSshAndDsh=0 \
        ExperimentalCopyThroughLock=1 NEO_CACHE_PERSISTENT=0 POLYQUEUE_CACHE=off
}

# blame_sid STATUS: for an exit trap, since the cause of a failure may be a new release.
blame_sid() {
    [ "$1" = 0 ] && return
    echo "NOTE: this step last passed with Intel's driver 26.27 and compiler 2.40. It takes them" \
        "from Debian's sid, which moves and now has:" >&2
    (cd "$POLYQUEUE_RUNTIMES/intel-gpu/cache/archives" && ls libze-intel-gpu1_* libigc2_*) >&2
}
