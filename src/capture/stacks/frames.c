#include "capture/stacks/frames.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "capture/symbols/function_name.h"

#define BROKEN "BROKEN"

bool frames_add(struct frames *frames, const char *module, const char *function)
{
	if (frames->count == MAX_FRAMES)
		return false;
	frames->items[frames->count++] =
		(struct frame){ module ? module : "?", function ? function : "?" };
	return true;
}

size_t frames_format(const struct frames *frames, char text[MAX_STACK_TEXT])
{
	size_t fitting = 0;
	for (size_t length = strlen(BROKEN); fitting < frames->count; fitting++) {
		const struct frame *frame = &frames->items[fitting];
		length += strlen(";!") + strlen(frame->module) + strlen(frame->function);
		if (length >= MAX_STACK_TEXT)
			break;
	}
	char *end = frames->broken || fitting < frames->count ? stpcpy(text, BROKEN) : text;
	while (fitting--) {
		if (end != text)
			*end++ = ';';
		end = stpcpy(end, frames->items[fitting].module);
		*end++ = '!';
		end = stpcpy(end, frames->items[fitting].function);
	}
	return end - text;
}

void kernel_names_forget(struct kernel_names *names)
{
	for (size_t i = 0; i < names->by_address.count; i++) {
		struct kernel_site *site = map_value_at(&names->by_address, i);
		free(site->module);
		free(site->function);
	}
	map_clear(&names->by_address);
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	while (*prefixes && !text_starts_with(text, *prefixes))
		prefixes++;
	return *prefixes;
}

/* The kernel says "function", "function [module]", or the address. */
static struct error *name_address(const struct address_namer *namer, uint64_t address,
				  char text[KERNEL_NAME_BYTES])
{
	if (namer->symbols) {
		const char *name = kernel_symbols_name(namer->symbols, address);
		snprintf(text, KERNEL_NAME_BYTES, "%s", name ? name : "0x");
		return NULL;
	}
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof(address));
	if (bpf_prog_test_run_opts(namer->program_fd, &run) != 0 || run.retval ||
	    bpf_map_lookup_elem(namer->map_fd, &(__u32){ 0 }, text) != 0)
		return error_system(errno, "cannot name the kernel's functions");
	return NULL;
}

static struct error *describe_address(const struct kernel_names *names, uint64_t address,
				      struct kernel_site *site)
{
	static const char *const tracers[] = { "0x",	       "bpf_",
					       "__bpf_",       "__traceiter_",
					       "__probestub_", "trace_",
					       "__do_trace_",  NULL };
	static const char *const entries[] = {
		"entry_", "asm_", "el0", "ret_from_fork", "common_startup", "secondary_startup",
		NULL
	};
	char text[KERNEL_NAME_BYTES];
	TRY(name_address(&names->namer, address, text));
	site->is_tracer = starts_with_any(text, tracers);
	site->is_entry = starts_with_any(text, entries);
	if (text_starts_with(text, "0x"))
		return NULL;
	char *module = strstr(text, " [");
	if (module) {
		*module = '\0';
		module += strlen(" [");
		site->module = strndup(module, strcspn(module, " ]"));
	}
	site->function = module && !site->module ? NULL : function_name(text);
	return site->function ? NULL : error_no_memory();
}

static struct error *find_site(struct kernel_names *names, uint64_t address,
			       const struct kernel_site **result)
{
	bool added;
	struct kernel_site *site = map_put(&names->by_address, &address, &added);
	if (!site)
		return error_no_memory();
	*result = site;
	struct error *error = added ? describe_address(names, address, site) : NULL;
	if (error) {
		free(site->module);
		map_remove(&names->by_address, &address);
	}
	return error;
}

struct error *add_kernel_frames(struct kernel_names *names, const __u64 *addresses, size_t count,
				struct frames *frames)
{
	frames->broken = true;
	for (size_t i = 0; i < count; i++) {
		const struct kernel_site *site;
		/* A call that never returns may be its function's last instruction. */
		TRY(find_site(names, addresses[i] - 1, &site));
		if (frames->count || !site->is_tracer)
			frames_add(frames, site->module ? site->module : "kernel", site->function);
		frames->broken = !site->is_entry;
	}
	return NULL;
}
