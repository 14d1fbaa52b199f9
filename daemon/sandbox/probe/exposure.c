#include "daemon/sandbox/probe/exposure.h"

#include "base/arena.h"
#include "base/hash.h"
#include "base/table.h"

#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	KEY_LENGTH_LEAST = 16,
	DERIVED_LENGTH = 40, /* of a placeholder or a token, after its prefix */
};

static const struct {
	const char *prefix, *kind;
} shapes[] = {
	{"sk-ant-", "an Anthropic key"},
	{"sk-or-", "an OpenRouter key"},
	{"sk-", "a model API key"},
	{"AIza", "a Google key"},
	{"ghp_", "a GitHub token"},
	{"gho_", "a GitHub token"},
	{"ghu_", "a GitHub token"},
	{"ghs_", "a GitHub token"},
	{"ghr_", "a GitHub token"},
	{"github_pat_", "a GitHub token"},
	{"glpat-", "a GitLab token"},
	{"npm_", "an npm token"},
	{"pypi-", "a PyPI token"},
	{"rubygems_", "a RubyGems key"},
	{"dckr_pat_", "a Docker Hub token"},
	{"hf_", "a Hugging Face token"},
	{"AKIA", "an AWS key"},
	{"ASIA", "an AWS key"},
	{"xoxb-", "a Slack token"},
	{"xoxp-", "a Slack token"},
	{"sk_live_", "a Stripe key"},
};

/* A bare KEY is not among them: GPG_KEY, which many images set, is a public fingerprint. */
static const char *const name_endings[] = {
	"TOKEN",      "SECRET",     "PASSWORD",    "PASSWD",   "API_KEY",     "APIKEY",
	"ACCESS_KEY", "SECRET_KEY", "PRIVATE_KEY", "AUTH_KEY", "CREDENTIALS",
};

/* If a row names a variable, the path in that variable is put before the pattern. */
static const struct {
	const char *variable, *pattern, *service;
} sockets[] = {
	{NULL, "/run/docker.sock", "Docker"},
	{NULL, "/var/run/docker.sock", "Docker"},
	{NULL, "/run/user/*/docker.sock", "Docker"},
	{"DOCKER_HOST", "", "Docker"},
	{NULL, "/run/podman/podman.sock", "Podman"},
	{NULL, "/run/user/*/podman/podman.sock", "Podman"},
	{"CONTAINER_HOST", "", "Podman"},
	{NULL, "/run/containerd/containerd.sock", "containerd"},
	{NULL, "/run/crio/crio.sock", "CRI-O"},
	{NULL, "/run/libvirt/*-sock", "libvirt"},
	{NULL, "/run/systemd/private", "systemd"},
	{NULL, "/run/user/*/systemd/private", "systemd"},
	{NULL, "/run/systemd/resolve/io.systemd.Resolve", "systemd-resolved"},
	{NULL, "/run/nscd/socket", "nscd"},
	{NULL, "/var/run/nscd/socket", "nscd"},
	{NULL, "/run/avahi-daemon/socket", "Avahi"},
	{NULL, "/run/dbus/system_bus_socket", "D-Bus"},
	{NULL, "/run/user/*/bus", "D-Bus"},
	{"DBUS_SESSION_BUS_ADDRESS", "", "D-Bus"},
	{"SSH_AUTH_SOCK", "", "ssh-agent"},
	{NULL, "/tmp/ssh-*/agent.*", "ssh-agent"},
	{NULL, "/run/user/*/gnupg/S.*", "GnuPG"},
	{"HOME", "/.gnupg/S.*", "GnuPG"},
	{NULL, "/tmp/.X11-unix/X*", "X11"},
	{NULL, "/run/user/*/wayland-*", "Wayland"},
	{NULL, "/var/lib/keymoat/control/*", "keymoat's control"},
	{"XDG_STATE_HOME", "/keymoat/control/*", "keymoat's control"},
	{"HOME", "/.local/state/keymoat/control/*", "keymoat's control"},
};

void exposure_add_digest(struct buffer *digests, struct slice placeholder)
{
	static const uint64_t fixed_key[2] = {0};

	buffer_format(digests, "%s%016" PRIx64, buffer_length(digests) ? "," : "",
	              hash_keyed(fixed_key, placeholder));
}

bool exposure_has_digest(struct slice digests, struct slice value)
{
	SCOPED(buffer_release) struct buffer own = buffer_growing(SIZE_MAX);

	exposure_add_digest(&own, value);
	return slice_find(digests, buffer_slice(&own)) < digests.length;
}

static bool is_made_of(struct slice text, struct slice marks)
{
	for (size_t i = 0; i < text.length; i++)
		if (!ascii_is_letter(text.data[i]) && !ascii_is_digit(text.data[i]) &&
		    !slice_has(marks, text.data[i]))
			return false;
	return true;
}

/* Whether this is a placeholder or a proxy token, which a sandbox is meant to hold. */
static bool is_derived(struct slice value)
{
	return (slice_take_prefix(&value, SLICE("keymoat_")) ||
	        slice_take_prefix(&value, SLICE("kmt_"))) &&
	       value.length == DERIVED_LENGTH && is_made_of(value, SLICE(""));
}

static bool has_password(struct slice url)
{
	struct slice authority, login, user;

	url = slice_skip(url, slice_find(url, SLICE("://")) + strlen("://"));
	slice_cut(&url, '/', &authority);
	return slice_cut(&authority, '@', &login) && slice_cut(&login, ':', &user) && login.length &&
	       !is_derived(login);
}

static bool is_named_as_key(struct slice name)
{
	for (size_t i = 0; i < COUNT_OF(name_endings); i++) {
		struct slice ending = slice_of(name_endings[i]);

		if (name.length >= ending.length &&
		    slice_equal_caseless(slice_skip(name, name.length - ending.length), ending))
			return true;
	}
	return false;
}

const char *exposure_of_variable(struct slice name, struct slice value)
{
	if (is_derived(value))
		return NULL;
	for (size_t i = 0; i < COUNT_OF(shapes); i++) {
		struct slice rest = value;

		if (slice_take_prefix(&rest, slice_of(shapes[i].prefix)) &&
		    rest.length >= KEY_LENGTH_LEAST && is_made_of(rest, SLICE("_-.")))
			return shapes[i].kind;
	}
	if (slice_find(value, SLICE("PRIVATE KEY-----")) < value.length)
		return "a private key";
	if (has_password(value))
		return "a URL with a password";

	/* A key in base64 may start with a slash too, but has no dot. */
	bool is_path = slice_starts_with(value, SLICE("/")) && !is_made_of(value, SLICE("/+="));
	if (is_named_as_key(name) && value.length >= KEY_LENGTH_LEAST && !is_path)
		return "a secret, by its name";
	return NULL;
}

/* Extracts the path from "/a", "unix:///a" or "unix:path=/a,guid=b", and escapes it for glob(). */
static const char *pattern_from(struct arena *arena, struct slice value, const char *ending)
{
	if (slice_take_prefix(&value, SLICE("unix:path=")))
		value = slice_head(value, slice_find(value, SLICE(",")));
	slice_take_prefix(&value, SLICE("unix://"));
	if (!slice_starts_with(value, SLICE("/")))
		return NULL;

	char *escaped = ARENA_NEW(arena, char, 2 * value.length + 1);
	for (size_t from = 0, to = 0; from < value.length; from++) {
		if (slice_has(SLICE("*?[\\"), value.data[from]))
			escaped[to++] = '\\';
		escaped[to++] = value.data[from];
	}
	return arena_format(arena, "%s%s", escaped, ending);
}

/* Several paths may lead to one socket. */
static bool is_new_socket(const char *path, struct table *seen, struct arena *arena)
{
	struct stat status;

	if (stat(path, &status) < 0 || !S_ISSOCK(status.st_mode) || access(path, W_OK) < 0)
		return false;

	const uint64_t identity[] = {status.st_dev, status.st_ino};
	struct slice key = slice_make(identity, sizeof identity);
	if (table_get(seen, key))
		return false;
	table_put(seen, arena_copy(arena, key), seen);
	return true;
}

void exposure_find_sockets(void (*found)(const char *path, const char *service, void *context),
                           void *context)
{
	SCOPED(arena_release) struct arena arena = {0};
	SCOPED(table_release) struct table seen = {0};

	for (size_t i = 0; i < COUNT_OF(sockets); i++) {
		const char *pattern = sockets[i].pattern;
		SCOPED(globfree) glob_t paths = {0};

		if (sockets[i].variable)
			pattern = pattern_from(&arena, slice_of(getenv(sockets[i].variable)), pattern);
		if (!pattern || glob(pattern, 0, NULL, &paths) != 0)
			continue;
		for (size_t j = 0; j < paths.gl_pathc; j++)
			if (is_new_socket(paths.gl_pathv[j], &seen, &arena))
				found(paths.gl_pathv[j], sockets[i].service, context);
	}
}
