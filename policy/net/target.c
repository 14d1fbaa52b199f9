#include "policy/net/target.h"

#include "base/codec/encoding.h"
#include "policy/net/method.h"
#include "policy/net/path.h"

bool origin_parse(struct slice url, struct origin *origin, struct slice *rest)
{
	struct slice name;
	size_t length = 0;

	if (!slice_cut(&url, ':', &name) || !scheme_parse(name, &origin->scheme) ||
	    !slice_take_prefix(&url, SLICE("//")))
		return false;
	while (length < url.length && !slice_has(SLICE("/?#"), url.data[length]))
		length++;
	if (!host_parse_authority(slice_head(url, length), &origin->host, &origin->port))
		return false;
	if (origin->port == 0)
		origin->port = scheme_default_port(origin->scheme);
	*rest = slice_skip(url, length);
	return origin->port != 0;
}

void origin_format_authority(struct buffer *out, const struct origin *origin)
{
	bool is_default = origin->port == scheme_default_port(origin->scheme);

	host_format_authority(out, &origin->host, is_default ? 0 : origin->port);
}

/* A rule's methods are upper case. Only an override matches regardless of case. */
static bool can_name_methods(const struct target *target)
{
	for (size_t i = 0; i < target->method.length; i++)
		if (target->method.data[i] != ascii_upper(target->method.data[i]))
			return false;
	if (target->override.length &&
	    (!method_fits_rule(target->override) || method_echoes(target->override)))
		return false;
	return method_fits_rule(target->method) && !method_echoes(target->method);
}

static void add_method(struct buffer *out, struct slice method)
{
	for (size_t i = 0; i < method.length; i++)
		buffer_add_byte(out, ascii_upper(method.data[i]));
	buffer_add_byte(out, ' ');
}

/* Escapes stars, and every character that could end the rule in YAML or in a shell. */
static void add_path(struct buffer *out, struct slice path)
{
	struct slice rest = slice_skip(path, 1);
	size_t before_final_colon = rest.length - slice_ends_with(rest, SLICE(":"));

	buffer_add_byte(out, '/');
	percent_encode(out, slice_head(rest, before_final_colon), SLICE("/%@+=:"));
	percent_encode(out, slice_skip(rest, before_final_colon), SLICE(""));
}

void target_format_rule(struct buffer *out, const struct target *target)
{
	const struct origin *origin = &target->origin;
	bool is_request = target->method.length && !scheme_is_tunnel(origin->scheme);

	if (is_request) {
		if (!can_name_methods(target) || path_is_ambiguous(target->path))
			return;
		add_method(out, target->method);
		if (target->override.length && !slice_equal_caseless(target->override, target->method))
			add_method(out, target->override);
	}
	/* Without a scheme, a host called "get" would be parsed as a method with no host. */
	if (origin->scheme != SCHEME_HTTPS || method_is_known(host_slice(&origin->host))) {
		buffer_add_text(out, scheme_name(origin->scheme));
		buffer_add_text(out, "://");
	}
	origin_format_authority(out, origin);
	if (is_request)
		add_path(out, target->path);
}

void target_format_host_rule(struct buffer *out, const struct target *target)
{
	struct target root = *target;

	root.path = SLICE("/");
	target_format_rule(out, &root);
	if (slice_ends_with(buffer_slice(out), root.path))
		buffer_truncate(out, buffer_length(out) - 1);
}
