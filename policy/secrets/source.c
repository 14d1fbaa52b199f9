#include "policy/secrets/source.h"

const struct source_spec *source_input(const struct source_spec *source, size_t index)
{
	if (!source->fetch)
		return index == 0 ? source : NULL;
	if (source->fetch->key.name && index-- == 0)
		return &source->fetch->key;
	return source->fetch->seed.name && index == 0 ? &source->fetch->seed : NULL;
}

bool source_is_loopback(const struct host *host)
{
	return host_is_address(host) ? address_is_loopback(&host->address)
	                             : slice_equal(host_slice(host), SLICE("localhost"));
}

bool source_split_url(struct slice url, struct origin *origin, struct slice *path)
{
	bool valid = origin_parse(url, origin, path) && !scheme_is_tunnel(origin->scheme);

	for (size_t i = 0; valid && i < path->length; i++)
		valid = path->data[i] > ' ' && path->data[i] < '\x7f' && path->data[i] != '#';
	return valid;
}

bool source_parse_url(struct slice url, struct origin *origin, struct error *error)
{
	struct slice path;

	if (!source_split_url(url, origin, &path))
		return error_set(error, "a source's URL is https://HOST[:PORT][/PATH], with no user, "
		                        "password, space or #");
	return origin->scheme == SCHEME_HTTPS || source_is_loopback(&origin->host) ||
	       error_set(error, "a source's URL needs https://, unless its host is loopback");
}
