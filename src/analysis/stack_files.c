#include "analysis/stack_files.h"

#include "base/text.h"
#include "output/markup.h"
#include "output/numbers.h"

static void put_amount(FILE *file, const struct scale *scale, const struct weights *weights,
		       enum side side)
{
	struct cell cell = scale->work[side] == 1 ? integer_cell(weights->of[side].amount) :
						    real_cell(amount_of(scale, weights, side));
	char text[NUMBER_ROOM];
	fwrite(text, 1, put_plain_number(text, &cell, UNIT_COUNT, false) - text, file);
}

/* The format has no quoting, so a name may hold neither a line break nor the separator. */
static struct error *make_folded_names(const struct profile *profile, struct pool *texts,
				       const char **names)
{
	for (size_t i = 0; i < profile_name_count(profile); i++) {
		AUTO_FREE char *name = text_for_terminal(profile_name(profile, i));
		if (!name)
			return error_no_memory();
		for (char *at = name; (at = strchr(at, ';'));)
			*at = ':';
		TRY(pool_keep(texts, name, &names[i]));
	}
	return NULL;
}

struct error *profile_write_folded(const struct profile *profile, FILE *file)
{
	AUTO_POOL struct pool texts = { 0 };
	AUTO_FREE const char **names = calloc(profile_name_count(profile) + 1, sizeof(*names));
	if (!names)
		return error_no_memory();
	TRY(make_folded_names(profile, &texts, names));
	vector_for_each(stack, &profile->stacks) {
		if (!stack->weights.of[SIDE_BASE].amount && !stack->weights.of[SIDE_TEST].amount)
			continue;
		for (size_t i = 0; i < stack->depth; i++) {
			fputs(i ? ";" : "", file);
			fputs(names[stack_names(profile, stack)[i]], file);
		}
		for (int side = !profile->scale.compares; side < SIDE_COUNT; side++) {
			putc(' ', file);
			put_amount(file, &profile->scale, &stack->weights, side);
		}
		putc('\n', file);
	}
	return NULL;
}

/* `numbers` gives each name's place in the file's list of frames. */
static void put_side(const struct profile *profile, enum side side, const uint32_t *numbers,
		     FILE *file)
{
	const struct scale *scale = &profile->scale;
	enum unit unit = scale->metric->field.unit;
	fprintf(file,
		"{\"type\": \"sampled\", \"name\": \"%s%s\", \"unit\": \"%s\",\n\"samples\": [",
		scale->metric->field.name,
		!scale->compares  ? "" :
		side == SIDE_BASE ? " in the base" :
				    " in the test",
		unit == UNIT_BYTES    ? "bytes" :
		unit == UNIT_DURATION ? "nanoseconds" :
					"none");
	struct weights total = { 0 };
	vector_for_each(stack, &profile->stacks) {
		if (!stack->weights.of[side].amount)
			continue;
		fputs(total.of[side].amount ? ",\n[" : "\n[", file);
		for (size_t i = 0; i < stack->depth; i++)
			fprintf(file, "%s%u", i ? "," : "",
				numbers[stack_names(profile, stack)[i]]);
		putc(']', file);
		weights_add(&total, &stack->weights);
	}
	fputs("],\n\"weights\": [", file);
	const char *separator = "";
	vector_for_each(stack, &profile->stacks) {
		if (!stack->weights.of[side].amount)
			continue;
		fputs(separator, file);
		put_amount(file, scale, &stack->weights, side);
		separator = ",";
	}
	fputs("],\n\"startValue\": 0, \"endValue\": ", file);
	put_amount(file, scale, &total, side);
	putc('}', file);
}

struct error *profile_write_speedscope(const struct profile *profile, const char *title, FILE *file)
{
	AUTO_FREE struct name_total *totals = NULL;
	TRY(profile_total_names(profile, &totals));
	AUTO_FREE uint32_t *numbers = calloc(profile_name_count(profile) + 1, sizeof(*numbers));
	if (!numbers)
		return error_no_memory();
	fputs("{\"$schema\": \"https://www.speedscope.app/file-format-schema.json\",\n"
	      "\"exporter\": \"ioledger " IOLEDGER_VERSION "\", \"name\": ",
	      file);
	put_json_string(file, title);
	fputs(",\n\"shared\": {\"frames\": [", file);
	/* Names that the rules took away are left out: the file may be meant for others. */
	for (uint32_t name = 0, count = 0; name < profile_name_count(profile); name++) {
		if (!totals[name].last_stack)
			continue;
		fputs(count ? ",\n{\"name\": " : "\n{\"name\": ", file);
		put_json_string(file, profile_name(profile, name));
		putc('}', file);
		numbers[name] = count++;
	}
	fputs("]},\n\"profiles\": [", file);
	if (profile->scale.compares) {
		put_side(profile, SIDE_BASE, numbers, file);
		fputs(",\n", file);
	}
	put_side(profile, SIDE_TEST, numbers, file);
	fputs("]}\n", file);
	return NULL;
}
