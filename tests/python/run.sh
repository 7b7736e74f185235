#!/usr/bin/env bash
# Builds the wheel from a git URL, installs it in a new virtual environment outside the checkout, and tests it there.
# `./dev test-python` calls this, and names its Kokkos in the environment.
set -euo pipefail
python=${1:?usage: run.sh PYTHON [PYTEST ARGUMENT...]}
shift
tests=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd -P)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# A repository made from the working tree has the uncommitted changes, and exists without a checkout's .git.
for name in $(git rev-parse --local-env-vars); do unset "$name"; done
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
mkdir origin
cp -Rp "$tests"/../../{.gitignore,CMakeLists.txt,LICENSE,README.md,app,cmake,dev,lib,pyproject.toml,python} origin
git -C origin init --quiet --initial-branch=main
git -C origin add .
git -C origin -c user.name=test -c user.email=test@example.invalid commit --quiet -m "The working tree"

"$python" -m venv venv
pip=(venv/bin/pip --quiet --disable-pip-version-check)
# Speed is not under test, and -O0 with one set of vector instructions compiles several times faster.
"${pip[@]}" wheel --no-deps --wheel-dir wheels "git+file://$work/origin" \
  --config-settings=cmake.define.CMAKE_CXX_FLAGS_RELEASE="-O0 -DNDEBUG -DHWY_COMPILE_ONLY_STATIC" \
  --config-settings=cmake.define.TESSELLA_PRECOMPILE_HEADERS=ON --config-settings=cmake.define.CMAKE_CXX_COMPILER_LAUNCHER=
"${pip[@]}" install wheels/*.whl -r "$tests/requirements.txt"
pytest=(-B -m pytest -q -p no:cacheprovider)
venv/bin/python "${pytest[@]}" "$tests" "$@"

# The system's NumPy is older, and its PyTorch and h5py load the very libraries of which the wheel has copies.
if "$python" -c 'import importlib.util, sys; sys.exit(not importlib.util.find_spec("torch"))'; then
  "${pip[@]}" install --no-deps --target beside wheels/*.whl
  PYTHONPATH=$work/beside "$python" "${pytest[@]}" "$tests"/test_{arrays,imports}.py
fi
