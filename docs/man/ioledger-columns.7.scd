ioledger-columns(7) "@VERSION@"

# NAME

ioledger-columns - the columns of an ioledger trace

# DESCRIPTION

A trace has three tables. *disk_io* has a row for each request to a disk, after
merging and splitting. *file_io* has a row for each file system call, if the
trace was recorded with *--file-io*. *io_wait* has a row for each time that a
thread slept on storage. *--table* chooses among them.

In SQL there is also *disk_io_part*, with the columns of *disk_io* and a row for
each process and file that a request served. In *disk_io*, a column on which
those parts differ is unknown.

On the command line a column has no unit. Elsewhere its name ends in one: \_ns,
\_us, \_s or \_bytes. JSON has the names of SQL. Points in time count from the
start of the trace. Unknown is NULL, never 0.

Each entry below gives the aggregate that a summary uses by default, the names
that have a unit, and the title in Windows Performance Analyzer (WPA), if that
has the column.

# AGGREGATES

*--columns* and *--sort* take another aggregate after a colon, as in io_time:p99.
A request that served several files or processes counts once in each group that
it touches.

*sum*, *min*, *max*, *avg*, *stddev*
	Of the known values. *stddev* is that of a sample.

*count*, *distinct*
	How many values are known, and how many different ones. These also take text.

*p50*, *p99*, *p99.9*, ...
	The exact percentile by nearest rank, so always a value that occurred.

*share*
	The sum, as a percentage of the total's.

*rate*
	The sum for each second. requests:rate is IOPS, size:rate is throughput,
	and busy_time:rate is utilization.

*same*
	The value, where all the rows of a group have the same.

*ratio*
	One sum divided by another. A column that has this takes no other.

# COLUMNS OF DISK_IO

; insert disk_io

# COLUMNS OF FILE_IO

Where a meaning speaks of an I/O, read a call.

; insert file_io

# COLUMNS OF IO_WAIT

Where a meaning speaks of an I/O, read a wait. A row whose state is summed
stands for many brief waits. It counts in the sum and the average of wait_time,
but not in its minimum, maximum, standard deviation or percentiles.

; insert io_wait

# SEE ALSO

*ioledger*(1), *ioledger-columns*(1), *ioledger-summary*(1), *ioledger-sql*(1)
