# Redacted copies. Every piece of text in the original holds "secret".
# shellcheck shell=bash
# shellcheck source=tests/lib/analysis.sh
source "$ROOT/tests/lib/analysis.sh"

make_secrets() {
	make_trace secret.db <<'EOF'
io_id,process_name,pid,thread_name,tid,command_line,parent,user,cgroup,container,submitter,stack,io_type,path,mount,kind,merged,size_bytes,disk,volume,flags,priority,error,init_time_s,complete_time_s,annotation
1,secretd,10,secret-io,11,secretd --key secret,secretsh (9),secretuser,/secret.slice/secret2,secretbox,secretd (10),secretd!secret_main;libsecret.so.1!secret_write;kernel!secret_sys,write,/secret/secret-a.secretx,/secret,data,0,4096,secretdisk,secretvg,"sync,fua",be/4,EIO,0,1,secret note
2,secretd,10,secret-io,11,secretd --key secret,secretsh (9),secretuser,/secret.slice/secret2,secretbox,secretd (10),BROKEN;?!?;secretd!?;secretd!secret_main,write,/secret/secret2/secret-a.secretx,/secret,data,0,8192,secretdisk,secretvg,,,,1,3,
2,secretsh,9,,,,,,,,,,write,/secret/secret2/.secret,/secret,data,1,512,secretdisk,secretvg,,,,1,3,
3,secretsh,9,,,,,,,,,,flush,,,,0,0,secretdisk,,,,,2,4,
EOF
	sqlite3 secret.db >/dev/null <<'EOF'
PRAGMA secure_delete = OFF;
INSERT INTO mark (time_ns, text) VALUES (1e9, 'secret phase'), (2e9, 'secret end'), (3e9, 'secret phase');
UPDATE device SET model = 'Secret SSD', scheduler = 'secret-io', backing_disk = 'secretdisk' WHERE is_disk;
INSERT OR REPLACE INTO info VALUES ('host', 'secret'), ('kernel', '6.1-secret'), ('options', '-o secret'), ('source', 'secret'),
	('stop_reason', 'secret'), ('note.secret', 'A secret.'), ('secret_key', 1), ('version', 'secret'), ('stacks', 'dwarf'),
	('recorder_cpu_ns', 'secret'), ('loss.names', 2), ('lost_ios', 7);
INSERT INTO reconciliation VALUES (1, 0, 'secret', NULL, 0, 0), (1, 2, 'writes', 2, 2, 0);
INSERT INTO trait (id, io_type, priority, flags, error, state, completed, kind) VALUES (99, 'secret', 'be/secret', 'sync,secret', 'ESECRET', 'secret', 1, x'736563726574');
INSERT INTO thread VALUES (99, 'secret', 'a' || char(0) || 'secret', 'secret: title');
CREATE TABLE secret_table AS SELECT 'secret row';
CREATE INDEX secret_index ON file (path);
CREATE VIEW secret_view AS SELECT 'secret';
CREATE TABLE dropped AS SELECT 'freed secret ' || value FROM generate_series(1, 5000);
DROP TABLE dropped;
EOF
	grep -aq 'freed secret' secret.db || fail "the original has no text in its free pages"
}

test_no_original_text_is_left_in_the_file() {
	make_secrets
	cp secret.db before
	mkdir out
	ioledger redact secret.db -o out/secret.db
	expect_equal "files made" "$(ls -A out)" secret.db
	expect_equal "secrets left" "$(grep -aic secret out/secret.db)" 0
	expect_equal mode "$(stat -c %a out/secret.db)" 600
	cmp secret.db before
	expect_sql out/secret.db "PRAGMA integrity_check" ok
}

test_figures_and_shapes_are_kept() {
	make_secrets
	ioledger redact secret.db -o r.db
	local figures="SELECT io_id, pid, tid, count, merged, size_bytes, init_time_ns, io_time_ns, service_time_ns, busy_time_ns,
		qd_init, io_type, kind, flags, priority, error, state FROM disk_io_part"
	expect_equal figures "$(sqlite3 r.db "$figures")" "$(sqlite3 secret.db "$figures")"
	expect_output sqlite3 r.db "SELECT process, parent, path, file_extension, mount, stack, annotation FROM disk_io_part" <<'EOF'
process1 (10)|process2 (9)|/name1/name3.ext2|ext2|/name1|module1!function1;library1.so!function2;kernel!function3|note1
process1 (10)|process2 (9)|/name1/name2/name3.ext2|ext2|/name1|BROKEN;?!?;module1!?;module1!function1|
process2 (9)||/name1/name2/name4||/name1||
process2 (9)||||||
EOF
	for by in path_tree mark,process,disk; do
		expect_equal "shape by $by" "$(ioledger summary r.db --by $by --subtotals --format json | jq -c 'map([.level, .count, .size_bytes])')" \
			"$(ioledger summary secret.db --by $by --subtotals --format json | jq -c 'map([.level, .count, .size_bytes])')"
	done
	expect_sql r.db "SELECT value FROM trace_info WHERE key IN ('complete', 'loss.names', 'lost_ios', 'stacks') ORDER BY key" "1 2 7 dwarf"
}

# If the copy is the same whatever the names were, no dictionary can tell them.
test_the_copy_does_not_depend_on_the_names() {
	make_secrets
	ioledger import rows.csv -o a.db
	sed '1!s/secret/hidden_away/g' rows.csv >other.csv
	ioledger import other.csv -o b.db
	ioledger redact a.db -o a-redacted.db
	ioledger redact b.db -o b-redacted.db
	cmp a-redacted.db b-redacted.db
}

test_traces_redacted_together_can_be_compared() {
	local header=io_id,process_name,pid,io_type,path,size_bytes,disk,init_time_s,complete_time_s
	make_trace a.db <<<"$header"$'\n1,db,1,write,/x,100,sda,0,1'
	make_trace b.db <<<"$header"$'\n1,db,2,write,/y,7,sda,0,1\n2,db,2,write,/x,150,sda,1,2'
	ioledger redact a.db b.db -o ra.db -o rb.db --key key.csv
	expect_equal diff "$(ioledger diff ra.db rb.db --format csv | cut -d, -f1-4 | tail -n +2)" $'process1,/name1,100,150\nprocess1,/name2,0,7'
	expect_output cat key.csv <<<$'alias,original\nprocess1,db\nname1,x\nname2,y\ndevice1,sda'
	expect_equal "mode of the key" "$(stat -c %a key.csv)" 600
}

test_redact_destroys_nothing() {
	make_sample
	expect_failure 2 "-o OUT" ioledger redact t.db
	expect_failure 2 "is an original" ioledger redact t.db -o ./t.db --force
	ioledger redact t.db -o r.db
	expect_failure 1 "already exists" ioledger redact t.db -o r.db
	expect_failure 2 "is a trace" ioledger redact t.db -o r.db --force --key t.db
}

test_keep_kernel_keeps_only_true_kernel_threads() {
	make_trace k.db <<'EOF'
io_id,process_name,pid,thread_name,tid,command_line,parent,io_type,size_bytes,disk,init_time_s,complete_time_s
1,kworker/u8:2,10,kworker/u8:2,10,,kthreadd (2),write,512,secretdisk,0,1
2,jbd2/secretdisk-8,11,jbd2/secretdisk-8,11,,kthreadd (2),write,512,secretdisk,1,2
3,xfsaild/secret,12,xfsaild/secret,12,,kthreadd (2),write,512,secretdisk,2,3
4,md_secret_raid5,13,md_secret_raid5,13,,kthreadd (2),write,512,secretdisk,3,4
5,secret-manager,14,secret-manager,14,,kthreadd (2),write,512,secretdisk,4,5
6,kworker/u8:2,15,kworker/u8:2,15,,secretsh (9),write,512,secretdisk,5,6
7,kswapd0,16,kswapd0,16,secretd,kthreadd (2),write,512,secretdisk,6,7
8,kswapd0,17,kswapd0,17,,kthreadd (22),write,512,secretdisk,7,8
9,kswapd0secret,18,kswapd0secret,18,,kthreadd (2),write,512,secretdisk,8,9
10,secretd,19,kworker/u8:2,20,,secretsh (9),write,512,secretdisk,9,10
EOF
	ioledger redact k.db -o r.db --keep-kernel
	expect_equal "secrets left" "$(grep -aic secret r.db)" 0
	sqlite3 r.db "SELECT process_name, thread_name, parent, disk FROM disk_io" >names
	expect_output sed -E 's/process[0-9]+/alias/g' names <<'EOF'
kworker/u8:2|kworker/u8:2|kthreadd (2)|device1
jbd2/device1-8|jbd2/device1-8|kthreadd (2)|device1
xfsaild/device2|xfsaild/device2|kthreadd (2)|device1
device3_raid5|device3_raid5|kthreadd (2)|device1
alias|alias|kthreadd (2)|device1
alias|alias|alias (9)|device1
alias|alias|kthreadd (2)|device1
alias|alias|alias (22)|device1
alias|alias|kthreadd (2)|device1
alias|alias|alias (9)|device1
EOF
	ioledger redact k.db -o plain.db
	expect_equal "without the option" "$(grep -aEc 'kworker|jbd2|kthreadd' plain.db)" 0
}

test_keep_kernel_keeps_only_true_kernel_frames() {
	make_trace k.db <<'EOF'
io_id,stack,io_type,size_bytes,disk,init_time_s,complete_time_s
1,secretd!secret_main;kernel!entry_SYSCALL_64;kernel!vfs_write;ext4!ext4_file_write_iter,write,512,sda,0,1
2,kernel!entry_secret;kernel!secret_main;ext4!secret_write;kernel!entry_SYSCALL_64;kernel!vfs_write,write,512,sda,1,2
3,kernel!ret_from_fork;kernel!bpf_prog_0123456789abcdef_secret;kernel!submit_bio,write,512,sda,2,3
4,BROKEN;kernel!secret_main;kernel!?;xfs!xfs_buf_submit,write,512,sda,3,4
5,kernel!secret_main,write,512,sda,4,5
EOF
	ioledger redact k.db -o r.db --keep-kernel
	expect_output sqlite3 r.db "SELECT stack FROM disk_io" <<'EOF'
module1!function1;kernel!entry_SYSCALL_64;kernel!vfs_write;ext4!ext4_file_write_iter
kernel!function2;kernel!function1;module2!function3;kernel!entry_SYSCALL_64;kernel!vfs_write
kernel!ret_from_fork;kernel!function4;kernel!submit_bio
BROKEN;kernel!function1;kernel!?;xfs!xfs_buf_submit
kernel!function1
EOF
	make_secrets
	ioledger redact secret.db -o all.db --keep-kernel
	expect_equal "secrets left" "$(cat r.db all.db | grep -aic secret)" 0
	expect_contains info "$(ioledger info all.db)" "except those of the kernel's"
}
