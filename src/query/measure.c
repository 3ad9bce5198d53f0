/* A column with an aggregate: how it is written, named and titled. */
#include <ctype.h>

#include "base/percentile.h"
#include "base/suggest.h"
#include "base/text.h"
#include "query/plan.h"

static const struct {
	const char *name, *title;
	bool takes_text;
} aggregates[] = {
	[AGGREGATE_SAME] = { "same", "Same", true },
	[AGGREGATE_SUM] = { "sum", "Sum" },
	[AGGREGATE_MIN] = { "min", "Min" },
	[AGGREGATE_MAX] = { "max", "Max" },
	[AGGREGATE_AVG] = { "avg", "Avg" },
	[AGGREGATE_COUNT] = { "count", "Count", true },
	[AGGREGATE_DISTINCT] = { "distinct", "Distinct", true },
	[AGGREGATE_STDDEV] = { "stddev", "Stddev" },
	[AGGREGATE_SHARE] = { "share", "%" },
	[AGGREGATE_RATE] = { "rate", "Rate" },
	[AGGREGATE_PERCENTILE] = { "pN" },
	[AGGREGATE_RATIO] = { "ratio", "Ratio" },
};

const char *aggregate_name(enum aggregate aggregate)
{
	return aggregates[aggregate].name;
}

static struct error *parse_percentile(const char *word, int64_t *percentile)
{
	const char *next = word + 1;
	for (*percentile = 0; isdigit((unsigned char)*next) && *percentile <= 100 * PERCENT; next++)
		*percentile = *percentile * 10 + (*next - '0') * PERCENT;
	if (*next == '.')
		next++;
	for (int64_t place = PERCENT / 10; place && isdigit((unsigned char)*next); place /= 10)
		*percentile += (*next++ - '0') * place;
	if (*next || *percentile > 100 * PERCENT)
		return error_usage(
			"'%s' is not a percentile; write p0 to p100, such as p99 or p99.9", word);
	return NULL;
}

static struct error *parse_aggregate(const char *word, struct measure *measure)
{
	if (word[0] == 'p' && isdigit((unsigned char)word[1])) {
		measure->aggregate = AGGREGATE_PERCENTILE;
		return parse_percentile(word, &measure->percentile);
	}
	struct suggestion suggestion = { .typed = word };
	for (int aggregate = 0; aggregate < AGGREGATE_PERCENTILE; aggregate++) {
		measure->aggregate = aggregate;
		if (strcmp(word, aggregates[aggregate].name) == 0)
			return NULL;
		suggestion_offer(&suggestion, aggregates[aggregate].name);
	}
	if (strcmp(word, "mean") == 0 || strcmp(word, "median") == 0)
		suggestion.best = strcmp(word, "mean") == 0 ? "avg" : "p50";
	return suggestion_error(&suggestion, "aggregate",
				"use sum, min, max, avg, count, distinct, stddev, share, rate, "
				"same, or a percentile such as p99");
}

struct error *measure_parse(enum table_id table, char *text, struct measure *measure)
{
	char *word = text;
	const char *name = strsep(&word, ":");
	*measure = (struct measure){ 0 };
	TRY(column_find(table, name, &measure->column));
	if (measure->column->traits & COLUMN_ONLY_GROUPS)
		return error_usage("%s is only for grouping; put it in --by", name);
	measure->aggregate = measure->column->aggregate;
	if (word && measure->column->get_divisor)
		return error_usage("%s is a ratio already, and takes no aggregate", name);
	if (word)
		TRY(parse_aggregate(word, measure));
	if (measure->column->field.unit == UNIT_TEXT && !aggregates[measure->aggregate].takes_text)
		return error_usage("%s is text, which has no %s; use %s:distinct or %s:count", name,
				   word, name, name);
	return NULL;
}

static enum unit result_unit(const struct measure *measure)
{
	enum unit unit = measure->column->field.unit;
	switch (measure->aggregate) {
	case AGGREGATE_COUNT:
	case AGGREGATE_DISTINCT:
		return UNIT_COUNT;
	case AGGREGATE_SHARE:
		return UNIT_PERCENT;
	case AGGREGATE_RATE:
		return unit == UNIT_DURATION ? UNIT_PERCENT :
		       unit == UNIT_BYTES    ? UNIT_BYTES_PER_SECOND :
					       UNIT_PER_SECOND;
	case AGGREGATE_STDDEV:
		return unit == UNIT_INSTANT ? UNIT_DURATION :
		       unit == UNIT_OFFSET  ? UNIT_BYTES :
					      unit;
	default:
		return unit;
	}
}

static struct short_text percentile_word(int64_t percentile)
{
	struct short_text word;
	char *end = word.text + snprintf(word.text, sizeof(word.text), "p%d.%06d",
					 (int)(percentile / PERCENT), (int)(percentile % PERCENT));
	while (end[-1] == '0')
		end--;
	end[-(end[-1] == '.')] = '\0';
	return word;
}

struct short_text measure_aggregate_word(const struct measure *measure)
{
	struct short_text word = percentile_word(measure->percentile);
	if (measure->aggregate != AGGREGATE_PERCENTILE)
		snprintf(word.text, sizeof(word.text), "%s", aggregate_name(measure->aggregate));
	return word;
}

struct short_text measure_spec(const struct measure *measure)
{
	struct short_text spec;
	bool is_plain = column_is(measure->column, measure->field.name);
	snprintf(spec.text, sizeof(spec.text), "%.19s%s%.11s", measure->column->field.name,
		 is_plain ? "" : ":", is_plain ? "" : measure_aggregate_word(measure).text);
	return spec;
}

static const char *rate_title(const struct column *column)
{
	if (column_is(column, "requests"))
		return "IOPS";
	if (column == column_named(TABLE_IO_WAIT, "count"))
		return "Waits/s";
	return column_is(column, "count")     ? (column->field.wpa_title ? "IOPS" : "Calls/s") :
	       column_is(column, "size")      ? "Throughput" :
	       column_is(column, "busy_time") ? "Utilization" :
						NULL;
}

static struct error *keep_joined(struct pool *texts, const char *first, char joint,
				 const char *second, const char **kept)
{
	AUTO_FREE char *text = text_format("%s%c%s", first, joint, second);
	return text ? pool_keep(texts, text, kept) : error_no_memory();
}

struct error *measure_describe(struct measure *measure, bool spelt_out, struct pool *texts)
{
	const struct field *plain = &measure->column->field;
	struct field *field = &measure->field;
	*field = *plain;
	field->unit = result_unit(measure);
	if (measure->aggregate == measure->column->aggregate && !spelt_out)
		return NULL;
	struct short_text percentile = percentile_word(measure->percentile);
	const char *word = aggregates[measure->aggregate].title;
	TRY(keep_joined(texts, plain->title, ' ', word ? word : percentile.text, &field->title));
	if (plain->wpa_title)
		TRY(keep_joined(texts, plain->wpa_title, ' ', word ? word : percentile.text,
				&field->wpa_title));
	if (measure->aggregate == AGGREGATE_RATE && rate_title(measure->column))
		field->title = rate_title(measure->column);
	if (measure->aggregate == AGGREGATE_SHARE)
		TRY(keep_joined(texts, plain->title, ' ', "Share", &field->wpa_title));
	char *point = strchr(percentile.text, '.');
	if (point)
		*point = '_';
	return keep_joined(texts, plain->name, '_',
			   word ? aggregate_name(measure->aggregate) : percentile.text,
			   &field->name);
}
