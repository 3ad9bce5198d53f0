#include "analysis/change_rows.h"

#include <math.h>

#include "analysis/stack_views.h"
#include "base/suggest.h"
#include "base/text.h"

/* Of all the change in counts. So no more than ten rows are spared. */
#define NOTABLE_COUNT_SHARE 0.1
/* Deeper directories get no row, which bounds the recursion. */
#define DEEPEST_TREE 256
#define BY_NAME SIZE_MAX

const struct change_layout changes_for_people = { true, 20, 8, .spares_counts = true };

struct node {
	struct node *parent;
	VECTOR(struct node *) children; /* in the order shown */
	const struct change *change;	/* its own if it is a leaf, or else one beneath it */
	size_t level;			/* among the keys */
	size_t directory_length;	/* of that key's path, if it is a directory */
	int64_t rest_count;
	bool is_leaf, is_notable, has_growth; /* the latter two also if a leaf beneath it is so */
	struct weights weights;
	size_t last_request; /* that was counted in it, from 1 */
	struct cell order, order_in_requests;
};

struct edge {
	const struct node *parent;
	int64_t key, is_directory;
};

struct tree {
	const struct comparison *comparison;
	const struct change_layout *layout;
	const struct row_sink *sink;
	struct weight_style style;
	size_t key_count;  /* the cells before the weights */
	size_t sort_index; /* among the weights' cells */
	bool descends;
	struct node total;
	VECTOR(struct node *) nodes; /* all the others */
	struct node **leaves;	     /* by their changes' rows */
	struct map edges;
	struct pool directories;
};

static void tree_free(struct tree *tree)
{
	vector_for_each(node, &tree->nodes) {
		vector_free(&(*node)->children);
		free(*node);
	}
	vector_free(&tree->total.children);
	vector_free(&tree->nodes);
	free(tree->leaves);
	map_free(&tree->edges);
	pool_free(&tree->directories);
}

static struct error *add_child(struct tree *tree, struct node **node, struct node model)
{
	TRY(vector_reserve(&tree->nodes, tree->nodes.count + 1));
	struct node *child = malloc(sizeof(*child));
	if (!child)
		return error_no_memory();
	tree->nodes.items[tree->nodes.count++] = child;
	*child = model;
	child->parent = TAKE_VALUE(*node, child);
	return vector_push(&child->parent->children, child);
}

static struct error *descend(struct tree *tree, struct node **node, int64_t key, struct node model)
{
	struct node **child =
		map_put(&tree->edges, &(struct edge){ *node, key, !!model.directory_length }, NULL);
	if (!child)
		return error_no_memory();
	if (*child)
		*node = *child;
	else
		TRY(add_child(tree, node, model));
	*child = *node;
	return NULL;
}

static struct error *descend_directories(struct tree *tree, struct node **node, struct node model)
{
	struct cell key = change_key(tree->comparison, model.change, model.level);
	const char *next = key.type == CELL_TEXT ? key.text : "";
	for (int depth = 0; depth < DEEPEST_TREE; depth++) {
		next += strspn(next, "/");
		next += strcspn(next, "/");
		if (!next[strspn(next, "/")])
			break;
		int64_t directory;
		model.directory_length = next - key.text;
		TRY(pool_add_bytes(&tree->directories, key.text, model.directory_length,
				   &directory));
		TRY(descend(tree, node, directory, model));
	}
	return NULL;
}

static struct error *add_leaf(struct tree *tree, const struct change *change, double counts_moved)
{
	const struct breakdown *breakdown = &tree->comparison->breakdown;
	const struct scale *scale = &tree->comparison->scale;
	struct node *node = &tree->total;
	size_t last = breakdown->key_count - 1;
	for (size_t level = 0; tree->layout->for_people && level <= last; level++) {
		struct node model = { .change = change, .level = level };
		if (column_is(breakdown->keys[level], "path_tree"))
			TRY(descend_directories(tree, &node, model));
		if (level < last)
			TRY(descend(tree, &node, change->key[level], model));
	}
	TRY(add_child(tree, &node,
		      (struct node){ .change = change,
				     .level = last,
				     .is_leaf = true,
				     .weights = change->weights }));
	tree->leaves[change->row] = node;
	double amount = change_of(scale, &change->weights);
	double count = count_change_of(scale, &change->weights);
	for (; node; node = node->parent) {
		node->has_growth |= amount > 0 || (amount == 0 && count > 0);
		node->is_notable |= fabs(count) > NOTABLE_COUNT_SHARE * counts_moved;
	}
	return NULL;
}

/* A merged request is in each of its leaves, and must count once in any row above them. */
static void sum_subtotals(struct tree *tree)
{
	const struct comparison *comparison = tree->comparison;
	vector_for_each(node, &tree->nodes) {
		(*node)->last_request = 0;
		if (!(*node)->is_leaf)
			(*node)->weights = (struct weights){ 0 };
	}
	vector_for_each(change, &comparison->changes) {
		for (struct node *node = tree->leaves[change->row]->parent; node->parent;
		     node = node->parent)
			weights_add(&node->weights, &change->weights);
	}
	const struct merged_entries *merged = &comparison->merged;
	for (size_t next = 0; next < merged->list.count;) {
		const struct merged_entry *first = &merged->list.items[next];
		enum side side = comparison->runs.items[first->run].side;
		for (size_t end = merged_request_end(merged, next); next < end; next++) {
			for (struct node *node = tree->leaves[merged->list.items[next].row]->parent;
			     node->parent; node = node->parent) {
				if (TAKE_VALUE(node->last_request, end) == end)
					weight_add(&node->weights.of[side], merged_weight(first),
						   -1);
			}
		}
	}
}

/* A row of flushes has no size on either side, so people are given its requests there. */
static bool is_shown_in_requests(const struct tree *tree, const struct weights *weights)
{
	const struct weight *of = weights->of;
	return tree->style.shows_requests && column_is(tree->comparison->scale.metric, "size") &&
	       !of[SIDE_BASE].amount && !of[SIDE_TEST].amount &&
	       (of[SIDE_BASE].requests || of[SIDE_TEST].requests);
}

/* Returns the scale of those cells. */
static struct scale request_cells(const struct tree *tree, const struct weights *weights,
				  struct cell *cells)
{
	struct scale counts = tree->comparison->scale;
	struct weights requests = *weights;
	counts.metric = column_named(counts.table, "count");
	for (int side = 0; side < SIDE_COUNT; side++)
		requests.of[side].amount = weights->of[side].requests;
	weight_cells(&counts, tree->style, &requests, NULL, cells);
	return counts;
}

static void set_order(const struct tree *tree, struct node *node)
{
	size_t index = tree->sort_index;
	if (index == BY_NAME) {
		node->order = change_key(tree->comparison, node->change, node->level);
		return;
	}
	struct cell cells[MAX_WEIGHT_CELLS];
	weight_cells(&tree->comparison->scale, tree->style, &node->weights, NULL, cells);
	node->order = cells[index];
	node->order_in_requests = integer_cell(0);
	if (index <= GROWTH_CELL && is_shown_in_requests(tree, &node->weights)) {
		request_cells(tree, &node->weights, cells);
		*(index == GROWTH_CELL ? &node->order : &node->order_in_requests) = cells[index];
	}
	/* What is new has grown the most, though it has no figure for that. */
	enum side lacking = lacking_side(&node->weights);
	if (index == GROWTH_CELL && lacking != SIDE_COUNT)
		node->order = real_cell(lacking == SIDE_BASE ? HUGE_VAL : -100);
}

/* Ties keep the order of the changes, which ends in that of their names. */
static int compare_rows(const void *left, const void *right, void *target)
{
	const struct tree *tree = target;
	const struct node *a = *(struct node *const *)left, *b = *(struct node *const *)right;
	int order = 0;
	/* A flat row has every key. */
	for (size_t i = 0; tree->sort_index == BY_NAME && !order && i + 1 < tree->key_count; i++) {
		struct cell a_key = change_key(tree->comparison, a->change, i);
		struct cell b_key = change_key(tree->comparison, b->change, i);
		order = compare_cells(&a_key, &b_key, tree->descends);
	}
	if (!order && tree->layout->sort)
		order = compare_cells(&a->order, &b->order, tree->descends);
	if (!order && tree->layout->sort && tree->sort_index != BY_NAME)
		order = compare_cells(&a->order_in_requests, &b->order_in_requests, tree->descends);
	if (!order)
		order = compare_weights(&tree->comparison->scale, &a->weights, &b->weights);
	return order ? order : COMPARE(a->change, b->change);
}

static struct error *sort_and_cut(struct tree *tree, struct node *node, int64_t top)
{
	const struct change_layout *layout = tree->layout;
	if (!node->children.count)
		return NULL;
	for (size_t i = 0; layout->sort && i < node->children.count; i++)
		set_order(tree, node->children.items[i]);
	qsort_r(node->children.items, node->children.count, sizeof(struct node *), compare_rows,
		tree);
	AUTO_VECTOR VECTOR(struct node *) cut = { 0 };
	size_t shown = 0;
	vector_for_each(child, &node->children) {
		bool has_room = !top || shown < (size_t)top ||
				(layout->spares_counts && (*child)->is_notable);
		if (!has_room || (layout->only_growth && !(*child)->has_growth)) {
			TRY(vector_push(&cut, *child));
			continue;
		}
		node->children.items[shown++] = *child;
		TRY(sort_and_cut(tree, *child, layout->inner_top ? layout->inner_top : top));
	}
	node->children.count = shown;
	if (cut.count)
		TRY(add_child(tree, &node, (struct node){ .rest_count = (int64_t)cut.count }));
	vector_for_each(child, &cut)
		(*child)->parent = node;
	return NULL;
}

static void show_requests(const struct tree *tree, const struct weights *weights,
			  struct cell *cells, struct short_text *rooms)
{
	struct cell counted[MAX_WEIGHT_CELLS];
	struct scale counts = request_cells(tree, weights, counted);
	cells[GROWTH_CELL] = counted[GROWTH_CELL];
	cells[GROWTH_CELL + 1] = (struct cell){ CELL_BLANK }; /* its share of the change in size */
	for (size_t i = 0; i < GROWTH_CELL; i++) {
		double count = cell_number(&counted[i]);
		snprintf(rooms[i].text, sizeof(rooms[i].text), "%.24s I/O%s",
			 format_amount(&counts, count).text, fabs(count) == 1 ? "" : "s");
		cells[i] = text_cell(rooms[i].text);
	}
}

static struct error *emit(const struct tree *tree, struct cell *cells,
			  const struct weights *weights, struct row row)
{
	const struct scale *scale = &tree->comparison->scale;
	struct short_text rooms[GROWTH_CELL];
	weight_cells(scale, tree->style, weights, NULL, cells + tree->key_count);
	if (is_shown_in_requests(tree, weights))
		show_requests(tree, weights, cells + tree->key_count, rooms);
	row.cells = cells;
	return tree->sink->row(tree->sink->target, &row);
}

static struct error *emit_leaves(const struct tree *tree)
{
	vector_for_each(child, &tree->total.children) {
		const struct node *node = *child;
		struct cell cells[MAX_KEYS + MAX_WEIGHT_CELLS];
		struct short_text rest = rest_label(node->rest_count, false);
		for (size_t i = 0; i < tree->key_count; i++)
			cells[i] = node->is_leaf ? change_key(tree->comparison, node->change, i) :
				   i		 ? (struct cell){ CELL_BLANK } :
						   text_cell(rest.text);
		TRY(emit(tree, cells, &node->weights, (struct row){ 0 }));
	}
	return NULL;
}

/* A path is named from the directory above it. *room stays NULL where the key will do. */
static struct error *label_of(const struct tree *tree, const struct node *node,
			      const struct node *above, char **room, struct cell *label)
{
	if (node->rest_count) {
		*room = strdup(rest_label(node->rest_count, true).text);
	} else {
		*label = change_key(tree->comparison, node->change, node->level);
		if (!node->directory_length && !above->directory_length)
			return NULL;
		size_t start = above->directory_length;
		start += start ? strspn(label->text + start, "/") : 0;
		size_t end = node->directory_length ? node->directory_length : strlen(label->text);
		*room = text_format("%.*s%s", (int)(end - start), label->text + start,
				    node->directory_length ? "/" : "");
	}
	*label = text_cell(*room);
	return *room ? NULL : error_no_memory();
}

static struct error *emit_outline(const struct tree *tree, const struct node *parent, int indent)
{
	const struct breakdown *breakdown = &tree->comparison->breakdown;
	vector_for_each(child, &parent->children) {
		const struct node *node = *child;
		/* A directory with one thing in it would only repeat its figures. */
		while (node->directory_length && node->children.count == 1)
			node = node->children.items[0];
		AUTO_FREE char *room = NULL;
		struct cell cells[1 + MAX_WEIGHT_CELLS];
		TRY(label_of(tree, node, parent, &room, cells));
		TRY(emit(tree, cells, &node->weights,
			 (struct row){ .label = &breakdown->keys[node->level]->field,
				       .indent = indent,
				       .is_heading = !indent && breakdown->key_count > 1 }));
		TRY(emit_outline(tree, node, indent + 1));
	}
	return NULL;
}

/* A table has one of the two, by its format, and an order must hold in every format. */
static bool is_change_in_number(const char *name)
{
	return strcmp(name, "request_change") == 0 || strcmp(name, "count_change") == 0;
}

static struct error *find_sort(struct tree *tree, const struct field *fields, size_t count)
{
	const char *sort = tree->layout->sort;
	tree->descends = *sort == '-';
	struct suggestion suggestion = { .typed = sort + (*sort == '-' || *sort == '+') };
	tree->sort_index = BY_NAME;
	if (strcmp(suggestion.typed, "name") == 0)
		return NULL;
	char advice[200] = "use name", *end = advice + strlen(advice);
	for (tree->sort_index = 0; tree->sort_index < count; tree->sort_index++) {
		const char *name = fields[tree->sort_index].name;
		if (strcmp(suggestion.typed, name) == 0 ||
		    (is_change_in_number(suggestion.typed) && is_change_in_number(name)))
			return NULL;
		suggestion_offer(&suggestion, name);
		end = stpcpy(stpcpy(end, tree->sort_index + 1 < count ? ", " : " or "), name);
	}
	return error_wrap(suggestion_error(&suggestion, "column", advice), "--sort");
}

static struct error *begin(struct tree *tree)
{
	const struct breakdown *breakdown = &tree->comparison->breakdown;
	char title[MAX_KEYS * 24] = "", *end = title;
	struct field fields[MAX_KEYS + MAX_WEIGHT_CELLS] = { { "group", title } };
	for (size_t i = 0; i < breakdown->key_count; i++) {
		if (tree->layout->for_people)
			end = stpcpy(stpcpy(end, i ? " / " : ""), breakdown->keys[i]->field.title);
		else
			fields[i] = breakdown->keys[i]->field;
	}
	size_t count =
		weight_fields(&tree->comparison->scale, tree->style, fields + tree->key_count);
	if (tree->layout->sort)
		TRY(find_sort(tree, fields + tree->key_count, count));
	return tree->sink->begin(tree->sink->target, fields, tree->key_count + count);
}

static struct error *build(struct tree *tree)
{
	const struct comparison *comparison = tree->comparison;
	double counts_moved = 0;
	vector_for_each(change, &comparison->changes)
		counts_moved += fabs(count_change_of(&comparison->scale, &change->weights));
	if (!(tree->leaves = calloc(comparison->changes.count + 1, sizeof(struct node *))))
		return error_no_memory();
	vector_for_each(change, &comparison->changes)
		TRY(add_leaf(tree, change, counts_moved));
	sum_subtotals(tree);
	TRY(sort_and_cut(tree, &tree->total, tree->layout->top));
	/* Now for the rows that stand for the rest. */
	sum_subtotals(tree);
	return NULL;
}

struct error *comparison_emit(const struct comparison *comparison,
			      const struct change_layout *layout, const struct row_sink *sink)
{
	bool for_people = layout->for_people;
	if (comparison->profile)
		return profile_emit(comparison->profile,
				    &(struct stack_layout){ VIEW_BY_NAME, .for_people = for_people,
							    .by_inclusive = true,
							    .top = layout->top },
				    sink);
	const struct breakdown *breakdown = &comparison->breakdown;
	__attribute__((cleanup(tree_free))) struct tree tree = {
		comparison,
		layout,
		sink,
		{ for_people,
		  .shows_requests = for_people && trace_tables[breakdown->table].has_parts },
		for_people ? 1 : breakdown->key_count,
		.edges = MAP_OF(struct edge, struct node *),
	};
	TRY(begin(&tree));
	if (breakdown->key_count) {
		TRY(build(&tree));
		if (!for_people)
			return emit_leaves(&tree);
		TRY(emit_outline(&tree, &tree.total, 0));
	}
	struct cell cells[1 + MAX_WEIGHT_CELLS] = { text_cell("Total") };
	return emit(&tree, cells, &comparison->scale.total, (struct row){ .is_total = true });
}
