#include "analysis/weights.h"

#include <math.h>

#include "output/numbers.h"

#define BLANK ((struct cell){ CELL_BLANK })

struct error *scale_add(struct scale *scale, enum side side, struct weight weight)
{
	struct weight *total = &scale->total.of[side];
	if (weight.count < 0 ||
	    __builtin_add_overflow(total->amount, weight.amount, &total->amount) ||
	    __builtin_add_overflow(total->count, weight.count, &total->count) ||
	    __builtin_add_overflow(total->requests, weight.requests, &total->requests))
		return error_new("the sum of %s does not fit 64 bits; select less",
				 scale->metric->field.name);
	return NULL;
}

/* Multiplied out, so that a row that keeps step with the work changes by exactly 0. */
static double scaled_change(const struct scale *scale, int64_t base, int64_t test)
{
	long double base_work = scale->work[SIDE_BASE], test_work = scale->work[SIDE_TEST];
	return (double)((test * base_work - base * test_work) / (base_work * test_work));
}

double change_of(const struct scale *scale, const struct weights *weights)
{
	return scaled_change(scale, weights->of[SIDE_BASE].amount, weights->of[SIDE_TEST].amount);
}

double count_change_of(const struct scale *scale, const struct weights *weights)
{
	return scaled_change(scale, weights->of[SIDE_BASE].count, weights->of[SIDE_TEST].count);
}

int compare_weights(const struct scale *scale, const struct weights *a, const struct weights *b)
{
	double a_change = change_of(scale, a), b_change = change_of(scale, b);
	int order = COMPARE(fabs(b_change), fabs(a_change));
	if (!order)
		order = COMPARE(b_change, a_change);
	if (!order)
		order = COMPARE(fabs(count_change_of(scale, b)), fabs(count_change_of(scale, a)));
	return order ? order : COMPARE(b->of[SIDE_TEST].amount, a->of[SIDE_TEST].amount);
}

struct short_text format_amount(const struct scale *scale, double amount)
{
	bool is_whole = amount == floor(amount) && fabs(amount) < 1e18;
	struct cell cell = is_whole ? integer_cell((int64_t)amount) : real_cell(amount);
	return human_number(cell, scale->metric->field.unit);
}

struct short_text rest_label(int64_t count, bool for_people)
{
	struct short_text label = { "[rest]" };
	if (for_people)
		snprintf(label.text, sizeof(label.text), "[%.24s more]", format_count(count).text);
	return label;
}

/* Fields and cells are listed by the same code, so that they cannot fall out of step. */
struct row_builder {
	const struct scale *scale;
	struct weight_style style;
	bool has_inclusive, has_exclusive; /* in this row */
	struct field *fields;
	struct cell *cells;
	size_t count;
};

static void add(struct row_builder *builder, const char *name, const char *title, enum unit unit,
		struct cell cell)
{
	builder->fields[builder->count] = (struct field){ name, title, .unit = unit };
	builder->cells[builder->count++] = builder->has_inclusive ? cell : BLANK;
}

static void add_own(struct row_builder *builder, const char *name, const char *title,
		    enum unit unit, struct cell cell)
{
	add(builder, name, title, unit, cell);
	builder->cells[builder->count - 1] = builder->has_exclusive ? cell : BLANK;
}

static struct cell percent_cell(double part, double whole)
{
	return whole != 0 ? real_cell(100 * part / whole) : BLANK;
}

static void list_profile(struct row_builder *builder, const struct weights *inclusive,
			 const struct weights *exclusive)
{
	const struct scale *scale = builder->scale;
	enum unit unit = scale->metric->field.unit;
	double total = (double)scale->total.of[SIDE_TEST].amount;
	struct weight all = inclusive->of[SIDE_TEST], own = exclusive->of[SIDE_TEST];
	if (builder->style.has_exclusive) {
		add_own(builder, "exclusive", "Exc", unit, integer_cell(own.amount));
		add_own(builder, "exclusive_share", "Exc %", UNIT_PERCENT,
			percent_cell((double)own.amount, total));
	}
	add(builder, "inclusive", "Inc", unit, integer_cell(all.amount));
	add(builder, "inclusive_share", "Inc %", UNIT_PERCENT,
	    percent_cell((double)all.amount, total));
	if (unit == UNIT_COUNT)
		return;
	if (builder->style.has_exclusive && !builder->style.for_people)
		add_own(builder, "exclusive_count", "Exc Count", UNIT_COUNT,
			integer_cell(own.count));
	add(builder, "inclusive_count", "Inc Count", UNIT_COUNT, integer_cell(all.count));
}

static bool is_divided(const struct scale *scale)
{
	return scale->work[SIDE_BASE] != 1 || scale->work[SIDE_TEST] != 1;
}

static struct cell side_cell(const struct scale *scale, enum side side, int64_t value)
{
	return is_divided(scale) ? real_cell((double)value / scale->work[side]) :
				   integer_cell(value);
}

static struct cell change_cell(const struct scale *scale, int64_t base, int64_t test)
{
	return is_divided(scale) ? real_cell(scaled_change(scale, base, test)) :
				   integer_cell(test - base);
}

static const char *status_of(const struct weights *weights)
{
	enum side side = lacking_side(weights);
	if (side == SIDE_COUNT)
		return NULL;
	return weights->elsewhere & BIT(side) ? "elsewhere" :
	       side == SIDE_BASE	      ? "new" :
						"vanished";
}

static void list_comparison(struct row_builder *builder, const struct weights *inclusive,
			    const struct weights *exclusive)
{
	const struct scale *scale = builder->scale;
	enum unit unit = scale->metric->field.unit;
	struct weight base = inclusive->of[SIDE_BASE], test = inclusive->of[SIDE_TEST];
	double change = change_of(scale, inclusive);
	const char *status = status_of(inclusive);
	bool for_people = builder->style.for_people;
	add(builder, "base", "Base", unit, side_cell(scale, SIDE_BASE, base.amount));
	add(builder, "test", "Test", unit, side_cell(scale, SIDE_TEST, test.amount));
	add(builder, "change", "Change", unit, change_cell(scale, base.amount, test.amount));
	add(builder, "growth", "Growth", UNIT_PERCENT,
	    status && for_people ? text_cell(status) :
				   percent_cell(change, amount_of(scale, inclusive, SIDE_BASE)));
	add(builder, "share", "Share", UNIT_PERCENT,
	    percent_cell(change, change_of(scale, &scale->total)));
	if (builder->style.has_exclusive)
		add_own(builder, "exclusive_change", "Exc Change", unit,
			change_cell(scale, exclusive->of[SIDE_BASE].amount,
				    exclusive->of[SIDE_TEST].amount));
	if (unit != UNIT_COUNT && !for_people) {
		add(builder, "base_count", "Base Count", UNIT_COUNT,
		    side_cell(scale, SIDE_BASE, base.count));
		add(builder, "test_count", "Test Count", UNIT_COUNT,
		    side_cell(scale, SIDE_TEST, test.count));
	}
	if (unit != UNIT_COUNT && builder->style.shows_requests)
		add(builder, "request_change", "Request Change", UNIT_COUNT,
		    change_cell(scale, base.requests, test.requests));
	else if (unit != UNIT_COUNT)
		add(builder, "count_change", "Count Change", UNIT_COUNT,
		    change_cell(scale, base.count, test.count));
	if (!for_people)
		add(builder, "status", "Status", UNIT_TEXT, status ? text_cell(status) : BLANK);
}

static size_t list(struct row_builder *builder, const struct weights *inclusive,
		   const struct weights *exclusive)
{
	static const struct weights none;
	builder->has_inclusive = inclusive;
	builder->has_exclusive = exclusive;
	(builder->scale->compares ? list_comparison : list_profile)(
		builder, inclusive ? inclusive : &none, exclusive ? exclusive : &none);
	return builder->count;
}

size_t weight_fields(const struct scale *scale, struct weight_style style, struct field *fields)
{
	struct cell unused[MAX_WEIGHT_CELLS];
	return list(&(struct row_builder){ scale, style, .fields = fields, .cells = unused }, NULL,
		    NULL);
}

void weight_cells(const struct scale *scale, struct weight_style style,
		  const struct weights *inclusive, const struct weights *exclusive,
		  struct cell *cells)
{
	struct field unused[MAX_WEIGHT_CELLS];
	list(&(struct row_builder){ scale, style, .fields = unused, .cells = cells }, inclusive,
	     exclusive);
}
