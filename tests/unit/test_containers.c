/* Containers' names, from files as their runtimes write them, and their paths. */
#include <stdio.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "capture/container_names.h"
#include "capture/container_paths.h"
#include "capture/runtime_files.h"
#include "support.h"

#define ID "3f4e8a1b9c2d5e6f708192a3b4c5d6e7f8091a2b3c4d5e6f708192a3b4c5d6e7"
#define DOCKER_CGROUP "/system.slice/docker-" ID ".scope"
#define DOCKER_CONFIG "/var/lib/docker/containers/" ID "/config.v2.json"
#define STORAGE "/var/lib/containers/storage/"
#define TASKS "/containerd/io.containerd.runtime.v2.task/"
#define KUBELET_LABELS \
	"{'io.kubernetes.container.name':'db','io.kubernetes.pod.name':'orders-0','io.kubernetes.pod.namespace':'shop'}"
#define CRI_POD \
	"'io.kubernetes.cri.sandbox-name':'orders-0','io.kubernetes.cri.sandbox-namespace':'shop'"

static struct host scratch_host(void)
{
	return (struct host){ IN_HOST_PID_CONTAINER, .root = scratch_path("host") };
}

/* Makes its directories. The caller frees it. */
static char *place_for(const char *path)
{
	char *whole = text_format("%s%s", scratch_path("host"), path);
	for (char *slash = whole; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(whole, 0700);
	}
	return whole;
}

/* In `text`, ' stands for ". */
static void put_file(const char *path, const char *text)
{
	AUTO_FREE char *whole = place_for(path);
	AUTO(fclose) FILE *file = fopen(whole, "we");
	ck_assert_ptr_nonnull(file);
	for (; *text; text++)
		fputc(*text == '\'' ? '"' : *text, file);
}

/* `expected` is "name/pod/namespace". */
static void expect_names(const char *cgroup, const char *expected)
{
	struct host host = scratch_host();
	struct container_identity identity;
	ck_assert(cgroup_may_be_container(cgroup));
	read_container_identity(&host, cgroup, &identity);
	AUTO_FREE char *names =
		text_format("%s/%s/%s", identity.name, identity.pod, identity.pod_namespace);
	ck_assert_str_eq(names, expected);
}

static const struct {
	const char *cgroup, *expected;
	const char *files[2][2];
} layouts[] = {
	{ DOCKER_CGROUP,
	  "web//",
	  { { DOCKER_CONFIG, "{'Name':'/web','Config':{'Labels':null}}" } } },
	{ "/docker/" ID,
	  "web//",
	  { { "/etc/docker/daemon.json", "{'data-root':'/srv/docker'}" },
	    { "/srv/docker/containers/" ID "/config.v2.json", "{'Name':'/web'}" } } },
	{ "/kubepods/besteffort/pod1/" ID,
	  "db/orders-0/shop",
	  { { DOCKER_CONFIG,
	      "{'Name':'/k8s_db_orders-0_shop_1_0','Config':{'Labels':" KUBELET_LABELS "}}" } } },
	{ "/kubepods.slice/kubepods-pod1.slice/cri-containerd-" ID ".scope",
	  "db/orders-0/shop",
	  { { "/run" TASKS "k8s.io/" ID "/config.json",
	      "{'annotations':{'io.kubernetes.cri.container-name':'db'," CRI_POD "}}" } } },
	/* A pod's pause container has no name. */
	{ "/kubepods/pod1/" ID,
	  "/orders-0/shop",
	  { { "/run/k3s" TASKS "k8s.io/" ID "/config.json", "{'annotations':{" CRI_POD "}}" } } },
	{ "/system.slice/nerdctl-" ID ".scope",
	  "web//",
	  { { "/run" TASKS "default/" ID "/config.json",
	      "{'annotations':{'nerdctl/name':'web'}}" } } },
	{ "/tools/web",
	  "web//",
	  { { "/run" TASKS "tools/web/config.json", "{'linux':{'cgroupsPath':'/tools/web'}}" } } },
	{ "/tools/web",
	  "//",
	  { { "/run" TASKS "tools/web/config.json", "{'linux':{'cgroupsPath':'/elsewhere'}}" } } },
	{ "/kubepods.slice/kubepods-pod1.slice/crio-" ID ".scope/container",
	  "db/orders-0/shop",
	  { { STORAGE "overlay-containers/" ID "/userdata/config.json",
	      "{'annotations':" KUBELET_LABELS "}" },
	    { STORAGE "overlay-containers/containers.json",
	      "[{'id':'" ID "','names':['k8s_db']}]" } } },
	{ "/machine.slice/libpod-" ID ".scope",
	  "web//",
	  { { "/etc/containers/storage.conf",
	      "[storage]\n# graphroot = '/no'\n graphroot = '/srv/pods'\n" },
	    { "/srv/pods/vfs-containers/volatile-containers.json",
	      "[{'id':'3f4e','names':['other']},7,{'id':'" ID "','names':['web']}]" } } },
	/* Files that no runtime wrote. */
	{ DOCKER_CGROUP, "//", { { DOCKER_CONFIG, "{'Name':'/web'" } } },
	{ DOCKER_CGROUP, "//", { { DOCKER_CONFIG, "['Name']" } } },
	{ DOCKER_CGROUP, "//", { { DOCKER_CONFIG, "{'Name':7,'Config':{'Labels':['x']}}" } } },
	{ DOCKER_CGROUP, "//", { { DOCKER_CONFIG, "{'Name':'/web\\u0000more'}" } } },
	{ DOCKER_CGROUP, "//", { { DOCKER_CONFIG, "{'Name':'/web\\u001b[2J'}" } } },
	{ DOCKER_CGROUP, "//", { { DOCKER_CONFIG, "{'Name':'" ID ID ID ID "'}" } } },
	{ DOCKER_CGROUP,
	  "//",
	  { { STORAGE "overlay-containers/containers.json", "[{'id':'" ID "','names':'web'}]" } } },
	{ DOCKER_CGROUP, "//", { { "/etc/containers/storage.conf", "graphroot = '" } } },
};

LOOP_TEST(each_runtime_keeps_the_names_in_its_own_way, ARRAY_SIZE(layouts))
{
	for (int i = 0; i < 2 && layouts[_i].files[i][0]; i++)
		put_file(layouts[_i].files[i][0], layouts[_i].files[i][1]);
	expect_names(layouts[_i].cgroup, layouts[_i].expected);
}

TEST(only_a_small_regular_file_is_read)
{
	AUTO_FREE char *path = place_for(DOCKER_CONFIG);
	EXPECT_EQUAL(mkfifo(path, 0600), 0);
	expect_names(DOCKER_CGROUP, "//");
	EXPECT_EQUAL(unlink(path), 0);
	put_file("/moved.json", "{'Name':'/web'}");
	EXPECT_EQUAL(symlink("/moved.json", path), 0);
	expect_names(DOCKER_CGROUP, "web//");
	AUTO_FREE char *moved = place_for("/moved.json");
	EXPECT_EQUAL(truncate(moved, 5 * MIB), 0);
	expect_names(DOCKER_CGROUP, "//");
}

TEST(a_rootless_container_is_named_only_by_its_users_own_file)
{
	static const char list[] =
		"/home/ann/.local/share/containers/storage/overlay-containers/containers.json";
	unsigned uid = getuid() ? getuid() : 1000;
	AUTO_FREE char *users =
		text_format("ann:x:%u:1::/home/ann:\nbob:x:%u:1::/home/ann:\n", uid, uid + 1);
	AUTO_FREE char *anns = text_format("/user.slice/user-%u.slice/libpod-" ID ".scope", uid);
	AUTO_FREE char *bobs =
		text_format("/user.slice/user-%u.slice/libpod-" ID ".scope", uid + 1);
	AUTO_FREE char *path = place_for(list);
	put_file("/etc/passwd", users);
	put_file(list, "[{'id':'" ID "','names':['web']}]");
	EXPECT_EQUAL(chown(path, uid, -1), 0);
	expect_names(anns, "web//");
	expect_names(bobs, "//");
}

/* The name that a process ends up with, in whichever batch that comes. */
static void expect_process_named(struct container_names *names, uint32_t id, const char *expected)
{
	AUTO_BATCH struct batch batch = { 0 };
	const char *name = NULL;
	OK(vector_push(&batch.processes,
		       (struct captured_process){ { id, 7, .cgroup = DOCKER_CGROUP } }));
	OK(container_names_add(names, &batch, true));
	vector_for_each(process, &batch.processes) {
		EXPECT_EQUAL(process->name.id, id);
		name = name ? name : process->name.container_name;
	}
	ck_assert_pstr_eq(name, expected);
}

TEST(a_name_outlasts_its_file)
{
	struct container_names names = { scratch_host() };
	AUTO_FREE char *path = place_for(DOCKER_CONFIG);
	put_file(DOCKER_CONFIG, "{'Name':'/web'}");
	expect_process_named(&names, 1, "web");
	EXPECT_EQUAL(unlink(path), 0);
	expect_process_named(&names, 2, "web");
	container_names_free(&names);
}

/* With no point, the path is recalled. */
static void expect_path(struct container_paths *paths, struct viewed_file file, const char *point,
			int levels, const char *expected)
{
	AUTO_FREE char *path = NULL;
	OK(point ? container_path_learn(paths, &file, point, levels, &path) :
		   container_path_recall(paths, &file, &path));
	if (!path != !expected || (path && strcmp(path, expected) != 0))
		ck_abort_msg("%s is seen as %s, not as %s", file.path, path, expected);
}

TEST(a_path_is_recalled_only_in_its_view_and_beneath_its_mount)
{
	struct container_paths paths = { 0 };
	container_paths_init(&paths);
	expect_path(&paths, (struct viewed_file){ 1, 8, "/ctr/upper/etc/a" }, "", 2, "/etc/a");
	expect_path(&paths, (struct viewed_file){ 1, 8, "/ctr/upper/v/b" }, "/data", 1, "/data/b");
	expect_path(&paths, (struct viewed_file){ 1, 8, "/ctr/hosts" }, "/etc/hosts", 0,
		    "/etc/hosts");
	expect_path(&paths, (struct viewed_file){ 1, 9, "" }, "", 0, "/");
	expect_path(&paths, (struct viewed_file){ 1, 8, "/short" }, "", 2, NULL);
	expect_path(&paths, (struct viewed_file){ 1, 8, "/ctr/upper/new" }, NULL, 0, "/new");
	expect_path(&paths, (struct viewed_file){ 1, 8, "/ctr/upper/v/c" }, NULL, 0, "/data/c");
	expect_path(&paths, (struct viewed_file){ 1, 8, "/ctr/upper2/c" }, NULL, 0, NULL);
	expect_path(&paths, (struct viewed_file){ 2, 8, "/ctr/upper/new" }, NULL, 0, NULL);
	expect_path(&paths, (struct viewed_file){ 1, 7, "/ctr/upper/new" }, NULL, 0, NULL);
	/* Memory is bounded, and the latest views are the ones that stay. */
	for (uint64_t view = 2; view < 50000; view++)
		expect_path(&paths, (struct viewed_file){ view, 8, "/v/a" }, "/data", 1, "/data/a");
	expect_path(&paths, (struct viewed_file){ 40000, 8, "/v/b" }, NULL, 0, "/data/b");
	expect_path(&paths, (struct viewed_file){ 1, 8, "/ctr/upper/new" }, NULL, 0, NULL);
	container_paths_free(&paths);
}
