/* Compiles only while the header's structs and numbers are those that were released. */
#include <ioledger.h>
#include <stdio.h>

/* C99 has no static assertion. */
#define HOLDS(condition) HOLDS_AT(condition, __LINE__)
#define HOLDS_AT(condition, line) NAMED(condition, line)
#define NAMED(condition, line) typedef char holds_##line[(condition) ? 1 : -1]
#define AT(type, member, offset) \
	HOLDS(sizeof(void *) != 8 || offsetof(struct type, member) == (offset))

HOLDS(sizeof(void *) != 8 || sizeof(struct ioledger_value) == 32);
AT(ioledger_value, integer, 8);
AT(ioledger_value, real, 16);
AT(ioledger_value, text, 24);
AT(ioledger_column, title, 8);
AT(ioledger_column, unit, 16);
AT(ioledger_row_options, columns, 8);
AT(ioledger_pivot_options, by, 8);
AT(ioledger_pivot_options, columns, 16);
AT(ioledger_pivot_options, sort, 24);
AT(ioledger_pivot_options, top, 32);
AT(ioledger_pivot_options, depth, 40);
AT(ioledger_pivot_options, interval_ns, 48);
AT(ioledger_stack_options, metric, 8);
AT(ioledger_stack_options, by, 16);
AT(ioledger_stack_options, group_patterns, 24);
AT(ioledger_stack_options, fold_patterns, 32);
AT(ioledger_stack_options, include_patterns, 40);
AT(ioledger_stack_options, exclude_patterns, 48);
AT(ioledger_stack_options, fold_percent, 56);
AT(ioledger_frame, id, 8);
AT(ioledger_frame, kind, 16);
AT(ioledger_stack, io_count, 8);
AT(ioledger_stack, depth, 16);

HOLDS(IOLEDGER_ERROR_FAILED == 1 && IOLEDGER_ERROR_USAGE == 2);
HOLDS(IOLEDGER_ABSENT == 0 && IOLEDGER_UNKNOWN == 1 && IOLEDGER_INTEGER == 2 &&
      IOLEDGER_REAL == 3 && IOLEDGER_TEXT == 4);
HOLDS(IOLEDGER_UNIT_NONE == 0 && IOLEDGER_UNIT_COUNT == 1 && IOLEDGER_UNIT_BYTES == 2 &&
      IOLEDGER_UNIT_OFFSET_BYTES == 3 && IOLEDGER_UNIT_INSTANT_NS == 4 &&
      IOLEDGER_UNIT_DURATION_NS == 5 && IOLEDGER_UNIT_PERCENT == 6 &&
      IOLEDGER_UNIT_PER_SECOND == 7 && IOLEDGER_UNIT_BYTES_PER_SECOND == 8);
HOLDS(IOLEDGER_LEAVES == 0 && IOLEDGER_SUBTOTALS == 1);
HOLDS(IOLEDGER_NODE_TOTAL == 0 && IOLEDGER_NODE_GROUP == 1 && IOLEDGER_NODE_FOLDER == 2 &&
      IOLEDGER_NODE_REST == 3);
HOLDS(IOLEDGER_FRAME_LABEL == 0 && IOLEDGER_FRAME_BROKEN == 1 && IOLEDGER_FRAME_PROGRAM == 2 &&
      IOLEDGER_FRAME_LIBRARY == 3 && IOLEDGER_FRAME_KERNEL == 4);

int main(void)
{
	return puts(ioledger_version()) < 0;
}
