# Oclgrind interprets the stock kernels and the examples' kernels, and reports races and accesses out
# of bounds. It also stands in for a driver that no ICD loader knows of.
set -euo pipefail

apt-get -qq install -y --no-install-recommends oclgrind >/dev/null
cargo build -q --workspace --bin polyqueue --examples
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
oclgrind=/usr/lib/oclgrind/liboclgrind-rt.so

# checked COMMAND...: keeps the output, in which Oclgrind names the kernel of each fault.
checked() {
    POLYQUEUE_BACKEND=opencl POLYQUEUE_OPENCL_LIBRARY=$oclgrind POLYQUEUE_CACHE=off \
        OCLGRIND_DATA_RACES=1 timeout 900 "$@" 2>&1 | tee "$work/log"
}

# is_clean [FILE]
is_clean() {
    ! grep -E 'Kernel: |Oclgrind: ' "$work/log" "$@"
}

echo "-- two faulty kernels, which it must report"
for pair in 'a_race:data race' 'an_overrun:Invalid write'; do
    checked cargo test -q --workspace --test vendor_oclgrind -- --ignored "${pair%:*}" >/dev/null
    grep -m1 "${pair#*:}" "$work/log"
    if is_clean >/dev/null; then
        exit 1
    fi
done

echo "-- the stock kernels"
checked target/debug/polyqueue conform --require-device --json "$work/report.json" stock::every_type
is_clean "$work/report.json"

echo "-- the examples, but for worker, whose kernel needs signals"
checked cargo test -q --workspace --test vendor_oclgrind -- --ignored the_triad
is_clean
for example in "edges --out $work/edges testing/vendor/tests/small.png" "cg --side 6" \
    "cg --side 6 --single" graph; do
    checked target/debug/examples/$example
    grep -q '^device: OpenCL.*Oclgrind' "$work/log"
    is_clean
done

# lists NAME LIBRARY [VARIABLE=VALUE]...: whether Oclgrind is found in a library of that name.
lists() {
    ln -s "$2" "$work/$1"
    env LD_LIBRARY_PATH="$work" "${@:3}" target/debug/polyqueue devices >"$work/log"
    rm "$work/$1"
    grep -q '^opencl .*Oclgrind' "$work/log"
}

echo "-- a driver under Mali's names, beside a loader with no platform, with no device, and with no GPU"
lists libmali.so.0 $oclgrind OCL_ICD_VENDORS=/nowhere
lists libmali.so.1 $oclgrind OCL_ICD_VENDORS=/etc/OpenCL/vendors/rusticl.icd
lists libmali.so $oclgrind
[ "$(grep -c '^opencl .*Portable Computing Language' "$work/log")" = 1 ]
if lists libmali.so $oclgrind OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd; then
    echo "the user's choice of a driver was not kept" >&2
    exit 1
fi

echo "-- a driver that hands out its functions as that of a Pixel phone does"
cc -Wall -Werror -shared -fPIC -DDRIVER="\"$oclgrind\"" testing/vendor/tests/pixel.c -o "$work/pixel.so"
lists libOpenCL-pixel.so pixel.so POLYQUEUE_OPENCL_LIBRARY=libOpenCL-pixel.so
