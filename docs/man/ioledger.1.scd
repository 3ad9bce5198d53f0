ioledger(1) "@VERSION@"

# NAME

ioledger - record disk I/O, and name the process and file behind it

# SYNOPSIS

*ioledger* _COMMAND_ [_OPTIONS_]++
*ioledger* [_COMMAND_] *--help*++
*ioledger --version*

# DESCRIPTION

ioledger records every disk I/O with eBPF, names the process and file behind it,
and stores it in a _trace_: one SQLite file, whose totals match the kernel's.
Writeback goes to the process that dirtied the page, and a journal commit to the
caller of fsync. The other commands group, draw and compare what a trace holds,
as the Disk Usage table of Windows Performance Analyzer (WPA) does.

What cannot be known is never guessed. It is [unknown] in a table, empty in CSV,
and null in SQL and JSON.

# COMMANDS

; insert commands

# OPTIONS

Options follow the command, in any order, up to a *--*. A value is the next word,
or follows an equals sign. Names are never abbreviated.

_TIME_
	A number with ns, us, ms, s, m, h or d, such as 1.5s. A bare number is
	seconds.

_SIZE_
	A number with K, M, G or T, which are powers of 1024. A bare number is bytes.

_COLUMN_
	A name from *ioledger-columns*(7).

Results go to standard output. Progress, warnings and errors go to standard
error.

# PRIVILEGE

Recording needs root, or *CAP_BPF* and *CAP_PERFMON*, and a kernel with BTF.
Analysis needs neither, and a build for analysis alone has no command that
records.

With *CAP_SYS_RESOURCE* the recorder is the OOM killer's last choice, and with
*CAP_IPC_LOCK* it is never swapped.

A trace holds paths, command lines and user names from the whole machine. So it
has mode 0600, and belongs to the user who called *sudo*(8). *ioledger-redact*(1)
makes a copy that is fit to share.

# EXIT STATUS

*0*
	Done.

*1*
	Failed.

*2*
	Wrong usage.

*3*
	The limit of *ioledger-gate*(1) was exceeded.

When *ioledger record* runs a command, it passes on that command's status.

# ENVIRONMENT

*COLUMNS*
	The width that tables are fitted to. By default it is the terminal's, and
	elsewhere there is no limit.

*NO_COLOR*
	If it is not empty, or *TERM* is dumb, tables have no bold type.

*XDG_CONFIG_HOME*, *HOME*
	Where presets are saved.

*DISPLAY*, *WAYLAND_DISPLAY*
	If one is set, *ioledger-view*(1) opens its page with *xdg-open*(1), unless
	it is run as root.

*SUDO_UID*, *SUDO_GID*
	For root, the user who owns a new trace, may control its recording, and runs
	the command that is recorded. That user also owns what is made from a private
	trace that the user can read.

*IOLEDGER_DEBUG*
	If it is set, libbpf's messages are shown. They tell why a kernel refuses the
	probes.

*IOLEDGER_BASIC_PROBES*
	If it is set, the probes for kernels before Linux 5.17 are loaded, for a test
	of them. It has no effect where probes can be preempted, as from Linux 7.0.

# FILES

_ioledger-YYYYMMDD-HHMMSS.db_
	A trace that was given no name. A command that is given no trace reads the
	newest of these in the current directory, and says which.

_TRACE_-wal, _TRACE_-shm
	Part of a trace while it is recorded, or after a crash. Keep them beside it;
	every command warns if _TRACE_-wal is missing. A finished trace is one file.

_~/.config/ioledger/presets/_
	Saved presets: a file for each, with one option to a line.

_/usr/lib/debug/_
	Separate debug files, from which the frames of stacks get their names.

# EXAMPLES

Record a build, and see who used the disk:

```
sudo ioledger record -o t.db -- sh -c 'make && sync'
ioledger summary t.db
ioledger summary t.db --by process,path_tree
```

Record in the background until a stall has happened, and ask what it was:

```
sudo ioledger start -o t.db --disk /var/lib/postgresql
sudo ioledger stop
ioledger explain waits t.db
```

# SEE ALSO

*ioledger-columns*(7), *blktrace*(8), *iostat*(1), *perf*(1), *sqlite3*(1)
