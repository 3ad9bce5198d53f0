#include "base/rows.h"

const char *unit_suffix(enum unit unit, bool in_csv)
{
	switch (unit) {
	case UNIT_BYTES:
	case UNIT_OFFSET:
		return "_bytes";
	case UNIT_INSTANT:
		return in_csv ? "_s" : "_ns";
	case UNIT_DURATION:
		return in_csv ? "_us" : "_ns";
	case UNIT_PERCENT:
		return "_pct";
	case UNIT_PER_SECOND:
		return "_per_s";
	case UNIT_BYTES_PER_SECOND:
		return "_bytes_per_s";
	default:
		return "";
	}
}
