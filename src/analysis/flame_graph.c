#include "analysis/flame_graph.h"

#include <math.h>

#include "analysis/call_tree.h"
#include "base/hash.h"
#include "base/memory_file.h"
#include "base/text.h"
#include "output/markup.h"
#include "output/numbers.h"

/* In pixels. */
#define MARGIN 12
#define HEADER 62
#define ROW 18
#define CHARACTER 6.7 /* of a monospaced font at 11 */
#define PADDING 4
#define NARROWEST_BOX 0.5

struct colour {
	int red, green, blue;
};

struct swatch {
	const char *label;
	struct colour colour;
};

static const struct swatch kind_swatches[FRAME_KIND_COUNT] = {
	[FRAME_LABEL] = { "Not code", { 208, 213, 221 } },
	[FRAME_BROKEN] = { "Broken", { 240, 148, 160 } },
	[FRAME_APP] = { "Program", { 140, 205, 150 } },
	[FRAME_LIBRARY] = { "Library", { 240, 214, 120 } },
	[FRAME_KERNEL] = { "Kernel", { 245, 166, 105 } },
};

enum {
	LESS,
	SAME,
	MORE
};

static const struct swatch change_swatches[] = {
	[LESS] = { "Less", { 110, 165, 240 } },
	[SAME] = { "Same", { 228, 228, 230 } },
	[MORE] = { "More", { 245, 115, 100 } },
};

struct box {
	struct call_node node;
	double x, width;
};

struct graph {
	const struct profile *profile;
	FILE *file;
	int width, height;
	double pixels_per_unit;
	size_t depth;
	VECTOR(struct box) boxes;
};

/* Both sides count, so that neither what is new nor what has vanished is lost from view. */
static double extent_of(const struct scale *scale, const struct weights *weights)
{
	return amount_of(scale, weights, SIDE_BASE) + amount_of(scale, weights, SIDE_TEST);
}

static struct error *place(struct graph *graph, const struct call_node *node, double x)
{
	const struct scale *scale = &graph->profile->scale;
	double width = extent_of(scale, &node->inclusive) * graph->pixels_per_unit;
	if (width < NARROWEST_BOX)
		return NULL;
	TRY(vector_push(&graph->boxes, (struct box){ *node, x, width }));
	graph->depth = MAX(graph->depth, node->depth);
	AUTO_VECTOR struct call_nodes children = { 0 };
	TRY(call_tree_children(graph->profile, node, &children));
	vector_for_each(child, &children.list) {
		TRY(place(graph, child, x));
		x += extent_of(scale, &child->inclusive) * graph->pixels_per_unit;
	}
	return NULL;
}

static struct colour blend(struct colour from, struct colour to, double share)
{
	return (struct colour){ from.red + (int)((to.red - from.red) * share),
				from.green + (int)((to.green - from.green) * share),
				from.blue + (int)((to.blue - from.blue) * share) };
}

static struct colour colour_of(const struct profile *profile, const struct call_node *node)
{
	const struct scale *scale = &profile->scale;
	if (scale->compares) {
		double tilt =
			change_of(scale, &node->inclusive) / extent_of(scale, &node->inclusive);
		return blend(change_swatches[SAME].colour,
			     change_swatches[tilt > 0 ? MORE : LESS].colour, sqrt(fabs(tilt)));
	}
	if (!node->depth)
		return kind_swatches[FRAME_LABEL].colour;
	/* A name keeps its shade from graph to graph, and differs a little from its neighbours. */
	const char *name = profile_name(profile, node->name);
	return blend(kind_swatches[profile->frames.kinds.items[node->name]].colour,
		     (struct colour){ 255, 255, 255 },
		     (double)(hash_bytes(name, strlen(name)) % 32) / 100);
}

/* printf would follow the locale. */
static struct short_text tenths(double value)
{
	struct short_text result;
	*put_fixed(result.text, llround(value * 10), 1) = '\0';
	return result;
}

static void put_rectangle(FILE *file, double x, int y, double width, int height, struct colour fill)
{
	fprintf(file,
		"<rect x=\"%s\" y=\"%d\" width=\"%s\" height=\"%d\" rx=\"2\" fill=\"#%02x%02x%02x\"/>",
		tenths(x).text, y, tenths(width).text, height, fill.red, fill.green, fill.blue);
}

static void put_figures(FILE *file, const struct scale *scale, const struct weights *weights)
{
	double test = amount_of(scale, weights, SIDE_TEST);
	if (scale->compares) {
		double change = change_of(scale, weights);
		fprintf(file, "%s to %s (%s%s)",
			format_amount(scale, amount_of(scale, weights, SIDE_BASE)).text,
			format_amount(scale, test).text, change > 0 ? "+" : "",
			format_amount(scale, change).text);
		return;
	}
	int64_t count = weights->of[SIDE_TEST].count;
	if (scale->metric->field.unit != UNIT_COUNT)
		fprintf(file, "%s in ", format_amount(scale, test).text);
	fprintf(file, "%s %s%s", format_count(count).text, trace_tables[scale->table].noun,
		count == 1 ? "" : "s");
	if (weights->of[SIDE_TEST].amount != scale->total.of[SIDE_TEST].amount)
		fprintf(file, " (%s%%)",
			tenths(100 * test / amount_of(scale, &scale->total, SIDE_TEST)).text);
}

/* How many characters fit, if each is as wide as this text's widest can be. */
static size_t room_for(const char *text, double width)
{
	int cells = 1;
	for (const unsigned char *next = (const unsigned char *)text; *next; next++)
		cells = MAX(cells, *next < ' ' || *next == 0x7f ? 4 : *next > 0x7f ? 2 : 1);
	return (size_t)MAX(width / (CHARACTER * cells), 0);
}

/* The part of a name that tells most, in a new string; NULL if that is all of it. */
static char *shorten(const struct profile *profile, uint32_t id)
{
	static const char process[] = "Process ";
	const char *name = profile_name(profile, id), *mark = strchr(name, '!');
	if (profile->frames.kinds.items[id] == FRAME_LABEL)
		return text_starts_with(name, process) ? strdup(name + strlen(process)) : NULL;
	if (!mark || mark[1] == '?')
		return NULL;
	bool is_entry = memmem(name, mark - name, " <<", 3) && text_ends_with(mark, ">>");
	return strndup(mark + 1, strlen(mark + 1) - 2 * is_entry);
}

static void put_box(const struct graph *graph, const struct box *box)
{
	const struct profile *profile = graph->profile;
	const struct call_node *node = &box->node;
	FILE *file = graph->file;
	const char *name = node->depth ? profile_name(profile, node->name) : "Total";
	/* Callers hang down from what they call. */
	int y = HEADER +
		ROW * (int)(profile->is_inverted ? node->depth : graph->depth - node->depth);
	fputs("<g", file);
	if (node->depth) {
		fputs(" data-frame=\"", file);
		put_markup(file, name);
		putc('"', file);
	}
	fputs("><title>", file);
	put_markup(file, name);
	putc('\n', file);
	put_figures(file, &profile->scale, &node->inclusive);
	fputs("</title>", file);
	put_rectangle(file, box->x, y, box->width - MIN(box->width / 4, 1), ROW - 1,
		      colour_of(profile, node));
	size_t room = room_for(name, box->width - 2 * PADDING);
	if (room >= 3) {
		AUTO_FREE char *shorter =
			node->depth && strlen(name) > room ? shorten(profile, node->name) : NULL;
		fprintf(file, "<text x=\"%s\" y=\"%d\">", tenths(box->x + PADDING).text,
			y + ROW - 6);
		put_markup_cut(file, shorter ? shorter : name, room);
		fputs("</text>", file);
	}
	fputs("</g>\n", file);
}

static void put_legend(const struct graph *graph)
{
	const struct profile *profile = graph->profile;
	bool compares = profile->scale.compares, is_drawn[FRAME_KIND_COUNT] = { 0 };
	vector_for_each(box, &graph->boxes) {
		if (box->node.depth)
			is_drawn[profile->frames.kinds.items[box->node.name]] = true;
	}
	const struct swatch *swatches = compares ? change_swatches : kind_swatches;
	double x = MARGIN;
	for (size_t i = !compares; i < (compares ? ARRAY_SIZE(change_swatches) : FRAME_KIND_COUNT);
	     i++) {
		if (!compares && !is_drawn[i])
			continue;
		put_rectangle(graph->file, x, 39, 11, 11, swatches[i].colour);
		fprintf(graph->file, "<text x=\"%s\" y=\"48\">%s</text>\n", tenths(x + 15).text,
			swatches[i].label);
		x += 28 + CHARACTER * (double)strlen(swatches[i].label);
	}
	if (compares && graph->width > 2 * NARROWEST_FLAME_GRAPH)
		fprintf(graph->file,
			"<text x=\"%s\" y=\"48\" fill=\"#59636e\">Width is base plus test</text>\n",
			tenths(x).text);
}

static struct error *put_heading(const struct graph *graph, const struct call_node *root,
				 const char *title)
{
	const struct scale *scale = &graph->profile->scale;
	AUTO_FREE char *figures = NULL;
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	TRY(memory_file_open(&memory));
	fprintf(memory.file, "%s by stack: ", scale->metric->field.title);
	put_figures(memory.file, scale, &root->inclusive);
	fprintf(memory.file, "%s%s", title ? " · " : "", title ? title : "");
	TRY(memory_file_take(&memory, &figures));
	fprintf(graph->file, "<text x=\"%d\" y=\"25\" font-size=\"14\" font-weight=\"bold\">",
		MARGIN);
	put_markup_cut(graph->file, figures,
		       (size_t)((graph->width - 2 * MARGIN) / (CHARACTER * 14 / 11)));
	fputs("</text>\n", graph->file);
	return NULL;
}

static struct error *draw(struct graph *graph, const char *title)
{
	struct call_node root = call_tree_root(graph->profile);
	double extent = extent_of(&graph->profile->scale, &root.inclusive);
	graph->pixels_per_unit = extent > 0 ? (graph->width - 2 * MARGIN) / extent : 0;
	TRY(place(graph, &root, MARGIN));
	graph->height = HEADER + ROW * (int)(graph->depth + 1) + MARGIN;
	fprintf(graph->file,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
		"viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"Flame graph\" "
		"font-family=\"DejaVu Sans Mono, Menlo, Consolas, monospace\" font-size=\"11\" "
		"fill=\"#1f2328\">\n<rect width=\"100%%\" height=\"100%%\" fill=\"#ffffff\"/>\n",
		graph->width, graph->height, graph->width, graph->height);
	TRY(put_heading(graph, &root, title));
	if (graph->boxes.count)
		put_legend(graph);
	else
		fprintf(graph->file, "<text x=\"%d\" y=\"%d\">There is nothing to draw.%s</text>\n",
			MARGIN, HEADER,
			graph->profile->stacks.count ? " All of it weighs 0; weigh it by count." :
						       "");
	vector_for_each(box, &graph->boxes)
		put_box(graph, box);
	fputs("</svg>\n", graph->file);
	return NULL;
}

struct error *profile_draw_flames(const struct profile *profile, int width, const char *title,
				  char **svg)
{
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	TRY(memory_file_open(&memory));
	width = width ? width : 1200;
	struct graph graph = { profile, memory.file,
			       MIN(MAX(width, NARROWEST_FLAME_GRAPH), WIDEST_FLAME_GRAPH) };
	struct error *error = draw(&graph, title);
	vector_free(&graph.boxes);
	return error ? error : memory_file_take(&memory, svg);
}
