#include "daemon/inspect/leak/shapes.h"

#include "base/codec/encoding.h"
#include "base/codec/form.h"
#include "base/memory.h"

#include <openssl/evp.h>

enum {
	TOKEN_MAX = 512, /* the rest of a longer token is of no use without its start */
	REPEATS = 8,
	LABEL_MAX = 48,
	FIRST_LINE_MIN = 40,
	LINE_MIN = 32,
	LINE_LIMIT = 192,  /* a longer line is taken in parts */
	FIRST_GAP = 160,   /* room for the fields of an encrypted key */
	GAP = 96,          /* room for a line end, quotes, indentation and a line number */
	IDENTIFYING = 128, /* all keys of one type start alike, but not for this many characters */
};

const struct credential_kind shapes_private_key = {"private_key", "", ""},
							 shapes_aws_key_id = {"aws_access_key_id", "aws bedrock",
                                                  "amazonaws.com api.aws"},
							 shapes_aws_session = {"aws_session_token", "aws bedrock",
                                                   "amazonaws.com api.aws"};

static const struct credential_kind
	anthropic = {"anthropic_key", "anthropic", "anthropic.com claude.ai claude.com"},
	bedrock = {"bedrock_key", "bedrock", "amazonaws.com api.aws"},
	docker = {"docker_token", "dockerhub", "docker.io docker.com"},
	github = {"github_token", "github ghcr copilot",
              "github.com githubusercontent.com githubcopilot.com ghcr.io"},
	gitlab = {"gitlab_token", "gitlab", "gitlab.com"},
	google_key = {"google_api_key", "gemini vertex", "googleapis.com google.com"},
	google_token = {"google_token", "gemini vertex", "googleapis.com google.com gcr.io pkg.dev"},
	huggingface = {"huggingface_token", "huggingface", "huggingface.co hf.co"},
	npm = {"npm_token", "npm", ""}, openai = {"openai_key", "openai", "openai.com"},
	openrouter = {"openrouter_key", "openrouter", "openrouter.ai"},
	pypi = {"pypi_token", "pypi", "pypi.org"},
	rubygems = {"rubygems_key", "rubygems", "rubygems.org"};

enum alphabet {
	ALPHANUMERIC,
	BASE32,
	BASE64,
	BASE64URL,
	HEX,
	LETTERS,
};

/* clang-format off */
static const struct token_shape {
	struct slice prefix;
	const struct credential_kind *kind;
	enum alphabet alphabet;
	size_t least, most; /* characters after the prefix */
} token_shapes[] = {
	{SLICE_INIT("ABSK"),                 &bedrock,            BASE64,       109, 270},
	{SLICE_INIT("AIza"),                 &google_key,         BASE64URL,     35,  35},
	{SLICE_INIT("AKIA"),                 &shapes_aws_key_id,  BASE32,        16,  16},
	{SLICE_INIT("ASIA"),                 &shapes_aws_key_id,  BASE32,        16,  16},
	{SLICE_INIT("IQoJb3JpZ2luX2Vj"),     &shapes_aws_session, BASE64,        16, TOKEN_MAX},
	{SLICE_INIT("dckr_pat_"),            &docker,             BASE64URL,     27,  27},
	{SLICE_INIT("gho_"),                 &github,             ALPHANUMERIC,  36,  36},
	{SLICE_INIT("ghp_"),                 &github,             ALPHANUMERIC,  36,  36},
	{SLICE_INIT("ghr_"),                 &github,             ALPHANUMERIC,  36,  76},
	{SLICE_INIT("ghs_"),                 &github,             ALPHANUMERIC,  36,  36},
	{SLICE_INIT("ghu_"),                 &github,             ALPHANUMERIC,  36,  36},
	{SLICE_INIT("github_pat_"),          &github,             BASE64URL,     82,  82},
	{SLICE_INIT("glpat-"),               &gitlab,             BASE64URL,     20, TOKEN_MAX},
	{SLICE_INIT("hf_"),                  &huggingface,        LETTERS,       34,  34},
	{SLICE_INIT("npm_"),                 &npm,                ALPHANUMERIC,  36,  36},
	{SLICE_INIT("pypi-AgEIcHlwaS5vcmc"), &pypi,               BASE64URL,     50, TOKEN_MAX},
	{SLICE_INIT("rubygems_"),            &rubygems,           HEX,           48,  48},
	{SLICE_INIT("sk-admin-"),            &openai,             BASE64URL,    100, TOKEN_MAX},
	{SLICE_INIT("sk-ant-"),              &anthropic,          BASE64URL,     90, TOKEN_MAX},
	{SLICE_INIT("sk-or-v1-"),            &openrouter,         HEX,           64,  64},
	{SLICE_INIT("sk-proj-"),             &openai,             BASE64URL,    100, TOKEN_MAX},
	{SLICE_INIT("sk-svcacct-"),          &openai,             BASE64URL,    100, TOKEN_MAX},
	{SLICE_INIT("ya29."),                &google_token,       BASE64URL,     80, TOKEN_MAX},
};
/* clang-format on */

static bool is_alphanumeric(char c)
{
	return ascii_is_letter(c) || ascii_is_digit(c);
}

static bool is_base64_sign(char c)
{
	return c == '+' || c == '/';
}

static bool is_in(enum alphabet alphabet, char c)
{
	switch (alphabet) {
	case ALPHANUMERIC:
		return is_alphanumeric(c);
	case BASE32:
		return (c >= 'A' && c <= 'Z') || (c >= '2' && c <= '7');
	case BASE64:
		return is_alphanumeric(c) || is_base64_sign(c);
	case BASE64URL:
		return is_alphanumeric(c) || c == '-' || c == '_';
	case HEX:
		return ascii_is_digit(c) || (c >= 'a' && c <= 'f');
	default:
		return ascii_is_letter(c);
	}
}

static struct slice run_of(enum alphabet alphabet, struct slice text, size_t most)
{
	size_t length = 0;

	while (length < size_min(most, text.length) && is_in(alphabet, text.data[length]))
		length++;
	return slice_head(text, length);
}

/* Manuals write ghp_xxxxxxxx..., and AWS ends its examples in EXAMPLE. */
static bool is_example(struct slice token)
{
	const char *last = token.data + token.length - REPEATS;

	return memcmp(last, last + 1, REPEATS - 1) == 0 || slice_ends_with(token, SLICE("EXAMPLE"));
}

/* Any prefix of four letters turns up in a large image, but then more base64 is on both sides. */
static bool is_inside_base64(const struct token_shape *shape, struct slice text, size_t at,
                             char after)
{
	return shape->prefix.length == 4 && is_alphanumeric(shape->prefix.data[3]) && at &&
	       is_base64_sign(text.data[at - 1]) &&
	       (is_base64_sign(after) || shape->alphabet == BASE64);
}

static struct shape_match match_shape(const struct token_shape *shape, struct slice text, size_t at)
{
	struct slice rest = slice_skip(text, at + shape->prefix.length);
	size_t length = run_of(shape->alphabet, rest, shape->most).length;
	struct slice token = slice_make(text.data + at, shape->prefix.length + length);
	char after = (char)(length < rest.length ? rest.data[length] : '\0');

	if (length < shape->least || (length < TOKEN_MAX && is_in(BASE64URL, after)) ||
	    is_example(token) || is_inside_base64(shape, text, at, after))
		return (struct shape_match){0};
	return (struct shape_match){shape->kind, token};
}

static struct shape_match match_token(struct slice text, size_t at)
{
	struct slice rest = slice_skip(text, at);

	/* The table is sorted, and most words differ from every prefix in their first two bytes. */
	for (const struct token_shape *shape = token_shapes;
	     rest.length > 1 && shape < token_shapes + COUNT_OF(token_shapes) &&
	     shape->prefix.data[0] <= rest.data[0];
	     shape++)
		if (memcmp(shape->prefix.data, rest.data, 2) == 0 && slice_starts_with(rest, shape->prefix))
			return match_shape(shape, text, at);
	return (struct shape_match){0};
}

/* How many characters of a word belong to an escape that starts with the byte before it. */
static size_t escaped_length(char before, char first)
{
	if (before == '\\')
		return first == 'u' ? sizeof "u0000" - 1 : 1;
	return before == '%' ? 2 : 0;
}

static struct slice take_line(struct slice *rest, size_t gap, size_t least)
{
	for (size_t at = 0; at < size_min(gap, rest->length);) {
		struct slice next = slice_skip(*rest, at), line = run_of(BASE64, next, LINE_LIMIT);

		if (slice_starts_with(next, SLICE("-----")))
			break;
		if (line.length >= least) {
			*rest = slice_skip(next, line.length);
			return line;
		}
		if (line.length)
			at += line.length;
		else if (next.length > 1 && is_alphanumeric(next.data[1]))
			at += 1 + escaped_length(next.data[0], next.data[1]);
		else
			at++;
	}
	return (struct slice){0};
}

struct slice shapes_take_key_line(struct slice *rest)
{
	return take_line(rest, GAP, LINE_MIN);
}

/* A program that reads keys has the first line too, so base64 must follow it (RFC 7468, 2). */
static struct shape_match match_key(struct slice rest)
{
	SCOPED(buffer_release) struct buffer room = {0};
	size_t length = slice_find(slice_head(rest, LABEL_MAX), SLICE("-----"));
	/* In a form or a query, its spaces are escaped. */
	struct slice label = form_decode(slice_head(rest, length), &room);

	rest = slice_skip(rest, length);
	if (!slice_starts_with(label, SLICE(" ")) ||
	    (!slice_ends_with(label, SLICE("PRIVATE KEY")) &&
	     !slice_ends_with(label, SLICE("PRIVATE KEY BLOCK"))) ||
	    !slice_take_prefix(&rest, SLICE("-----")))
		return (struct shape_match){0};

	struct slice line = take_line(&rest, FIRST_GAP, FIRST_LINE_MIN);
	return (struct shape_match){line.length && !is_example(line) ? &shapes_private_key : NULL,
	                            line};
}

struct shape_match shapes_match(struct slice text, size_t at)
{
	const size_t dotted = sizeof "ya29." - 1;
	struct slice rest = slice_skip(text, at);
	char before = (char)(at ? text.data[at - 1] : '\0'), first = rest.data[0];

	if (before == '-' && slice_take_prefix(&rest, SLICE("-BEGIN")))
		return match_key(rest);
	if (before == '.' && at >= dotted && memcmp(rest.data - dotted, "ya29.", dotted) == 0)
		return match_token(text, at - dotted);
	if (is_in(BASE64URL, before))
		return (struct shape_match){0};

	/* A diff puts "-" before a line. A backslash may itself be escaped, and then escapes nothing.
	 */
	struct shape_match match = match_token(text, at + (first == '-'));
	size_t skipped = escaped_length(before, first);
	return match.kind || !skipped ? match : match_token(text, at + skipped);
}

void shapes_fingerprint(struct shape_match match, struct slice text,
                        char fingerprint[FINGERPRINT_LENGTH + 1])
{
	char storage[IDENTIFYING];
	struct buffer letters = buffer_fixed(storage, sizeof storage);
	struct buffer hex = buffer_fixed(fingerprint, FINGERPRINT_LENGTH);
	struct slice rest = slice_skip(text, (size_t)(match.text.data - text.data) + match.text.length);
	struct slice identity = match.text;
	uint8_t digest[EVP_MAX_MD_SIZE];

	if (match.kind == &shapes_private_key) {
		for (struct slice line = match.text; line.length && !letters.overflowed;
		     line = shapes_take_key_line(&rest))
			for (size_t i = 0; i < line.length; i++)
				if (is_alphanumeric(line.data[i]))
					buffer_add_byte(&letters, line.data[i]);
		identity = buffer_slice(&letters);
	}
	memory_require(EVP_Digest(identity.data, identity.length, digest, NULL, EVP_sha256(), NULL)
	                   ? digest
	                   : NULL);
	hex_encode(&hex, slice_make(digest, FINGERPRINT_LENGTH / 2));
	fingerprint[FINGERPRINT_LENGTH] = '\0';
}
