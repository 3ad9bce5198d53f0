# The names of containers, roles and threads in each command, on rows worked out by hand.
# shellcheck shell=bash source=tests/lib/analysis.sh
source "$ROOT/tests/lib/analysis.sh"

# make_node [TRACE [POD [TID]]]: sizes are powers of two, so that a sum tells which rows it has.
make_node() {
	make_trace "${1:-t.db}" <<END
process_name,pid,thread_name,tid,role,container,container_name,pod,pod_namespace,container_pid,path,container_path,kind,io_type,size_bytes,disk,init_time_s,complete_time_s
postgres,10,postgres,10,checkpointer,0123456789ab,db,orders-0,shop,7,,/data/base/1,data,write,1,sda,0,1
postgres,11,postgres,11,backend,0123456789ab,db,orders-0,shop,8,,/data/wal,data,write,2,sda,1,2
java,20,compactor,${3:-21},,ba9876543210,app,${2:-web-7d4b9c8f6-x2x9z},shop,1,/var/lib/c/upper/app.log,/app.log,data,write,4,sda,2,3
java,20,main,20,,ba9876543210,app,${2:-web-7d4b9c8f6-x2x9z},shop,1,,,journal,write,8,sda,3,4
java,30,main,30,,cccccccccccc,app,orders-0,test,1,,,data,write,16,sda,4,5
cp,40,cp,40,,,,,,,/app.log,,data,write,32,sda,5,6
END
}

# expect_selected BYTES OPTION...
expect_selected() {
	expect_equal "${*:2}" "$(csv --by none --columns size "${@:2}" 2>/dev/null | tail -n +2)" "$1"
}

test_options_select_by_the_new_names() {
	make_node
	expect_selected 28 --container app
	expect_selected 15 --container db --container 'ba98*'
	expect_selected 3 --container 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
	expect_selected 19 --pod orders-0
	expect_selected 16 --pod test/orders-0
	expect_selected 15 --pod 'shop/*'
	expect_selected 12 --pod 'web-*' --container app
	expect_selected 24 --thread main
	expect_selected 4 --thread 'compactor (21)'
	expect_selected 6 --tid 11,21
	expect_selected 1 --process 'postgres: checkpointer (10)'
	expect_selected 3 --process postgres
	expect_selected 32 --path /app.log
	expect_selected 4 --container-path /app.log
	expect_selected 3 --path /data
	expect_selected 2 --path '[container]/data/wal'
	expect_selected 16 --path '[data]'
	expect_selected 4 --path /var --path '[journal]' --container-path /
	expect_selected 3 --where 'container_pid > 1'
	expect_failure 2 "--tid" ioledger summary t.db --tid main
}

test_tables_show_roles_and_either_path() {
	make_node
	expect_output ioledger summary t.db --by process,path --columns size --pod orders-0 <<'END'
Process / Path               Size
---------------------------  ----
java (30)                    16 B
  [data]                     16 B
postgres: backend (11)        2 B
  [container]/data/wal        2 B
postgres: checkpointer (10)   1 B
  [container]/data/base/1     1 B
---------------------------  ----
Total                        19 B
END
	expect_output csv --by process,path,container_path --columns size --container db <<'END'
process,path,container_path,size_bytes
postgres (11),,/data/wal,2
postgres (10),,/data/base/1,1
END
	expect_contains grouped "$(ioledger summary t.db --by process --columns size --group-pats 'postgres->database' | tr -s ' ')" "database 3 B"
	expect_contains preset "$(csv --preset pods)" "shop,orders-0,db,2,3,"
}

test_a_comparison_matches_pods_and_threads_of_another_run() {
	make_node
	make_node u.db web-5c6d7f8b9d-q7k2m 22
	expect_equal pods "$(ioledger diff t.db u.db --by pod --pod 'shop/*' --format csv | cut -d, -f1-3 | tail -n +2 | sort | xargs)" \
		"orders-0,3,3 web,12,12"
	expect_equal threads "$(ioledger diff t.db u.db --by thread_name --tid 21 --format csv 2>said | cut -d, -f1-3 | tail -n +2)" compactor,4,4
	expect_contains warning "$(<said)" "every thread named 'compactor' is compared"
	expect_failure 2 pod ioledger diff t.db u.db --pod web-7d4b9c8f6-x2x9z
}

test_export_and_redact_keep_the_columns() {
	local columns="SELECT role, container_name, pod, pod_namespace, container_pid, path, container_path FROM disk_io"
	make_node
	ioledger export t.db -o all.csv
	ioledger import all.csv -o again.db
	expect_equal "after a round trip" "$(sqlite3 again.db "$columns")" "$(sqlite3 t.db "$columns")"
	sqlite3 t.db "UPDATE thread SET command_line = 'postgres: orders'"
	ioledger redact t.db -o r.db
	expect_sql r.db "$columns WHERE io_id = 1" "role1|container2|pod1|namespace1|7|NULL|/name1/name2/name3"
	expect_equal "names left" "$(grep -acE 'orders|shop|checkpointer|x2x9z|/data|app\.log' r.db)" 0
}
