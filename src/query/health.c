#include "query/health.h"

#include "store/info_keys.h"

void remarks_free(struct remarks *remarks)
{
	vector_for_each(remark, &remarks->list)
		free(*remark);
	vector_free(&remarks->list);
}

struct error *remarks_add(struct remarks *remarks, char *text)
{
	struct error *error = text ? vector_push(&remarks->list, text) : error_no_memory();
	if (error)
		free(text);
	return error;
}

enum verdict figure_verdict(const struct reconciled_figure *figure)
{
	if (!known(figure->kernel))
		return VERDICT_NOT_COUNTED;
	__int128 difference = (__int128)figure->traced - figure->kernel;
	if (!difference)
		return VERDICT_EQUAL;
	return MAX(difference, -difference) <= figure->slack ? VERDICT_WITHIN_SLACK :
							       VERDICT_DIFFERS;
}

bool differs_from_kernel(const struct trace_facts *facts)
{
	vector_for_each(figure, &facts->figures) {
		if (figure_verdict(figure) == VERDICT_DIFFERS)
			return true;
	}
	return false;
}

struct error *flaw_warnings(const struct trace *trace, struct remarks *remarks)
{
	const struct trace_facts *facts = trace_facts(trace);
	bool is_complete = trace_info_number(trace, INFO_COMPLETE) == 1;
	int64_t lost_ios = trace_info_number(trace, INFO_LOST_IOS);
	if (facts->missing_log)
		TRY(ADD_REMARK(
			remarks,
			"%s is incomplete: %s is missing, and without it the trace holds only "
			"the first %s; copy both files again from where they were made",
			facts->path, facts->missing_log, format_duration(facts->end_ns).text));
	else if (!is_complete)
		TRY(ADD_REMARK(remarks, "%s is incomplete: %s, and holds the first %s", facts->path,
			       facts->is_being_recorded ? "it is still being recorded" :
							  "its recording was cut short",
			       format_duration(facts->end_ns).text));
	if (lost_ios > 0)
		TRY(ADD_REMARK(remarks,
			       "%s lost %s I/O%s, so its totals are too low; "
			       "'ioledger info' says why",
			       facts->path, format_count(lost_ios).text, lost_ios == 1 ? "" : "s"));
	else if (is_complete && differs_from_kernel(facts))
		TRY(ADD_REMARK(remarks,
			       "the totals of %s differ from the kernel's; "
			       "'ioledger info' compares them",
			       facts->path));
	return NULL;
}

int64_t loss_count(const struct trace *trace, enum loss loss)
{
	return MAX(trace_info_number(trace, loss_counters[loss].key), 0);
}

struct error *warn_of_lost_calls(const struct trace *trace, struct remarks *remarks)
{
	const char *path = trace_facts(trace)->path;
	int64_t lost = loss_count(trace, LOSS_CALLS);
	int64_t unplaced = loss_count(trace, LOSS_FAULTS_UNPLACED);
	if (lost)
		TRY(ADD_REMARK(
			remarks,
			"%s lost %s file call%s, so the totals of file_io are too low; 'ioledger info' says why",
			path, format_count(lost).text, lost == 1 ? "" : "s"));
	if (unplaced)
		TRY(ADD_REMARK(
			remarks,
			"file_io of %s may lack up to %s major fault%s; 'ioledger info' says why",
			path, format_count(unplaced).text, unplaced == 1 ? "" : "s"));
	return NULL;
}

struct error *warn_of_lost_waits(const struct trace *trace, struct remarks *remarks)
{
	const char *path = trace_facts(trace)->path;
	int64_t lost = loss_count(trace, LOSS_WAITS);
	int64_t unfollowed = loss_count(trace, LOSS_CULPRITS);
	if (lost)
		TRY(ADD_REMARK(
			remarks,
			"%s lost %s wait%s, so the totals of io_wait are too low; 'ioledger info' says why",
			path, format_count(lost).text, lost == 1 ? "" : "s"));
	if (unfollowed)
		TRY(ADD_REMARK(remarks,
			       "%s may lack the culprit of %s wait%s; 'ioledger info' says why",
			       path, format_count(unfollowed).text, unfollowed == 1 ? "" : "s"));
	return NULL;
}

struct error *warn_of_lost_details(const struct trace *trace, struct remarks *remarks)
{
	return ADD_REMARK(
		remarks,
		"%s lost some names, stacks or times, which show as unknown; 'ioledger info' says why",
		trace_facts(trace)->path);
}

struct error *health_warnings(const struct trace *trace, struct remarks *remarks)
{
	TRY(flaw_warnings(trace, remarks));
	TRY(warn_of_lost_calls(trace, remarks));
	TRY(warn_of_lost_waits(trace, remarks));
	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		if (loss_counters[loss].details &&
		    loss_is_notable(loss, loss_count(trace, loss),
				    trace_facts(trace)->last_ids[TABLE_DISK_IO]))
			return warn_of_lost_details(trace, remarks);
	}
	return NULL;
}

static struct error *note_loops(struct dataset *dataset, const struct filter *filter,
				struct remarks *remarks)
{
	const struct source *source = filter->source;
	AUTO_MAP struct map used = MAP_OF(int64_t, int64_t);
	TRY(filter_count_disks(dataset, filter, &used));
	vector_for_each(device, &source->facts->devices) {
		int64_t loop, backing;
		TRY(pool_add(&dataset->texts, device->name, &loop));
		TRY(pool_add(&dataset->texts, device->backing_disk, &backing));
		if (known(backing) && map_get(&used, &loop) && map_get(&used, &backing))
			TRY(ADD_REMARK(remarks,
				       "%s is a file on %s, so the same data may be counted "
				       "on both; choose one with --disk",
				       device->name, device->backing_disk));
	}
	return NULL;
}

static bool has_loop_and_backing_disk(const struct dataset *dataset)
{
	vector_for_each(source, &dataset->sources) {
		vector_for_each(loop, &source->facts->devices) {
			vector_for_each(disk, &source->facts->devices) {
				if (loop->backing_disk &&
				    strcmp(loop->backing_disk, disk->name) == 0)
					return true;
			}
		}
	}
	return false;
}

struct error *loop_device_notes(struct dataset *dataset, const struct selection *selection,
				struct remarks *remarks)
{
	if (!trace_tables[selection->table].has_totals || !has_loop_and_backing_disk(dataset))
		return NULL;
	AUTO_FILTERS struct filters filters = { 0 };
	TRY(filters_make(dataset, selection, &filters));
	vector_for_each(filter, &filters.list)
		TRY(note_loops(dataset, filter, remarks));
	return NULL;
}
