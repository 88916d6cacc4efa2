#!/bin/sh
# Install into a new environment outside the checkout, make it read-only, and run the demo there twice.
#     tests/install/check.sh        from a wheel of the working tree
#     tests/install/check.sh git    from a git URL, so of the last commit
set -eu
checkout=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH NUMBA_CACHE_DIR

fail() {
    echo "install check: $1" >&2
    exit 1
}

as_user() { # root ignores permissions unless it gives up that right
    if [ "$(id -u)" = 0 ]; then set -- setpriv --bounding-set=-dac_override --inh-caps=-dac_override "$@"; fi
    HOME="$scratch/home" XDG_CACHE_HOME="$scratch/home/.cache" "$@"
}

demo() {
    as_user env/bin/radar-qc demo --volumes 3 --out "$1" >"$1.log" 2>&1 || fail "$(cat "$1.log")"
    [ -n "$(find "$1" -name '*.png' -size +20k)" ] || fail "the $1 run left no picture"
}

"${PYTHON:-python3}" -m venv env
pip="env/bin/pip --quiet --disable-pip-version-check"
if [ "${1:-wheel}" = git ]; then
    $pip install --no-compile "git+file://$checkout"
else
    $pip wheel --no-deps --wheel-dir dist "$checkout"
    $pip install --no-compile dist/*.whl
fi

mkdir home
chmod -R a-w env
package=$(as_user env/bin/python -c 'import radar_qc; print(radar_qc.__path__[0])')
[ -f "$package/py.typed" ] || fail "py.typed is missing"
if as_user touch "$package/probe" 2>/dev/null; then fail "the package's folder is not read-only"; fi

demo first
grep -q compiling first.log || fail "the first run did not say that it was compiling"
demo second
if grep -q compiling second.log; then fail "the second run compiled again"; fi
echo "install check: passed"
