#include "explain/swapping.h"

#define MIN_SWAPPED_BYTES (4 * MIB)

void take_swapping(struct waits *waits, const struct io *io)
{
	if (!io->is_selected || io->context.kind != KIND_SWAP)
		return;
	struct swapped *swapped = &waits->swapped[io->context.process];
	swapped->in_bytes += io->context.io_type == IO_READ ? io->size_bytes : 0;
	swapped->out_bytes += io->context.io_type == IO_WRITE ? io->size_bytes : 0;
}

struct swap_totals {
	struct swapped all;
	uint32_t reader, writer; /* of the most */
};

static struct swap_totals add_up(const struct waits *waits)
{
	struct swap_totals totals = { 0 };
	const struct swapped *swapped = waits->swapped;
	for (size_t i = 0; i < waits->explanation->names.processes.count; i++) {
		totals.all.in_bytes += swapped[i].in_bytes;
		totals.all.out_bytes += swapped[i].out_bytes;
		if (swapped[i].in_bytes > swapped[totals.reader].in_bytes)
			totals.reader = i;
		if (swapped[i].out_bytes > swapped[totals.writer].out_bytes)
			totals.writer = i;
	}
	return totals;
}

static const char *amounts_text(struct explanation *explanation, struct swapped all)
{
	return phrase(explanation, "%s was swapped out and %s in", format_size(all.out_bytes).text,
		      format_size(all.in_bytes).text);
}

static void describe_swappers(const struct waits *waits, struct swap_totals totals,
			      struct finding *finding)
{
	struct explanation *explanation = waits->explanation;
	if (totals.reader != NO_PROCESS)
		add_evidence(finding, "%s read %s from swap.",
			     process_text(explanation, totals.reader),
			     format_size(waits->swapped[totals.reader].in_bytes).text);
	if (totals.writer != NO_PROCESS)
		add_evidence(finding,
			     "%s wrote %s to swap, though the pages may have been others'.",
			     process_text(explanation, totals.writer),
			     format_size(waits->swapped[totals.writer].out_bytes).text);
}

void describe_swapping(const struct waits *waits, struct finding *finding)
{
	struct explanation *explanation = waits->explanation;
	struct swap_totals totals = add_up(waits);
	if (totals.all.in_bytes + totals.all.out_bytes >= MIN_SWAPPED_BYTES ||
	    strcmp(finding->blame.reason, wait_reason_names[REASON_SWAP]) == 0)
		finding->name = "swapping";
	if (!totals.all.in_bytes && !totals.all.out_bytes)
		return;
	finding->headline = phrase(explanation, "%.*s, and %s.", (int)strlen(finding->headline) - 1,
				   finding->headline, amounts_text(explanation, totals.all));
	describe_swappers(waits, totals, finding);
}

struct error *report_swapping(const struct waits *waits)
{
	struct explanation *explanation = waits->explanation;
	struct swap_totals totals = add_up(waits);
	if (totals.all.in_bytes + totals.all.out_bytes < MIN_SWAPPED_BYTES)
		return NULL;
	struct finding *finding;
	TRY(finding_add(
		explanation,
		(struct finding){
			TOPIC_WAITS, "swapping", CONCERN_CONTEXT,
			.headline = phrase(explanation, "%s, but no program waited long for it.",
					   amounts_text(explanation, totals.all)),
			.process = process_label(explanation,
						 totals.reader ? totals.reader : totals.writer),
			.arrangement = { "io_type,process", "requests,size", .top = 5 } },
		&finding));
	describe_swappers(waits, totals, finding);
	add_evidence(finding, "Memory ran short, in the machine or in a cgroup.");
	selection_free(&finding->selection);
	TRY(selection_copy(&finding->selection, explanation->selection));
	return select_equal(&finding->selection, "kind", io_kind_names[KIND_SWAP]);
}
