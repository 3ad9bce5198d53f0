# A small trace whose figures can be worked out by hand.
# shellcheck shell=bash

# make_trace TRACE <<EOF: from rows in the form of `ioledger export`.
make_trace() {
	cat >rows.csv
	ioledger import rows.csv -o "$1" 2>import.log || fail "$(cat import.log)"
}

# I/Os 1 to 4 are the manual's example of the derived columns, in seconds. 5 has two parts.
make_sample_named() {
	make_trace "$1" <<'END'
io_id,process_name,pid,cgroup,io_type,path,kind,merged,size_bytes,disk,min_offset_bytes,init_time_s,complete_time_s
1,db,10,/system/db,read,/var/db/index,data,0,4096,sda,8192,2,5
2,db,10,/system/db,write,/var/db/wal/001,data,0,16384,sda,65536,4,8
3,backup,20,/user/ann,read,/home/ann/photo.jpg,data,0,1048576,sda,1048576,0,10
4,db,10,/system/db,flush,,,0,0,sda,,9,14
5,db,10,/system/db,write,/var/db/wal/002,data,0,6144,sdb,0,15,19
5,backup,20,/user/ann,write,/home/ann/log,data,1,2048,sdb,6144,15,19
6,jbd2,30,/,write,,journal,0,8192,sdb,4096000,19.5,20
END
	sqlite3 "$1" "INSERT INTO mark (time_ns, text) VALUES (8e9, 'load'), (15e9, 'idle')"
}

make_sample() {
	make_sample_named t.db
}

# csv ARGUMENT...: a summary of t.db.
csv() {
	ioledger summary t.db --format csv "$@"
}
