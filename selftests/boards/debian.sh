# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Foreign and source packages from the machine's own Debian suites, or from SUITE on the same
# mirror. apt gets a private state in the cache, so this needs neither root nor
# "dpkg --add-architecture".

SUITE=''

private_apt() {
	local tool=$1 arch=$2 state=$CACHE/apt/$2${SUITE:+-$SUITE}
	shift 2

	"$tool" -q -o Dir::Etc::SourceList="$state.list" -o Dir::Etc::SourceParts=- \
		-o Dir::State::Lists="$state" -o Dir::State::status=/dev/null \
		-o Dir::Cache="$state.cache" -o Acquire::Languages=none -o Acquire::Retries=3 \
		-o APT::Architecture="$arch" -o APT::Architectures="$arch" "$@"
}

# debian ARCH COMMAND...: runs COMMAND with package lists for ARCH that are at most an hour old,
# since an update removes the packages that it replaces from the archive.
debian() (
	local arch=$1 state=$CACHE/apt/$1${SUITE:+-$SUITE} type=deb
	shift

	mkdir -p "$state/partial" "$state.cache/archives/partial"
	exec 8>"$state.lock"
	flock 8
	if [[ ! -e $state.updated || $(find "$state.updated" -mmin +60) ]]; then
		[[ $arch == source ]] && type='deb-src'
		apt-get indextargets --format "$type \$(REPO_URI) ${SUITE:-\$(RELEASE)} main" \
			'Origin: Debian' 'Component: main' ${SUITE:+'Label: Debian'} | sort -u >"$state.list"
		private_apt apt-get "$arch" update --error-on=any >&2
		touch "$state.updated"
	fi
	"$@"
)

# dependencies ARCH PACKAGE PATTERN: the direct dependencies whose names match.
dependencies() {
	debian "$1" private_apt apt-cache "$1" depends --important "$2" |
		sed -n 's/^ *Depends: <\?\([^>:]*\).*/\1/p' | grep -E "$3"
}

# download ARCH PACKAGE...: into the current folder.
download() {
	debian "$1" private_apt apt-get "$1" download "${@:2}"
}

# unpack ARCH PACKAGE...: likewise.
unpack() {
	local deb

	download "$@"
	for deb in ./*.deb; do
		dpkg -x "$deb" .
		rm "$deb"
	done
}

# needed ARCH PACKAGE...: what apt would install for them on an empty system. One may be a file.
needed() {
	debian "$1" private_apt apt-get "$1" install --simulate --no-install-recommends "${@:2}" |
		awk '$1 == "Inst" { print $2 }'
}

# unpack_with_libraries ARCH PACKAGE...
unpack_with_libraries() {
	local libraries

	libraries=$(needed "$@" | grep -E '^(lib|zlib)')
	# shellcheck disable=SC2086
	unpack "$@" $libraries
}

unpack_source() {
	debian source private_apt apt-get source source --download-only "$1"
	dpkg-source --extract ./*.dsc tree
}

# Prints the folder that holds Debian's patched source of a package.
debian_source() {
	local dir

	dir=$(cached "src/$1" unpack_source "$1")
	echo "$dir/tree"
}
