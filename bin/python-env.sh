# Makes Python environments, for bin/helmctl and scripts/tools. They source it, and define `fail`.

# Prints the path of a Python that is new enough. A Mac's own python3 is not.
find_python() {
    for name in python3 python3.14 python3.13 python3.12 python3.11 python \
        /opt/homebrew/bin/python3 /usr/local/bin/python3 "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.*/bin/python3; do
        # The base interpreter: the one on PATH may belong to a project's environment, which can vanish.
        "$name" -I -c 'import sys; sys.version_info >= (3, 11) or sys.exit(1); print(sys._base_executable)' \
            2>/dev/null </dev/null && return
    done
    return 1
}

has_uv() { command -v uv >/dev/null 2>&1; }

make_environment() {
    python=$(find_python) || python=
    if has_uv; then
        uv venv --quiet --no-project --python "${python:->=3.11}" "$1" ||
            fail "uv could not make an environment with Python 3.11 or later" \
                "install a newer Python (uv python install, or brew install python), then try again"
    elif [ -z "$python" ]; then
        fail "Helm needs Python 3.11 or later, and python3 is $(python3 -V 2>/dev/null || echo missing)" \
            "install uv, which fetches one, or a newer Python (brew install python), then try again"
    else
        "$python" -I -m venv "$1" || {
            rm -f "$1/bin/python" # or it would pass for a whole environment
            fail "$python could not make an environment in $1" \
                "install uv, or Python's venv module (apt install python3-venv), then try again"
        }
    fi
}

# The environment, then arguments for `pip install`.
install_packages() {
    python=$1/bin/python
    shift
    if has_uv; then
        uv pip install --quiet --compile-bytecode --python "$python" "$@"
    else
        "$python" -I -m pip --version >/dev/null 2>&1 || "$python" -I -m ensurepip >/dev/null
        PIP_USER=0 "$python" -I -m pip install --quiet --no-input --disable-pip-version-check "$@"
    fi || fail "the Python packages could not be installed; the reason is above" \
        "check the network and the settings of your package index, then try again"
}
