# Format, lints and types of the Python scripts.
set -euo pipefail
source .ci/lib/packages.sh

folders=(bench/llm examples/torch)
pip_packages ruff ruff==0.16.9
install_numpy
pip_packages mypy mypy==2.5.0 ast-serialize==0.13.1 librt==0.17.0 mypy-extensions==1.2.0 pathspec==1.1.1 \
    typing-extensions==4.16.0
"$POLYQUEUE_RUNTIMES/ruff/bin/ruff" format --no-cache --check "${folders[@]}"
"$POLYQUEUE_RUNTIMES/ruff/bin/ruff" check --no-cache --select ANN,B,E,F,I,UP "${folders[@]}"
PYTHONPATH=$POLYQUEUE_RUNTIMES/mypy:$POLYQUEUE_RUNTIMES/numpy python3 -m mypy --strict \
    --ignore-missing-imports --cache-dir target/mypy "${folders[@]}"
