#include "cli/top/print.h"

#include <errno.h>

#include "cli/analysis.h"
#include "cli/messages.h"
#include "query/describe.h"
#include "recorder/wait_notice.h"
#include "top/interval_builder.h"

static const struct field interval_fields[] = {
	{ "time", "Time" },
	{ "interval", "Interval", .unit = UNIT_INSTANT },
	{ "interval_length", "Interval Length", .unit = UNIT_DURATION },
};

struct printer {
	struct feed *feed;
	const struct view_state *view;
	const struct sheet_style *style;
	int64_t count, printed;
	bool has_noted_loops;
	const char *path; /* NULL for stdout, whose reader may take its time */
	struct wait_notice notice;
	/* For programs: one sheet, whose rows begin with the interval's fields. */
	const struct row_sink *sheet;
	VECTOR(struct cell) cells;
};

static struct error *begin_stream(void *target, const struct field *fields, size_t count)
{
	struct printer *printer = target;
	if (printer->printed)
		return NULL;
	AUTO_VECTOR VECTOR(struct field) all = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(interval_fields); i++)
		TRY(vector_push(&all, interval_fields[i]));
	for (size_t i = 0; i < count; i++) {
		TRY(vector_push(&all, fields[i]));
		TRY(vector_push(&printer->cells, (struct cell){ CELL_NULL }));
	}
	return printer->sheet->begin(printer->sheet->target, all.items, all.count);
}

static struct error *add_to_stream(void *target, const struct row *row)
{
	struct printer *printer = target;
	for (size_t i = ARRAY_SIZE(interval_fields); i < printer->cells.count; i++)
		printer->cells.items[i] = row->cells[i - ARRAY_SIZE(interval_fields)];
	return printer->sheet->row(printer->sheet->target, &(struct row){ printer->cells.items });
}

static struct error *put_rows(struct printer *printer, const struct interval *interval,
			      const struct pivot *pivot)
{
	struct short_text time = format_wall_clock(interval->unix_ns, "%FT%T%z");
	TRY(vector_reserve(&printer->cells, ARRAY_SIZE(interval_fields)));
	printer->cells.count = MAX(printer->cells.count, ARRAY_SIZE(interval_fields));
	printer->cells.items[0] = text_cell(time.text);
	printer->cells.items[1] = integer_cell(interval->from_ns);
	printer->cells.items[2] = integer_cell(interval->to_ns - interval->from_ns);
	return pivot_emit(pivot, LAYOUT_LEAVES,
			  &(struct row_sink){ printer, begin_stream, add_to_stream });
}

static struct error *put_table(const struct printer *printer, const struct interval *interval,
			       const struct pivot *pivot, FILE *file)
{
	fprintf(file, "%s%s, for %s\n%s", printer->printed ? "\n" : "",
		format_wall_clock(interval->unix_ns, "%F %T").text,
		format_duration(interval->to_ns - interval->from_ns).text,
		printer->style->format == FORMAT_MARKDOWN ? "\n" : "");
	return WRITE_SHEET(printer->style, file, sink, pivot_emit(pivot, LAYOUT_OUTLINE, sink));
}

static struct error *say_remarks(struct printer *printer, const struct interval *interval)
{
	AUTO_REMARKS struct remarks warnings = { 0 }, notes = { 0 };
	if (interval->skipped)
		TRY(ADD_REMARK(&warnings, "%s interval%s left out, since the output fell behind",
			       format_count(interval->skipped).text,
			       interval->skipped == 1 ? " was" : "s were"));
	TRY(interval_warnings(interval, printer->view->table, &warnings));
	vector_for_each(warning, &warnings.list)
		say_warning("%s: %s", format_wall_clock(interval->unix_ns, "%T").text, *warning);
	if (!printer->has_noted_loops)
		TRY(loop_device_notes(interval->dataset, printer->view->selection, &notes));
	printer->has_noted_loops |= notes.list.count > 0;
	say_notes(&notes);
	return NULL;
}

static void begin_writing(struct printer *printer)
{
	if (printer->path)
		wait_notice_begin(&printer->notice, "%s to be written", printer->path);
}

static struct error *put_interval(struct printer *printer, const struct interval *interval,
				  FILE *file)
{
	AUTO(pivot_free) struct pivot *pivot = NULL;
	TRY(view_state_pivot(printer->view, interval, !printer->sheet, &pivot));
	begin_writing(printer);
	TRY(printer->sheet ? put_rows(printer, interval, pivot) :
			     put_table(printer, interval, pivot, file));
	if (fflush(file) != 0)
		return error_system(errno, "cannot write the output");
	wait_notice_end(&printer->notice);
	printer->printed++;
	return say_remarks(printer, interval);
}

static struct error *skip_row(void *target, const struct row *row)
{
	(void)target, (void)row;
	return NULL;
}

/* Even if no interval has ended, CSV has its header and JSON its array. */
static struct error *put_no_rows(struct printer *printer)
{
	AUTO(interval_free) struct interval *interval = NULL;
	AUTO(pivot_free) struct pivot *pivot = NULL;
	TRY(empty_interval(&interval));
	TRY(view_state_pivot(printer->view, interval, false, &pivot));
	return pivot_emit(pivot, LAYOUT_LEAVES,
			  &(struct row_sink){ printer, begin_stream, skip_row });
}

static struct error *put_intervals(struct printer *printer, FILE *file,
				   const struct row_sink *sheet)
{
	printer->sheet = sheet;
	wait_notice_end(&printer->notice);
	for (bool ended = false;
	     !ended && (!printer->count || printer->printed < printer->count);) {
		AUTO(interval_free) struct interval *interval = feed_next(printer->feed, &ended);
		if (interval)
			TRY(put_interval(printer, interval, file));
		else if (!ended)
			poll(&(struct pollfd){ feed_fd(printer->feed), POLLIN }, 1, -1);
	}
	begin_writing(printer);
	return sheet && !printer->printed ? put_no_rows(printer) : NULL;
}

struct error *print_intervals(struct feed *feed, const struct view_state *view,
			      const struct result_settings *results, int64_t count)
{
	struct printer printer = {
		feed, view, &results->style, count, .path = results->path, .notice.print = say
	};
	begin_writing(&printer);
	struct error *error = WRITE_FILE(results->path, file,
					 format_is_for_people(printer.style->format) ?
						 put_intervals(&printer, file, NULL) :
						 WRITE_SHEET(printer.style, file, sink,
							     put_intervals(&printer, file, sink)));
	wait_notice_end(&printer.notice);
	vector_free(&printer.cells);
	return error;
}
