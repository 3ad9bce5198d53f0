/* What may stand as an option's value, or as an operand. None opens a trace or a disk. */
#pragma once

struct completion;

void offer_files(struct completion *completion);
void offer_directories(struct completion *completion);
void offer_traces(struct completion *completion);
void offer_trace_first(struct completion *completion);
void offer_topic_and_trace(struct completion *completion);
void offer_command_line(struct completion *completion);
void offer_block_devices(struct completion *completion);

void offer_presets(struct completion *completion);
void offer_saved_presets(struct completion *completion);
void offer_metrics(struct completion *completion);

/* These take lists. */
void offer_graphs(struct completion *completion);
void offer_types(struct completion *completion);
void offer_reasons(struct completion *completion);
void offer_groupings(struct completion *completion);
void offer_plain_columns(struct completion *completion);
void offer_measures(struct completion *completion);
void offer_sort_terms(struct completion *completion);
