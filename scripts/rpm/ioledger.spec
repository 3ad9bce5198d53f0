# scripts/rpm/package gives this the files, built and stripped.
%global __os_install_post %{nil}
%global _build_id_links none
%global _build_name_fmt %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm
%global _buildhost localhost
%global use_source_date_epoch_as_buildtime 1
%global clamp_mtime_to_source_date_epoch 1

Name: ioledger
Version: %{staged_version}
Release: 1
Summary: Record disk I/O, with the process and file behind it
# The others are those of the libraries in the program.
License: MIT AND LGPL-2.1-or-later AND LGPL-3.0-or-later AND BSD-3-Clause AND BSD-2-Clause AND Zlib AND X11
AutoReqProv: no
Requires(post): /usr/bin/systemd-sysusers

%description
ioledger records every disk I/O with eBPF, names the process and file that
caused it, and stores it in a SQLite file. It summarises, compares and plots
such traces, and imports those of other tools.

This package also holds a systemd unit for the flight recorder, which is not
enabled.

%install
cp -a '%{staged_files}/.' '%{buildroot}'

# The unit is neither enabled nor started. One that is running moves to the new program.
%post
systemd-sysusers ioledger.conf
if [ -d /run/systemd/system ]; then
	systemctl --system daemon-reload || :
	[ "$1" = 1 ] || systemctl --system try-restart ioledger.service || :
fi

%preun
if [ "$1" = 0 ]; then
	[ ! -d /run/systemd/system ] || systemctl --system stop ioledger.service || :
	rm -f /etc/systemd/system/multi-user.target.wants/ioledger.service
fi

%postun
[ ! -d /run/systemd/system ] || systemctl --system daemon-reload || :

%files
/usr/bin/ioledger
/usr/lib/systemd/system/ioledger.service
/usr/lib/sysusers.d/ioledger.conf
/usr/share/bash-completion/completions/ioledger
/usr/share/zsh/site-functions/_ioledger
%doc /usr/share/man/man?/*
%doc /usr/share/doc/ioledger
%license /usr/share/licenses/ioledger

%changelog
* %{staged_date} %{packager} - %{version}-1
- Package version %{version}.
