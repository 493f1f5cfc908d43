# Makes Python environments, for bin/helmctl and scripts/tools. They source this file.

fail() {
    printf 'error: %s\n  %s\n' "$1" "$2" >&2
    exit 1
}

has() { command -v "$1" >/dev/null 2>&1; }

# Prints the path of a Python that is new enough. A Mac's own python3 is not.
find_python() {
    for name in python3 python3.14 python3.13 python3.12 python3.11 python \
        /opt/homebrew/bin/python3 /usr/local/bin/python3 "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.*/bin/python3; do
        # The real file: a link on PATH may be a project's, which can vanish, or later lead to another version.
        "$name" -I -c 'import os, sys; assert sys.version_info >= (3, 11); print(os.path.realpath(sys.executable))' \
            2>/dev/null </dev/null && return
    done
    return 1
}

make_environment() {
    python=$(find_python) || python=
    if has uv; then
        uv venv --quiet --no-project --python "${python:->=3.11}" "$1" ||
            fail "uv could not make an environment with Python 3.11 or later" \
                "install a newer Python (uv python install, or brew install python), then try again"
    elif [ -z "$python" ]; then
        fail "Helm needs Python 3.11 or later, and python3 is $(python3 -V 2>/dev/null || echo missing)" \
            "install uv, which fetches one, or a newer Python (brew install python), then try again"
    else
        "$python" -I -m venv "$1" ||
            fail "$python could not make an environment in $1" \
                "install uv, or Python's venv module (apt install python3-venv), then try again"
    fi
}

# The environment, then arguments for `pip install`.
install_packages() {
    python=$1/bin/python
    shift
    if has uv; then
        uv pip install --quiet --compile-bytecode --python "$python" "$@"
    else
        "$python" -I -m pip --version >/dev/null 2>&1 || "$python" -I -m ensurepip >/dev/null
        # pip's warnings are noise, unless it fails.
        said=$(PIP_USER=0 "$python" -I -m pip install --quiet --no-input --disable-pip-version-check "$@" 2>&1) ||
            { printf '%s\n' "$said" | tail -n 20 >&2 && false; }
    fi || fail "the Python packages could not be installed; the reason is above" \
        "check the network and the settings of your package index, then try again"
}

# Makes $1/$2 a link to a whole environment. The other arguments go to `pip install`.
# Each caller builds in a folder of its own and links it last. So there is no lock to wait for or to go
# stale, and a build that was killed is never used.
publish_environment() {
    folder=$1 link=$1/$2
    shift 2
    echo "helmctl: setting up $link (once)"
    # Not in the caller's folder, whose project may have settings for uv and pyenv.
    mkdir -p "$folder" && cd "$folder" && build=$(mktemp -d "$link.XXXXXX") ||
        fail "cannot write in $folder" "fix its permissions, or set XDG_DATA_HOME to another folder"
    find . -maxdepth 2 -name unfinished -mmin +600 2>/dev/null | while read -r killed; do rm -rf "${killed%/*}"; done
    touch "$build/unfinished"
    trap '[ ! -e "$build/unfinished" ] || rm -rf "$build"' EXIT
    trap 'exit 1' HUP INT TERM
    make_environment "$build/venv"
    install_packages "$build/venv" "$@"
    [ ! -x "$link/bin/python" ] || return 0
    rm "$build/unfinished"
    # `mv` would put the new link inside an old one's folder.
    ln -s "${build##*/}/venv" "$build/link" &&
        "$build/venv/bin/python" -I -c 'import os, sys; os.replace(*sys.argv[1:])' "$build/link" "$link"
}
