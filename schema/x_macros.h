/*
 * The kinds of line in a .def file, which includes this at its start and at its end. Code that
 * reads a declaration defines the kinds that it wants and includes the file. The rest are dropped.
 *
 * TABLE(id, members of struct trace_table...), closed by END_TABLE()
 *
 * Each stored row begins with its id, context, file, time_ns and since_init_ns. The integers that
 * follow are its fields. `details` says which losses can leave a field unknown (enum detail).
 *
 * REPORTED(field, name, min, max, details, traits)
 *	A member of the record that a source fills in, such as struct request.
 * DERIVED(field, name, details, traits)
 *	Worked out from other rows, and corrected after it is stored if need be.
 * COMPUTED(field, name, expression, details)
 *	Worked out from the `row` as it is stored.
 *
 * PROCESS_TEXT(name)
 *	A text that describes a process: a member of struct process_name, and a stored column.
 * LABEL(label, name, owner, is_number, details, sql)
 *	A name that rows refer to. `sql` is an expression over the owner's table.
 *
 * COLUMN(name, title, wpa_title, unit, aggregate, formula, traits, meaning, other members...)
 *	What users see, in the order of the view. store/tables.c has the SQL of each formula, and
 *	query/columns.c its getter.
 * SAME_COLUMN(name)
 *	The column of disk_io that has this name.
 */
#ifndef WITHIN_DECLARATION
#define WITHIN_DECLARATION

#ifndef TABLE
#define TABLE(...)
#define END_TABLE()
#endif
#ifndef REPORTED
#define REPORTED(...)
#endif
#ifndef DERIVED
#define DERIVED(...)
#endif
#ifndef COMPUTED
#define COMPUTED(...)
#endif
#ifndef PROCESS_TEXT
#define PROCESS_TEXT(...)
#endif
#ifndef LABEL
#define LABEL(...)
#endif
#ifndef COLUMN
#define COLUMN(...)
#endif
#ifndef SAME_COLUMN
#define SAME_COLUMN(...)
#endif

#elif !defined(WITHIN_ALL_TABLES)

#undef WITHIN_DECLARATION
#undef TABLE
#undef END_TABLE
#undef REPORTED
#undef DERIVED
#undef COMPUTED
#undef PROCESS_TEXT
#undef LABEL
#undef COLUMN
#undef SAME_COLUMN

#endif
