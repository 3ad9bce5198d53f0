#include "capture/bpf_features.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/utsname.h>

#include "base/cleanup.h"
#include "base/numbers.h"

static int load_probe(const struct bpf_insn *code, size_t count)
{
	return bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", code, count, NULL);
}

/* On arm64 the verifier accepted it before the JIT compiler did. */
bool kernel_has_atomic_exchange(void)
{
	const struct bpf_insn code[] = {
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0 },
		{ BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_0, -8 },
		{ BPF_STX | BPF_ATOMIC | BPF_DW, BPF_REG_10, BPF_REG_0, -8, BPF_XCHG },
		{ BPF_JMP | BPF_EXIT },
	};
	AUTO_CLOSE int fd = load_probe(code, ARRAY_SIZE(code));
	return fd >= 0;
}

bool kernel_has_casts(const struct kernel_types *types)
{
	int function = btf__find_by_name_kind(types->vmlinux, "bpf_rdonly_cast", BTF_KIND_FUNC);
	int type = btf__find_by_name_kind(types->vmlinux, "timespec64", BTF_KIND_STRUCT);
	const struct bpf_insn code[] = {
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_1 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_2, .imm = type },
		{ BPF_JMP | BPF_CALL, .src_reg = BPF_PSEUDO_KFUNC_CALL, .imm = function },
		{ BPF_LDX | BPF_MEM | BPF_W, BPF_REG_0, BPF_REG_0 },
		{ BPF_JMP | BPF_EXIT },
	};
	AUTO_CLOSE int fd = function > 0 && type > 0 ? load_probe(code, ARRAY_SIZE(code)) : -1;
	return fd >= 0;
}

bool kernel_is_real_time(void)
{
	struct utsname system;
	uname(&system);
	return strstr(system.version, "PREEMPT_RT");
}

/* A kernel that preempts probes pins the task to its CPU instead, and a probe can see that. */
bool kernel_preempts_probes(const struct kernel_types *types)
{
	if (kernel_is_real_time())
		return true;
	if (types->migration_disabled_offset < 0)
		return false;
	uint16_t migration_disabled = 0;
	AUTO_CLOSE int map = bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, sizeof(uint32_t),
					    sizeof(migration_disabled), 1, NULL);
	/* It copies current->migration_disabled into the map. */
	const struct bpf_insn code[] = {
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_get_current_task },
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_3, BPF_REG_0 },
		{ BPF_ALU64 | BPF_ADD, BPF_REG_3, .imm = types->migration_disabled_offset },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_2, .imm = sizeof(migration_disabled) },
		{ BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, .imm = map },
		{ 0 },
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_kernel },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0 },
		{ BPF_JMP | BPF_EXIT },
	};
	AUTO_CLOSE int program = load_probe(code, ARRAY_SIZE(code));
	AUTO_CLOSE int link = bpf_raw_tracepoint_open("task_rename", program);
	char name[16];
	/* Twins are right on any kernel, and only cost more, so they are used when in doubt. */
	return link < 0 || prctl(PR_GET_NAME, name) != 0 || prctl(PR_SET_NAME, name) != 0 ||
	       bpf_map_lookup_elem(map, &(uint32_t){ 0 }, &migration_disabled) != 0 ||
	       migration_disabled;
}
