/* What a recording keeps of command lines. */
#include "base/cleanup.h"
#include "base/text.h"
#include "capture/argument_filter.h"
#include "support.h"

/* In `line`, | stands for the NUL between two arguments. One that is not cut ends in a NUL too. */
static char *filtered(enum command_lines mode, const char *line, bool cut)
{
	size_t size = strlen(line) + !cut;
	AUTO_FREE char *bytes = strdup(line);
	for (size_t i = 0; i < size; i++)
		bytes[i] = line[i] == '|' ? '\0' : line[i];
	return filter_arguments(mode, &(struct arguments){ bytes, size, cut, "name" });
}

static const struct {
	const char *line, *kept;
	bool cut;
} examples[] = {
	/* Programs, subcommands and paths */
	{ "/usr/bin/sync", "/usr/bin/sync" },
	{ "-bash", "-bash" },
	{ "(sd-pam)", "(sd-pam)" },
	{ "git|gc|--aggressive", "git gc --aggressive" },
	{ "docker|compose|up|-d", "docker compose up -d" },
	{ "restic|backup|/home/Ann/Fotos-été|/pgdata/16",
	  "restic backup /home/Ann/Fotos-été /pgdata/16" },
	{ "python3|jobs/Nightly.py|./in|../out|.", "python3 jobs/Nightly.py ./in ../out ." },
	{ "du|/", "du /" },
	{ "tar|-czf|/tmp/a.tgz|/srv", "tar -c… … /srv" },
	{ "rm|--interactive=never|--|/tmp/x", "rm --interactive=… -- /tmp/x" },
	{ "https://u:hunter@h/|x", "name …" },
	{ "|hunter", "name …" },
	/* Values of options */
	{ "mysql|-uroot|-phunter|shop", "mysql -u… -p… …" },
	{ "mysql|-u|root|-p|hunter", "mysql -u … -p …" },
	{ "app|--password=/looks/like/a/path", "app --password=…" },
	{ "app|--password|/tmp/hunter|/tmp/file", "app --password … /tmp/file" },
	{ "app|--unheard-of|/tmp/hunter", "app --unheard-of …" },
	{ "app|-z|backup", "app -z …" },
	{ "app|-vz|./hunter", "app -v… …" },
	{ "app|--token|--hunter|--quiet", "app --token … --quiet" },
	{ "app|--password|--|/tmp/hunter", "app --password …" },
	{ "app|--password:hunter", "app …" },
	{ "app|--password hunter", "app …" },
	{ "app|--Hunter2", "app …" },
	{ "app|-1234", "app …" },
	{ "app|--|--hunter|-hunter", "app -- …" },
	{ "sshpass|-p|-hunter|ssh|host", "sshpass -p …" },
	{ "keytool|-storepass|--hunter", "keytool -s… …" },
	{ "java|-Ddb.password=hunter|-jar|app.jar", "java -D… -j… …" },
	{ "curl|-u|a:hunter|https://u:hunter@h/x.json?token=hunter", "curl -u …" },
	{ "app|-----BEGIN PRIVATE KEY-----", "app …" },
	/* Operands */
	{ "app|hunter", "app …" },
	{ "redis-cli|AUTH|hunter", "redis-cli …" },
	{ "redis-cli|AUTH|/tmp/hunter", "redis-cli …" },
	{ "vault|login|test", "vault login …" },
	{ "htpasswd|-nb|ann|test", "htpasswd -n… …" },
	{ "psql|host=h password=hunter", "psql …" },
	{ "git|clone|https://u:hunter@h/r.git|/tmp/r", "git clone … /tmp/r" },
	{ "mount|//u:hunter@h/share", "mount …" },
	{ "sqlplus|scott/hunter@db", "sqlplus …" },
	{ "app|/hunter2", "app …" },
	{ "app|/wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKE", "app …" },
	{ "app|wjalr/xutnfemi/k7mdeng", "app …" },
	{ "app|/tmp/a+b/aHVudGVy==", "app …" },
	{ "app|eyJhbGciOi.eyJzdWIiOi.SflKxwRJ", "app …" },
	{ "app|hunter=two", "app …" },
	/* Assignments */
	{ "dd|if=/dev/zero|of=/tmp/f|bs=4k", "dd if=… of=… bs=…" },
	{ "env|PGPASSWORD=hunter|/usr/bin/psql|hunter=two", "env PGPASSWORD=… /usr/bin/psql …" },
	{ "env|aHVudGVyMg==", "env …" },
	{ "env|aHVudGVyMjM=", "env …" },
	/* Scripts and text */
	{ "sh|-c|mysql -phunter", "sh -c …" },
	{ "sh|-c|--|/bin/hunter", "sh -c -- …" },
	{ "ssh|host|/usr/bin/unlock hunter", "ssh …" },
	{ "perl|-eprint 'hunter'", "perl -e…" },
	{ "/bin/echo|backup|--hunter|/tmp/hunter", "/bin/echo …" },
	{ "timeout|5|sed|/etc/s/old/hunter/|/tmp/f", "timeout …" },
	/* Titles */
	{ "postgres: checkpointer |||||", "postgres: checkpointer" },
	{ "postgres: 15/main: background writer    ", "postgres: 15/main: background writer" },
	{ "postgres: ann shop [local] ALTER ROLE", "postgres: ann …" },
	{ "nginx: worker process", "nginx: worker process" },
	{ "nginx: master process /usr/sbin/nginx -g env A=hunter;",
	  "nginx: master process /usr/sbin/nginx -g …" },
	{ "npm run deploy hunter", "npm run …" },
	{ "app --phrase=correct --horse /tmp/battery", "app --phrase=… …" },
	{ "sh -c cat /tmp/hunter", "sh -c …" },
	{ "job: echo hunter", "job: echo …" },
	{ "job: password: hunter", "job: password: …" },
	{ "app: worker|/rest/of/hunter", "app: worker …" },
	{ "app|||/rest/of/hunter", "app …" },
	{ "   ", "name …" },
	/* Cut lines, whose last word might have gone on in any way */
	{ "cp|/tmp/a|/tmp/hunter", "cp /tmp/a …", true },
	{ "cp|/tmp/a|", "cp /tmp/a …", true },
	{ "app: worker /tmp/hunter", "app: worker …", true },
	{ "hunter", "name …", true },
};

LOOP_TEST(only_what_is_no_secret_is_kept, ARRAY_SIZE(examples))
{
	AUTO_FREE char *kept = filtered(COMMAND_LINES_SAFE, examples[_i].line, examples[_i].cut);
	ck_assert_str_eq(kept, examples[_i].kept);
}

TEST(full_keeps_every_argument_and_none_keeps_nothing)
{
	AUTO_FREE char *full = filtered(COMMAND_LINES_FULL, "mysql|-phunter||a b||", false);
	AUTO_FREE char *cut = filtered(COMMAND_LINES_FULL, "mysql|-phun", true);
	AUTO_FREE char *none = filtered(COMMAND_LINES_NONE, "mysql|-phunter", false);
	AUTO_FREE char *of_kernel = filter_arguments(COMMAND_LINES_SAFE, &(struct arguments){ 0 });
	ck_assert_str_eq(full, "mysql -phunter  a b");
	ck_assert_str_eq(cut, "mysql -phun…");
	ck_assert_str_eq(none, "");
	ck_assert_str_eq(of_kernel, "");
}

TEST(no_random_key_is_kept_in_any_place)
{
	static const char alphabet[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_";
	static const char *const leads[] = { "app|",	"app|/",   "app|-",    "app|--", "app|-x|",
					     "app|--|", "app|s3|", "env|A=b|", "app: ",	 "app " };
	uint64_t seed = 1;
	for (int i = 0; i < 50000; i++) {
		char key[25] = "";
		for (size_t j = 0; j < sizeof(key) - 1; j++)
			key[j] = alphabet[random_below(&seed, sizeof(alphabet) - 1)];
		AUTO_FREE char *line = text_format("%s%s", leads[i % ARRAY_SIZE(leads)], key);
		AUTO_FREE char *kept = filtered(COMMAND_LINES_SAFE, line, false);
		key[8] = '\0';
		if (strstr(kept, key + 2))
			ck_abort_msg("'%s' is kept of '%s'", kept, line);
	}
}

/* For the sanitizers: these words grow the most. */
TEST(any_bytes_give_a_result_that_fits)
{
	uint64_t seed = 2;
	for (int i = 0; i < 50000; i++) {
		char line[12] = "";
		for (size_t j = random_below(&seed, sizeof(line) - 1) + 1; j--;)
			line[j] = "|| --a/.=:\xff"[random_below(&seed, 11)];
		AUTO_FREE char *kept = filtered(COMMAND_LINES_SAFE, line, i % 2);
		EXPECT_EQUAL(!*kept, !line[strspn(line, "|")]);
	}
}

static const char *const roles[][2] = {
	{ "postgres: checkpointer ", "checkpointer" },
	{ "postgres: 15/main: background writer ", "background writer" },
	{ "postgres: autovacuum worker shop", "autovacuum worker" },
	{ "postgres: ann shop [local] idle", "backend" },
	{ "postgres: 15/main: Ann shop ::1(51234) COMMIT", "backend" },
	{ "postgres: walsender ann 10.0.0.2(4000) streaming 0/3000060", "walsender" },
	{ "nginx: worker process", "worker process" },
	{ "nginx: master process /usr/sbin/nginx", "master process" },
	{ "app: password: hunter", "" },
	{ "app: token worker", "token" },
	{ "app: hunter2", "" },
	{ "app: a-very-long-word-that-would-not-fit-a-role", "" },
	{ "app:", "" },
	{ "redis-server *:6379", "" },
};

LOOP_TEST(a_title_gives_a_role, ARRAY_SIZE(roles))
{
	struct arguments title = { roles[_i][0], strlen(roles[_i][0]) + 1, false, "name" };
	struct short_text role = role_in_title(&title);
	ck_assert_str_eq(role.text, roles[_i][1]);
}
