# shellcheck shell=bash
# Messages and packages, for every script.

say() { printf 'baton: %s\n' "$*" >&2; }

# Status 3 is "could not do it" in all of Baton's commands.
die() {
  say "$@"
  exit 3
}

has() { command -v "$1" >/dev/null; }

# Prints the comment at the top of the running script.
print_usage() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"; }

can_install() { has apt-get && { ((EUID == 0)) || sudo -n true 2>/dev/null; }; }

apt_get() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo -n)
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -y -o DPkg::Lock::Timeout=300 "$@" </dev/null
}

# install_packages PURPOSE PACKAGE...
# Installs those that are missing. When it cannot, it prints the command that does, and fails.
install_packages() {
  local purpose=$1 package missing=() log
  shift
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if can_install; then
    say "installing ${missing[*]} for $purpose"
    # One unreachable source fails the update, yet the others may have all that is needed.
    log=$({
      apt_get update
      apt_get install --no-install-recommends "${missing[@]}"
    } 2>&1) && return 0
    printf '%s\n' "$log" >&2
  fi
  say "packages are missing for $purpose. On Debian, run:"
  echo "  sudo apt-get install --no-install-recommends ${missing[*]}" >&2
  return 1
}

# install_peer NAME PACKAGE [VERSION] puts the programs of a package from conda-forge on the PATH. It fails if
# it cannot install the one that is named as the package is.
install_peer() {
  local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/baton/$1
  if [[ ! -x $prefix/bin/$2 ]] && has micromamba; then
    say "installing $1 from conda-forge in $prefix"
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
      "$2${3:+=$3}" >&2 || say "$1 could not be installed"
  fi
  [[ -x $prefix/bin/$2 ]] && PATH=$prefix/bin:$PATH
}
