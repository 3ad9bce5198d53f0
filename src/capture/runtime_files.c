#include "capture/runtime_files.h"

#include <errno.h>
#include <fcntl.h>
#include <json.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/numbers.h"
#include "base/text.h"

#define MAX_FILE_BYTES (4 * MIB)
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

#define DOCKER_DIRECTORY "/var/lib/docker"
#define CONTAINERD_TASKS "io.containerd.runtime.v2.task"
#define STORAGE_DIRECTORY "/var/lib/containers/storage"

DEFINE_CLEANUP(struct json_object *, json_object_put)
#define AUTO_JSON AUTO(json_object_put)

struct container_id {
	char digits[CONTAINER_ID_DIGITS + 1];
};

struct lookup {
	const struct host *host;
	const char *cgroup, *id;
	uint32_t owner; /* of the files that are being read, if a user; else 0 */
	struct container_identity *identity;
};

/* The innermost, if containers are nested. */
static struct container_id id_in_cgroup(const char *cgroup)
{
	struct container_id id = { "" };
	for (const char *at = cgroup; at && *at;) {
		size_t digits = strspn(at, "0123456789abcdef");
		if (digits == CONTAINER_ID_DIGITS)
			memcpy(id.digits, at, digits);
		at += digits ? digits : 1;
	}
	return id;
}

struct short_text container_of_cgroup(const char *cgroup)
{
	struct short_text id;
	snprintf(id.text, sizeof(id.text), "%.12s", id_in_cgroup(cgroup).digits);
	return id;
}

static bool is_of_ctr(const char *cgroup)
{
	size_t first = *cgroup == '/' ? strspn(cgroup + 1, NAME_CHARACTERS) : 0;
	if (!first || cgroup[1 + first] != '/' || strstr(cgroup, ".slice/"))
		return false;
	const char *name = cgroup + 1 + first + 1;
	return *name && !name[strspn(name, NAME_CHARACTERS)];
}

bool cgroup_may_be_container(const char *cgroup)
{
	return cgroup && (*id_in_cgroup(cgroup).digits || is_of_ctr(cgroup));
}

uint32_t cgroup_owner(const char *cgroup)
{
	static const char prefix[] = "/user.slice/user-";
	char *end;
	if (!text_starts_with(cgroup, prefix))
		return 0;
	unsigned long uid = strtoul(cgroup + strlen(prefix), &end, 10);
	return text_starts_with(end, ".slice/") && uid < UINT32_MAX ? uid : 0;
}

/* A new string, or NULL. */
static char *read_text(const struct lookup *lookup, const char *path)
{
	AUTO_CLOSE int fd = host_open_file(lookup->host, path, lookup->owner);
	off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
	AUTO_FREE char *text = size > 0 && size <= MAX_FILE_BYTES ? calloc(1, size + 1) : NULL;
	return text && pread(fd, text, size, 0) > 0 ? TAKE(text) : NULL;
}

PRINTF_LIKE(2)
static struct json_object *read_json(const struct lookup *lookup, const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	va_start(arguments, format);
	size_t length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	AUTO_FREE char *text = length < sizeof(path) ? read_text(lookup, path) : NULL;
	return text ? json_tokener_parse(text) : NULL;
}

/* NULL if `object` is none, or lacks it. */
static struct json_object *member(struct json_object *object, const char *key)
{
	struct json_object *value = NULL;
	json_object_object_get_ex(object, key, &value);
	return value;
}

/* "" unless it is a string, without a NUL. */
static const char *text_of(struct json_object *value)
{
	const char *text =
		json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
	return strlen(text) == (size_t)json_object_get_string_len(value) ? text : "";
}

/* Unless there is one already. No runtime allows other characters, so those are no name. */
static void offer_name(char name[MAX_CONTAINER_NAME + 1], const char *text)
{
	size_t length = strspn(text, NAME_CHARACTERS);
	if (!*name && !text[length] && length <= MAX_CONTAINER_NAME)
		memcpy(name, text, length + 1);
}

static void read_annotations(struct container_identity *identity, struct json_object *annotations)
{
	static const struct {
		const char *name, *pod, *pod_namespace;
	} keys[] = {
		/* containerd */
		{ "io.kubernetes.cri.container-name", "io.kubernetes.cri.sandbox-name",
		  "io.kubernetes.cri.sandbox-namespace" },
		/* The kubelet's labels, which CRI-O and cri-dockerd keep */
		{ "io.kubernetes.container.name", "io.kubernetes.pod.name",
		  "io.kubernetes.pod.namespace" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		offer_name(identity->name, text_of(member(annotations, keys[i].name)));
		offer_name(identity->pod, text_of(member(annotations, keys[i].pod)));
		offer_name(identity->pod_namespace,
			   text_of(member(annotations, keys[i].pod_namespace)));
	}
	offer_name(identity->name, text_of(member(annotations, "nerdctl/name")));
}

/* These return whether the container is that runtime's. */

static bool ask_containerd(const struct lookup *lookup)
{
	static const char *const directories[] = { "/run/containerd", "/run/k3s/containerd",
						   "/run/k0s/containerd",
						   "/var/snap/microk8s/common/run/containerd" };
	/* Those of Kubernetes and nerdctl. Docker's has no names. */
	static const char *const namespaces[] = { "k8s.io", "default" };
	for (size_t i = 0; i < ARRAY_SIZE(directories); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(namespaces); j++) {
			AUTO_JSON struct json_object *bundle =
				read_json(lookup, "%s/" CONTAINERD_TASKS "/%s/%s/config.json",
					  directories[i], namespaces[j], lookup->id);
			read_annotations(lookup->identity, member(bundle, "annotations"));
			if (bundle)
				return true;
		}
	}
	return false;
}

/* Its cgroup is /NAMESPACE/ID, and the id may be the only name that it has. */
static bool ask_ctr(const struct lookup *lookup)
{
	AUTO_JSON struct json_object *bundle = read_json(
		lookup, "/run/containerd/" CONTAINERD_TASKS "%s/config.json", lookup->cgroup);
	if (strcmp(text_of(member(member(bundle, "linux"), "cgroupsPath")), lookup->cgroup) != 0)
		return false;
	read_annotations(lookup->identity, member(bundle, "annotations"));
	if (!*lookup->id)
		offer_name(lookup->identity->name, strrchr(lookup->cgroup, '/') + 1);
	return true;
}

static bool ask_docker(const struct lookup *lookup, const char *directory)
{
	AUTO_JSON struct json_object *config =
		read_json(lookup, "%s/containers/%s/config.v2.json", directory, lookup->id);
	const char *name = text_of(member(config, "Name"));
	read_annotations(lookup->identity, member(member(config, "Config"), "Labels"));
	offer_name(lookup->identity->name, name + (*name == '/'));
	return config;
}

static bool ask_system_docker(const struct lookup *lookup)
{
	AUTO_JSON struct json_object *settings = read_json(lookup, "/etc/docker/daemon.json");
	const char *directory = text_of(member(settings, "data-root"));
	return ask_docker(lookup, *directory ? directory : DOCKER_DIRECTORY) ||
	       ask_docker(lookup, "/var/snap/docker/common/var-lib-docker");
}

static struct json_object *first_item(struct json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_get_idx(array, 0) :
							     NULL;
}

static void find_in_list(const struct lookup *lookup, struct json_object *list)
{
	size_t count = first_item(list) ? json_object_array_length(list) : 0;
	for (size_t i = 0; i < count; i++) {
		struct json_object *container = json_object_array_get_idx(list, i);
		if (strcmp(text_of(member(container, "id")), lookup->id) == 0)
			offer_name(lookup->identity->name,
				   text_of(first_item(member(container, "names"))));
	}
}

/* podman and CRI-O share this store, in which each storage driver has a directory. */
static bool ask_storage(const struct lookup *lookup, const char *directory)
{
	static const char *const drivers[] = { "overlay", "btrfs", "zfs", "vfs" };
	static const char *const lists[] = { "containers", "volatile-containers" };
	struct container_identity *identity = lookup->identity;
	for (size_t i = 0; i < ARRAY_SIZE(drivers) && !*identity->name; i++) {
		AUTO_JSON struct json_object *bundle =
			read_json(lookup, "%s/%s-containers/%s/userdata/config.json", directory,
				  drivers[i], lookup->id);
		read_annotations(identity, member(bundle, "annotations"));
		for (size_t j = 0; j < ARRAY_SIZE(lists) && !*identity->name; j++) {
			AUTO_JSON struct json_object *list =
				read_json(lookup, "%s/%s-containers/%s.json", directory, drivers[i],
					  lists[j]);
			find_in_list(lookup, list);
		}
	}
	return *identity->name;
}

/* The value of the line `graphroot = "..."`, within `settings`; NULL if it has none. */
static const char *find_graph_root(char *settings)
{
	for (char *line; (line = strsep(&settings, "\n"));) {
		line += strspn(line, " \t");
		if (text_starts_with(line, "graphroot") && strsep(&line, "\"'") && line)
			return strsep(&line, "\"'");
	}
	return NULL;
}

static bool ask_system_storage(const struct lookup *lookup)
{
	AUTO_FREE char *settings = read_text(lookup, "/etc/containers/storage.conf");
	const char *directory = find_graph_root(settings);
	return ask_storage(lookup, directory && *directory ? directory : STORAGE_DIRECTORY);
}

static bool ask_rootless(struct lookup lookup)
{
	lookup.owner = cgroup_owner(lookup.cgroup);
	if (!lookup.owner)
		return false;
	struct host_user user = host_find_user(lookup.host, lookup.owner);
	AUTO_FREE char *storage =
		user.home ? text_format("%s/.local/share/containers/storage", user.home) : NULL;
	AUTO_FREE char *docker =
		user.home ? text_format("%s/.local/share/docker", user.home) : NULL;
	free(user.name);
	free(user.home);
	return storage && docker && (ask_docker(&lookup, docker) || ask_storage(&lookup, storage));
}

void read_container_identity(const struct host *host, const char *cgroup,
			     struct container_identity *identity)
{
	struct container_id id = id_in_cgroup(cgroup);
	struct lookup lookup = { host, cgroup, id.digits, .identity = identity };
	*identity = (struct container_identity){ 0 };
	/* Those in /run come first, since they take no disk I/O. */
	if (*id.digits && (ask_containerd(&lookup) || ask_system_docker(&lookup) ||
			   ask_system_storage(&lookup) || ask_rootless(lookup)))
		return;
	if (is_of_ctr(cgroup))
		ask_ctr(&lookup);
}

static bool is_denied(const char *root, const char *directory)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s%s/.", root, directory);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 && errno == EACCES;
}

const char *unreadable_runtime_directory(const struct host *host)
{
	static const char *const directories[] = { "/run/containerd/" CONTAINERD_TASKS,
						   DOCKER_DIRECTORY "/containers",
						   STORAGE_DIRECTORY "/overlay-containers" };
	const char *root = is_denied(host->root, "") ? "" : host->root;
	for (size_t i = 0; i < ARRAY_SIZE(directories); i++) {
		if (is_denied(root, directories[i]))
			return directories[i];
	}
	return NULL;
}
