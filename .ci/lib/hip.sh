# AMD's HIP runtimes, each with its compiler. Needs packages.sh.

# install_hip RELEASE: sets `hip_libraries` to the folder of release 7, 6 or 6.3. The first two are
# whatever Debian's moving suites hold today; if they hold none, it warns and returns 1.
install_hip() {
    local name=hip-$1 suite
    if [ "$1" = 6.3 ]; then
        conda_packages $name hip-runtime-amd=6.3.3 || exit
        hip_libraries=$POLYQUEUE_RUNTIMES/$name/lib
        return
    fi
    hip_libraries=$POLYQUEUE_RUNTIMES/$name/root/usr/lib/x86_64-linux-gnu
    [ -e "$POLYQUEUE_RUNTIMES/$name/.complete" ] && return
    debian_init "$name" sid experimental || exit
    for suite in sid experimental; do
        if debian_apt "$name" apt-get -qq install -y -d -t $suite --no-install-recommends \
            "libamdhip64-$1" "libhiprtc$1" "libhiprtc-builtins$1" --simulate >/dev/null 2>&1; then
            debian_apt "$name" apt-get -qq install -y -d -t $suite --no-install-recommends \
                "libamdhip64-$1" "libhiprtc$1" "libhiprtc-builtins$1" || exit
            debian_unpack "$name" || exit
            return
        fi
    done
    echo "WARNING: SKIPPED HIP $1, which neither Debian's sid nor experimental can install" >&2
    return 1
}
