# shellcheck shell=bash
# Functions shared by the scripts in this folder. Sourcing it also stops the
# script at the first failure and moves to the root of the repository.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Tools are shared by all checkouts, and what is built from this one is not.
cache=${WEFT_CI_CACHE:-$HOME/.cache/weft-ci}
built=$cache/checkouts$PWD
export CGO_ENABLED=0
# .ci/lint runs all of go vet, so go test need not run a part of it in each configuration.
GOFLAGS=$(go env GOFLAGS)
[[ $GOFLAGS == *-vet=* ]] || export GOFLAGS+=' -vet=off'

# step TEXT announces what comes next.
step() {
	printf '\n== %s\n' "$*"
}

# die TEXT fails the script.
die() {
	printf '%s: %s\n' "$0" "$*" >&2
	exit 1
}

# conda_env NAME PACKAGE=VERSION... installs packages from conda-forge into
# $cache/NAME, unless exactly those are there already.
conda_env() {
	local prefix=$cache/$1
	shift
	mkdir -p "$cache"
	(
		flock 9
		[[ -f $prefix/.packages && $(<"$prefix/.packages") == "$*" ]] && exit
		command -v micromamba >/dev/null || die "micromamba is needed to install $*"
		micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
		echo "$*" >"$prefix/.packages"
	) 9>"$prefix.lock"
}

# apt_install PACKAGE... installs the Debian packages that are absent.
apt_install() {
	dpkg-query --status "$@" >/dev/null 2>&1 && return
	local sudo=()
	((EUID == 0)) || sudo=(sudo)
	mkdir -p "$cache"
	flock "$cache/apt.lock" "${sudo[@]}" apt-get update --quiet >&2
	flock "$cache/apt.lock" "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --no-install-recommends "$@" >&2
}

# standin TARGET [VARIABLE=VALUE...] builds a target of tools/standin, and puts
# the stand-ins on the library path.
standin() {
	local out=$built/standin
	mkdir -p "$out"
	flock "$out.lock" make --silent --jobs "$(nproc)" --directory tools/standin OUT="$out" "$@" >&2
	export LD_LIBRARY_PATH=$out${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

# python_env NAME PACKAGE==VERSION... installs packages from PyPI into $cache/NAME.
python_env() {
	local prefix=$cache/$1
	shift
	[[ -x $prefix/bin/pip ]] || python3 -m venv "$prefix"
	"$prefix/bin/pip" install --quiet "$@" >&2
}
