#!/usr/bin/env bash
# Gradescope runs this once, to build the image. Its Ubuntu has an older Python, so uv gets 3.15.
set -euo pipefail
cd "${AUTOGRADER_ROOT:-/autograder}"

if ! command -v uv >/dev/null; then
    apt-get update
    apt-get install -y python3-pip
    python3 -m pip install --target uv uv
    PATH="$PWD/uv/bin:$PATH"
fi
uv venv --python 3.15 venv
uv pip install --python venv --compile-bytecode source/lc3hw-*.whl
