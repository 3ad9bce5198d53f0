#include "analysis/frames.h"

#include <fnmatch.h>

#include "base/text.h"

struct error *frames_open(struct frames *frames, const struct stack_rules *rules)
{
	TRY(name_rules_parse_groups(&frames->group, rules->group));
	TRY(name_rules_parse_patterns(&frames->fold, "--fold-pats", rules->fold));
	TRY(name_rules_parse_patterns(&frames->include, "--inc-pats", rules->include));
	return name_rules_parse_patterns(&frames->exclude, "--exc-pats", rules->exclude);
}

void frames_close(struct frames *frames)
{
	name_rules_free(&frames->group);
	name_rules_free(&frames->fold);
	name_rules_free(&frames->include);
	name_rules_free(&frames->exclude);
	pool_free(&frames->names);
	pool_free(&frames->groups);
	vector_free(&frames->kinds);
	for (int place = 0; place < FRAME_PLACE_COUNT; place++) {
		pool_free(&frames->recorded[place]);
		vector_free(&frames->resolved[place]);
	}
}

static enum frame_kind kind_of(const char *name, enum frame_place place)
{
	/* The Windows names are for stacks imported from WPA. */
	static const struct {
		const char *glob;
		enum frame_kind kind;
	} modules[] = {
		{ "kernel", FRAME_KERNEL },   { "ntoskrnl.exe", FRAME_KERNEL },
		{ "*.sys", FRAME_KERNEL },    { "*.so", FRAME_LIBRARY },
		{ "*.so.*", FRAME_LIBRARY },  { "*.dll", FRAME_LIBRARY },
		{ "\\[*\\]", FRAME_LIBRARY }, { "\\?", FRAME_LIBRARY },
	};
	if (place == AMONG_LABELS)
		return FRAME_LABEL;
	if (strcmp(name, "BROKEN") == 0)
		return FRAME_BROKEN;
	if (place == IN_KERNEL)
		return FRAME_KERNEL;
	char module[NAME_MAX + 1];
	snprintf(module, sizeof(module), "%.*s", (int)MIN(strcspn(name, "!"), NAME_MAX), name);
	for (size_t i = 0; i < ARRAY_SIZE(modules); i++) {
		if (fnmatch(modules[i].glob, module, FNM_CASEFOLD) == 0)
			return modules[i].kind;
	}
	return FRAME_APP;
}

struct error *frames_add_name(struct frames *frames, const char *name, enum frame_kind kind,
			      uint32_t *id)
{
	int64_t added;
	TRY(pool_add(&frames->names, name, &added));
	*id = added;
	return *id == frames->kinds.count ? vector_push(&frames->kinds, kind) : NULL;
}

static struct error *judge(struct frames *frames, const char *name, enum frame_kind kind,
			   struct frame *frame)
{
	struct name_group group;
	TRY(name_rules_group(&frames->group, name, kind == FRAME_APP ? NAME_OF_APP : NAME_OTHER,
			     &group));
	*frame = (struct frame){ .kind = kind, .keeps_entry = group.keeps_entry };
	AUTO_FREE char *entry = NULL;
	if (group.name) {
		int64_t id;
		TRY(pool_add(&frames->groups, group.name, &id));
		frame->group = id + 1;
		if (group.keeps_entry && !(entry = text_format("%s <<%s>>", group.name, name)))
			return error_no_memory();
		name = entry ? entry : group.name;
	}
	uint64_t excludes, folds;
	TRY(name_rules_match(&frames->exclude, name, &excludes));
	TRY(name_rules_match(&frames->fold, name, &folds));
	TRY(name_rules_match(&frames->include, name, &frame->includes));
	frame->is_excluded = excludes;
	frame->is_folded = folds;
	return frames_add_name(frames, name, kind, &frame->name);
}

struct error *frames_find(struct frames *frames, const char *text, size_t length,
			  enum frame_place place, struct frame *frame)
{
	int64_t id;
	TRY(pool_add_bytes(&frames->recorded[place], text, length, &id));
	if ((size_t)id < frames->resolved[place].count) {
		*frame = frames->resolved[place].items[id];
		return NULL;
	}
	const char *name = pool_text(&frames->recorded[place], id);
	TRY(judge(frames, name, kind_of(name, place), frame));
	return vector_push(&frames->resolved[place], *frame);
}

struct error *frames_note_unused_rules(const struct frames *frames, struct remarks *remarks)
{
	TRY(name_rules_note_unused(&frames->group, remarks));
	TRY(name_rules_note_unused(&frames->exclude, remarks));
	TRY(name_rules_note_unused(&frames->fold, remarks));
	return name_rules_note_unused(&frames->include, remarks);
}
