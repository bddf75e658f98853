# `polyqueue probe` on PoCL, rusticl and each profile of the simulated drivers.
set -euo pipefail

# Builds the drivers and installs the Level Zero loader, once for all the tests.
testing/drivers/run level-zero plain -- true
POLYQUEUE_SIMULATED_BUILT=1 timeout 900 cargo test -q --workspace --test probe -- --ignored
