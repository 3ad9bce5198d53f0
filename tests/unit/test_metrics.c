/* Metrics: the cap on series, retirement, labels, and the registry under a racing writer. */
#include <pthread.h>
#include <stdatomic.h>

#include "base/memory_file.h"
#include "base/text.h"
#include "metrics/collector.h"
#include "metrics/exposition.h"
#include "stall_fixture.h"
#include "support.h"

static int64_t find(struct series_table *table, int name, enum series_rank rank, int64_t now_ns)
{
	struct label_text labels = { "" };
	int64_t index;
	OK(label_text_add(&labels, "name", format_count(name).text));
	OK(series_table_find(table, &labels, rank, now_ns, &index));
	return index;
}

TEST(each_rank_of_series_has_room_kept_for_it)
{
	struct series_table table = series_table_new(8);
	int found[2] = { 0 };
	for (int name = 0; name < 40; name++)
		found[name / 20] += known(find(&table, name, name / 20, 0));
	EXPECT_EQUAL(found[SERIES_NAMED], 6);
	EXPECT_EQUAL(found[SERIES_OTHER_NAMES], 1);
	EXPECT_EQUAL(find(&table, 99, SERIES_ALL_OTHER, 0), 7);
	EXPECT_EQUAL(find(&table, 3, SERIES_NAMED, 0), 3);
	EXPECT_EQUAL(table.slots.count, 8);
	series_table_free(&table);
}

/* A scraper watches two weeks of names that come and go. */
LOOP_TEST(no_series_is_seen_to_fall_and_idle_ones_make_room, 4)
{
	enum {
		NAMES = 400,
		CAP = 16
	};
	uint64_t seed = _i;
	struct series_table table = series_table_new(CAP);
	int64_t seen[NAMES] = { 0 }, seen_ns[NAMES] = { 0 }, named_late = 0, restarts = 0;
	for (int64_t minute = 0; minute < 20000; minute++) {
		int64_t now_ns = minute * 60 * NS_PER_S;
		OK(series_table_retire(&table, now_ns));
		int name = minute / 60 + random_below(&seed, 24);
		int64_t index =
			random_below(&seed, 6) ? UNKNOWN : find(&table, name, SERIES_NAMED, now_ns);
		if (known(index)) {
			table.slots.items[index].series.ios++;
			named_late += minute > 19000;
		}
		EXPECT_EQUAL(table.slots.count <= CAP, true);
		vector_for_each(slot, &table.slots) {
			if (!slot->series.is_shown)
				continue;
			name = (int)strtol(slot->series.labels.text + strlen("name=\""), NULL, 10);
			bool fell = slot->series.ios < seen[name];
			EXPECT_EQUAL(fell && now_ns - seen_ns[name] < RETIRE_AFTER_NS, false);
			restarts += fell;
			seen[name] = slot->series.ios;
			seen_ns[name] = now_ns;
		}
	}
	ck_assert_int_gt(named_late, 50);
	ck_assert_int_gt(restarts, 0);
	series_table_free(&table);
}

TEST(a_label_holds_any_bytes_and_is_cut_between_characters)
{
	struct label_text labels = { "" };
	OK(label_text_add(&labels, "a", "\"\\\n\xff"));
	OK(label_text_add(&labels, "b", NULL));
	ck_assert_str_eq(labels.text, "a=\"\\\"\\\\\\\\x0a\\\\xff\",b=\"\"");
	for (int shift = 0; shift < 6; shift++) {
		char value[2000] = "";
		memset(value, 'x', shift);
		for (char *end = value + shift; end < value + 1900;)
			end = stpcpy(end, "€\"");
		labels = (struct label_text){ "" };
		OK(label_text_add(&labels, "a", value));
		ck_assert(utf8_valid(labels.text));
		ck_assert(text_ends_with(labels.text, "€…\"") ||
			  text_ends_with(labels.text, "\\\"…\""));
	}
}

TEST(an_address_is_on_loopback_unless_it_says_otherwise)
{
	static const char *const good[][2] = {
		{ "9477", "127.0.0.1:9477" },	   { ":9477", "127.0.0.1:9477" },
		{ "localhost:1", "127.0.0.1:1" },  { "0.0.0.0:65535", "0.0.0.0:65535" },
		{ "[0:0::1]:9477", "[::1]:9477" },
	};
	static const char *const bad[] = { "",	    ":",   "127.0.0.1", "::1",
					   "[::1]", "[:1", "a:1",	"1:-1" };
	union listen_address address;
	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		OK(listen_address_parse(good[i][0], &address));
		struct address_text text = listen_address_format(&address);
		ck_assert_str_eq(text.text, good[i][1]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		FAILS(listen_address_parse(bad[i], &address), "not an address");
	FAILS(listen_address_parse("65536", &address), "port");
}

static char *scrape(struct collector *collector)
{
	AUTO_METRIC_SET struct metric_set set = { 0 };
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	char *text;
	OK(registry_read(collector_registry(collector), &set));
	OK(memory_file_open(&memory));
	put_exposition(memory.file, &set, 0);
	OK(memory_file_take(&memory, &text));
	return text;
}

TEST(a_merged_request_is_divided_and_counted_once)
{
	struct name_table names;
	name_table_init(&names, (struct name_source){ 0 }, 0);
	struct batch batch = {
		.devices = { &(struct device_name){ 1, "sda" }, 1 },
		.processes = { (struct captured_process[]){ { { 1, 10, "one", .cgroup = "/a" } },
							    { { 2, 11, "kworker/u8:3" } } },
			       2 },
		.files = { (struct file_name[]){ { 1, 1, "/db/x" }, { 2, 2, "/dbx" } }, 2 },
	};
	OK(name_table_take(&names, &batch));
	struct metrics_options options = { .path_prefixes = { (char *[]){ "/db" }, 1 } };
	AUTO(collector_free) struct collector *collector = NULL;
	OK(collector_new(&options, 0, false, &collector));
	struct part parts[] = { { { .process = 1, .file = 1 }, 1000 },
				{ { .process = 2, .file = 2 }, 1000 },
				{ { .process = 1, .file = 2 }, 2000 } };
	struct request request = { 0,
				   .complete_ns = NS_PER_MS,
				   .size_bytes = 4000,
				   .disk = 1,
				   .io_type = IO_WRITE,
				   .part_count = 3,
				   .parts = parts };
	batch.requests = (request_list){ &request, 1 };
	batch.horizon_ns = NS_PER_MS;
	OK(collector_take(collector, &names, &batch, true));
	AUTO_FREE char *text = scrape(collector);
#define WRITES "{disk=\"sda\",type=\"write\""
	static const char *const lines[] = {
		"disk_ios_total" WRITES "} 1\n",
		"disk_bytes_total" WRITES "} 4000\n",
		"disk_latency_seconds_bucket" WRITES ",le=\"0.0005\"} 0\n",
		"disk_latency_seconds_bucket" WRITES ",le=\"0.001\"} 1\n",
		"disk_latency_seconds_sum" WRITES "} 0.001\n",
		"process_ios_total" WRITES ",process=\"one\",cgroup=\"/a\"} 1\n",
		"process_ios_total" WRITES ",process=\"kworker\",cgroup=\"\"} 0\n",
		"process_busy_seconds_total" WRITES ",process=\"kworker\",cgroup=\"\"} 0.00025\n",
		"process_latency_seconds_sum" WRITES ",process=\"one\",cgroup=\"/a\"} 0.001\n",
		"process_latency_seconds_sum" WRITES ",process=\"kworker\",cgroup=\"\"} 0.001\n",
		"path_latency_seconds_count" WRITES ",path=\"/db\"} 1\n",
		"path_latency_seconds_count" WRITES ",path=\"other\"} 1\n",
		"path_bytes_total" WRITES ",path=\"/db\"} 1000\n",
		"path_bytes_total" WRITES ",path=\"other\"} 3000\n",
	};
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		ck_assert_msg(strstr(text, lines[i]), "%s is missing", lines[i]);
	name_table_free(&names);
}

static void expect_sample(struct collector *collector, const char *line)
{
	AUTO_FREE char *text = scrape(collector);
	ck_assert_msg(strstr(text, line), "%s is missing", line);
}

#define READS(name) "{reason=\"read\",process=\"" name "\",cgroup=\"\"} "

/* A snapshot at 10 s has db's wait as unfinished. */
LOOP_TEST(a_wait_shows_while_it_lasts_and_is_counted_once, 2)
{
	struct name_table names;
	name_table_init(&names, (struct name_source){ 0 }, 0);
	struct metrics_options options = { 0 };
	AUTO(collector_free) struct collector *collector = NULL, *without = NULL;
	OK(collector_new(&options, FIRST_STACK_LOSS, true, &collector));
	OK(collector_new(&options, FIRST_STACK_LOSS, false, &without));
	AUTO_BATCH struct batch batch = { 0 };
	for (int64_t now_ns = STALL_STEP_NS; now_ns <= STALL_END_NS; now_ns += STALL_STEP_NS) {
		fill_stall_batch(&batch, now_ns, now_ns % (10 * NS_PER_S) == 0);
		vector_for_each(wait, &batch.waits)
			wait->traits = _i ? WAIT_BY_KERNEL_THREAD : 0;
		OK(name_table_take(&names, &batch));
		OK(collector_take(collector, &names, &batch, now_ns == STALL_END_NS));
		if (now_ns != 12 * NS_PER_S + STALL_STEP_NS)
			continue;
		expect_sample(collector, "waiter_oldest_wait_seconds" READS("db") "10\n");
		expect_sample(collector, "waiter_wait_seconds_total" READS("db") "0\n");
	}
	static const char *const lines[] = {
		"waiter_oldest_wait_seconds" READS("db") "0\n",
		"waiter_waits_total" READS("db") "1\n",
		"waiter_wait_seconds_total" READS("db") "15\n",
		"waiter_waits_total{reason=\"brief\",process=\"db\",cgroup=\"\"} 6\n",
		"waiter_wait_seconds_total{reason=\"brief\",process=\"db\",cgroup=\"\"} 0.003\n",
		"waiter_waits_total{reason=\"frozen\",process=\"late\",cgroup=\"\"} 0\n",
		"losses_total{cause=\"waits\",loses=\"waits\"} 7\n",
	};
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		expect_sample(collector, lines[i]);
	AUTO_FREE char *last = scrape(collector);
	EXPECT_EQUAL(!strstr(last, "culprit_wait_seconds_total" READS("hog") "12\n"), _i);
	AUTO_FREE char *text = scrape(without);
	ck_assert_ptr_null(strstr(text, "wait"));
	name_table_free(&names);
}

#define RACE_SERIES 40

struct race {
	struct registry registry;
	atomic_bool is_over;
};

/* Every figure of a set is that set's number. The pauses vary, to leave readers a chance.
 */
static void *publish_until_over(void *target)
{
	struct race *race = target;
	struct series_table tables[FAMILY_COUNT];
	for (int family = 0; family < FAMILY_COUNT; family++)
		tables[family] = series_table_new(2 * RACE_SERIES);
	for (int64_t step = 1; !race->is_over; step++) {
		for (int i = 0; i < FAMILY_COUNT * RACE_SERIES; i++) {
			struct series_table *table = &tables[i % FAMILY_COUNT];
			int64_t index = find(table, i / FAMILY_COUNT, SERIES_NAMED, 0);
			table->slots.items[index].series.ios = step;
			table->slots.items[index].series.oldest_in_flight_ns = step;
		}
		registry_publish(&race->registry, tables,
				 &(struct recorder_figures){ .lost_ios = step });
		if (step % 16 == 0)
			usleep(300);
	}
	for (int family = 0; family < FAMILY_COUNT; family++)
		series_table_free(&tables[family]);
	return NULL;
}

TEST(a_reader_gets_one_whole_set_from_a_racing_writer)
{
	struct race race = { { PTHREAD_MUTEX_INITIALIZER, 2 * RACE_SERIES } };
	OK(metric_set_init(&race.registry.set, race.registry.cap));
	pthread_t writer;
	EXPECT_EQUAL(pthread_create(&writer, NULL, publish_until_over, &race), 0);
	for (int64_t last = 0, different = 0; different < 300;) {
		AUTO_METRIC_SET struct metric_set copy = { 0 };
		OK(registry_read(&race.registry, &copy));
		int64_t step = copy.recorder.lost_ios;
		for (int family = 0; family < FAMILY_COUNT; family++) {
			EXPECT_EQUAL(copy.counts[family], step ? RACE_SERIES : 0);
			for (int64_t i = 0; i < copy.counts[family]; i++) {
				EXPECT_EQUAL(copy.series[family][i].ios, step);
				EXPECT_EQUAL(copy.series[family][i].oldest_in_flight_ns, step);
			}
		}
		EXPECT_EQUAL(step >= last, true);
		different += step > TAKE_VALUE(last, step);
	}
	race.is_over = true;
	pthread_join(writer, NULL);
	metric_set_free(&race.registry.set);
}
