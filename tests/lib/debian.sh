# Unpacks Debian's packages into the current directory, without installing them.
# shellcheck shell=bash
apt_options=(-o "APT::Sandbox::User=$(id -un)")

# use_sources <<<'MIRROR SUITE': through a package list of its own, so that the machine's stays as it is.
use_sources() {
	mkdir -p apt/lists/partial apt/archives/partial
	sed 's|.*|deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] & main|' >apt/sources.list
	apt_options+=(-o "Dir::Etc::SourceList=$PWD/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null
		-o "Dir::State::Lists=$PWD/apt/lists" -o "Dir::Cache=$PWD/apt" -o Dir::State::status=/dev/null)
	apt-get "${apt_options[@]}" -qq update
}

# use_suite SUITE
use_suite() {
	local mirror
	# shellcheck disable=SC2016 # apt's own variable
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Created-By: Packages' 'Codename: bookworm' | sed -n 1p)
	use_sources <<<"$mirror $1"
}

# use_architecture ARCHITECTURE [SUITE]: by default of this machine's suites. dpkg is not told of it.
use_architecture() {
	apt_options+=(-o "APT::Architecture=$1" -o "APT::Architectures=$1")
	if [[ ${2-} ]]; then
		use_suite "$2"
	else
		# shellcheck disable=SC2016 # apt's own variables
		use_sources < <(apt-get indextargets --format '$(REPO_URI) $(RELEASE)' 'Created-By: Packages' 'Origin: Debian' | sort -u)
	fi
}

# unpack PACKAGE...
unpack() {
	local archive
	apt-get "${apt_options[@]}" -qq download "$@"
	for archive in *.deb; do
		dpkg-deb -x "$archive" .
	done
	rm -rf ./*.deb apt
}
