/* Parses the text of a rule. rule.h declares the functions. */
#include "base/text/word.h"
#include "policy/rules/rule.h"

#include "base/codec/encoding.h"
#include "base/text/number.h"
#include "policy/net/method.h"
#include "policy/net/path.h"

static bool check_method(struct slice word, enum rule_use use, struct error *error)
{
	if (slice_equal_caseless(word, SLICE("CONNECT")))
		return error_set(error, "rules are about the requests inside a CONNECT; leave it out");
	if (!method_fits_rule(word))
		return error_set(error,
		                 "\"%.*s\" is not a method; a rule is methods with spaces between, then "
		                 "one host and its path, as in \"GET HEAD example.com/docs/**\"",
		                 SLICE_ARGS(slice_head(word, 100)));
	if (use != RULE_DENY && method_echoes(word))
		return error_set(error, "TRACE and TRACK are always refused, as they echo secrets");
	return true;
}

/* Every word except the last is a method. */
static bool parse_methods(struct slice *rest, struct arena *arena, struct rule *rule,
                          struct error *error)
{
	for (struct slice words = *rest; word_take(&words), words.length;)
		rule->method_count++;
	if (rule->method_count == 0)
		return !method_is_known(*rest) ||
		       error_set(error, "a method needs a host after it; put no comma between methods");

	struct slice *methods = ARENA_NEW(arena, struct slice, rule->method_count);
	for (size_t i = 0; i < rule->method_count; i++) {
		struct slice word = word_take(rest);
		if (!check_method(word, rule->use, error))
			return false;
		char *upper = ARENA_NEW(arena, char, word.length);
		for (size_t j = 0; j < word.length; j++)
			upper[j] = ascii_upper(word.data[j]);
		methods[i] = slice_make(upper, word.length);
	}
	rule->methods = methods;
	return true;
}

static bool parse_scheme(struct slice *rest, struct rule *rule, struct error *error)
{
	size_t length = slice_find(*rest, SLICE("://"));
	struct slice name = slice_head(*rest, length);

	if (length == rest->length || slice_has(name, '/')) {
		rule->any_scheme = rule_use_stops(rule->use);
		return true;
	}
	*rest = slice_skip(*rest, length + strlen("://"));
	return scheme_parse(name, &rule->scheme) || scheme_fail_unknown(error);
}

static bool parse_authority(struct slice text, struct arena *arena, struct rule *rule,
                            struct error *error)
{
	struct slice name;
	struct host host;

	if (slice_has(text, '@'))
		return error_set(error, "a user name or password has no place in a rule, and "
		                        "SERVICE@HOST belongs in `use`");
	if (address_parse(text, &host.address) && host.address.family == ADDRESS_V6)
		return error_set(error, "an IPv6 address goes in brackets");
	if (!authority_split(text, &name, &rule->port))
		return error_set(error, "the port is not a number from 1 to 65535");
	if (name.length == 0)
		return error_set(error, "it names no host");
	if (!pattern_parse(name, &rule->reach, &host, error))
		return false;
	rule->host = arena_copy(arena, host_slice(&host));
	rule->is_address = host_is_address(&host);
	if (rule->port == 0 && !rule_use_stops(rule->use))
		rule->port = scheme_default_port(rule->scheme);
	return true;
}

static bool check_stars(struct slice path, struct error *error)
{
	size_t inner_count = 0;

	for (struct slice segment; path.length;) {
		bool is_inner = slice_cut(&path, '/', &segment);
		if (slice_equal(segment, SLICE("**")))
			inner_count += is_inner;
		else if (slice_find(segment, SLICE("**")) < segment.length)
			return error_set(error, "** stands for whole segments, as in /docs/**");
	}
	return inner_count <= 1 || error_set(error, "only one ** may stand before the end of a path");
}

static bool parse_path(struct slice path, struct rule *rule, struct error *error)
{
	uint64_t prefix;

	if (path_is_ambiguous(path))
		return error_set(error, "a path with a dot segment, a doubled slash, a backslash or a NUL "
		                        "matches no request");
	if (rule->is_address && rule->method_count == 0 &&
	    number_parse(slice_skip(path, 1), 128, &prefix))
		return error_set(error, "a rule names one address, not a network; if this is a path, put "
		                        "a method in front");
	if (rule->method_count || !slice_equal(path, SLICE("/")))
		rule->path = path;
	return check_stars(path, error);
}

static bool check_tunnel(const struct rule *rule, struct error *error)
{
	const struct protocol *protocol = protocol_of(rule->scheme);

	if (rule->use == RULE_SECRET)
		return scheme_fail_tunnel(error, "a secret cannot be swapped inside ", "");
	if (rule->method_count || rule->path.length)
		return scheme_fail_tunnel(error, "", " shows no method or path");
	if (rule_use_stops(rule->use))
		return true;
	if (protocol->needs_alias && rule->reach != RULE_EXACT)
		return error_set(error, "%s:// takes an exact name or address, and no wildcard",
		                 protocol->scheme);
	return rule->port || error_set(error, "%s:// needs a port", protocol->scheme);
}

static bool check_characters(struct slice text, struct error *error)
{
	if (text.length == 0)
		return error_set(error, "it is empty");
	if (slice_has(text, '?') || slice_has(text, '#'))
		return error_set(error, "queries and fragments are never matched; end the rule before "
		                        "the ? or #");
	while (text.length) {
		size_t length = text.data[0] == '\t' ? 1 : printable_length(text);
		if (length == 0)
			return error_set(error, "it holds a line break or a control character");
		text = slice_skip(text, length);
	}
	return true;
}

static bool parse(struct slice rest, struct arena *arena, struct rule *rule, struct error *error)
{
	if (!check_characters(rest, error) || !parse_methods(&rest, arena, rule, error) ||
	    !parse_scheme(&rest, rule, error))
		return false;

	size_t length = slice_find(rest, SLICE("/"));
	return parse_authority(slice_head(rest, length), arena, rule, error) &&
	       parse_path(slice_skip(rest, length), rule, error) &&
	       (!scheme_is_tunnel(rule->scheme) || check_tunnel(rule, error));
}

bool rule_parse(struct slice text, enum rule_use use, struct arena *arena, struct rule *rule,
                struct error *error)
{
	while (text.length && slice_has(SLICE("\r\n"), text.data[text.length - 1]))
		text.length--;
	text = arena_copy(arena, slice_trim(text));
	*rule = (struct rule){.text = text.data, .use = use};
	return parse(text, arena, rule, error) ||
	       error_prefix(error, "bad rule \"%.*s\"", SLICE_ARGS(slice_head(text, 300)));
}

static bool has_lower_case(struct slice word)
{
	for (size_t i = 0; i < word.length; i++)
		if (word.data[i] != ascii_upper(word.data[i]))
			return true;
	return false;
}

bool rule_parse_grant(struct slice text, struct arena *arena, struct rule *rule,
                      struct error *error)
{
	if (!rule_parse(text, RULE_ALLOW, arena, rule, error))
		return false;

	struct slice words = slice_of(rule->text);
	for (size_t i = 0; i < rule->method_count; i++) {
		struct slice word = word_take(&words);
		if (!method_is_known(word) && has_lower_case(word))
			return error_set(error,
			                 "bad rule \"%.300s\": \"%.*s\" is not a usual method; if it is one, "
			                 "write it in capitals",
			                 rule->text, SLICE_ARGS(slice_head(word, 100)));
	}
	return true;
}
