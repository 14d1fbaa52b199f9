#include "policy/dotenv/secrecy.h"

#include "base/text/word.h"

enum {
	RANDOM_LENGTH_MIN = 20,
	HEX_LENGTH_MIN = 32,
	PLAIN_DIGITS_MAX = 6,
	LAST_WORD_MAX = 128, /* keeps the search linear */
};

#define SPACES " \t\r\n"
#define QUOTES "\"'`"

/* These make a name a secret's: anywhere in it, as any of its words, and as its last word. */
static const char secret_parts[] = "secret password passwd passphrase token apikey credential";
static const char secret_words[] = "key keys pass pwd pw";
static const char secret_endings[] =
	"auth authorization bearer cookie jwt mnemonic pat pepper pin salt sig signature";

/* As a name's last word, these describe a secret instead of holding it, as in TOKEN_URL. */
static const char plain_endings[] =
	"algorithm audience days dir domain enabled endpoint expiration expires expiry file header "
	"host hours in issuer length lifetime limit method minutes mode name path port prefix provider "
	"region rounds seconds size timeout ttl type uri url user username";

/* As a name's last word, these stand for values that look random and are not secret. */
static const char public_endings[] =
	"account address arn bucket commit digest domain host id ids model revision sha sid version";

static size_t length_until(struct slice text, struct slice ends)
{
	size_t count = 0;

	while (count < text.length && !slice_has(ends, text.data[count]))
		count++;
	return count;
}

/* Counts the letters, digits and `others` at the start. */
static size_t length_of_word(struct slice text, const char *others)
{
	size_t count = 0;

	while (count < text.length && word_has_only(slice_make(text.data + count, 1), others))
		count++;
	return count;
}

static struct slice skip_any(struct slice text, struct slice bytes)
{
	while (text.length && slice_has(bytes, text.data[0]))
		text = slice_skip(text, 1);
	return text;
}

static bool holds(struct slice text, struct slice part)
{
	return slice_find_caseless(text, part) < text.length;
}

static bool holds_any(struct slice text, const char *list)
{
	for (struct slice rest = slice_of(list); rest.length;)
		if (holds(text, word_take(&rest)))
			return true;
	return false;
}

static bool is_upper(char c)
{
	return c != ascii_lower(c);
}

/* Takes the first word of API_KEY, api-key or apiKey. */
static struct slice take_name_word(struct slice *name)
{
	size_t count = 0;

	*name = skip_any(*name, SLICE("_.-"));
	while (count < name->length && !slice_has(SLICE("_.-"), name->data[count]) &&
	       !(count && is_upper(name->data[count]) && ascii_is_letter(name->data[count - 1]) &&
	         !is_upper(name->data[count - 1])))
		count++;

	struct slice word = slice_head(*name, count);
	*name = slice_skip(*name, count);
	while (word.length && ascii_is_digit(word.data[word.length - 1]))
		word.length--;
	return word;
}

static bool ends_with_any(struct slice name, const char *list)
{
	struct slice last = {0};

	while (name.length) {
		struct slice word = take_name_word(&name);
		last = word.length ? word : last;
	}
	return last.length && slice_is_listed(last, list);
}

static bool is_public_key(struct slice name)
{
	return holds_any(name, "public_key publishable_key") && ends_with_any(name, "key");
}

static bool is_secret_name(struct slice name)
{
	if (ends_with_any(name, plain_endings) || is_public_key(name))
		return false;
	for (struct slice rest = name, word; rest.length;)
		if ((word = take_name_word(&rest)).length && slice_is_listed(word, secret_words))
			return true;
	return holds_any(name, secret_parts) || ends_with_any(name, secret_endings);
}

static bool is_number(struct slice text)
{
	return text.length && skip_any(text, SLICE("0123456789")).length == 0;
}

bool secrecy_is_reference(struct slice value)
{
	if (slice_take_prefix(&value, SLICE("${")))
		return slice_equal(slice_skip(value, length_of_word(value, "_?")), SLICE("}"));
	/* Without braces, a password such as $ecret1 is more likely, unless the name is a usual one. */
	return slice_take_prefix(&value, SLICE("$")) && slice_has(value, '_') &&
	       skip_any(value, SLICE("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")).length == 0;
}

static bool is_file_path(struct slice value)
{
	return length_of_word(value, "/._-~") == value.length && slice_has(value, '/') &&
	       slice_has(value, '.') && slice_has(SLICE("/.~"), value.data[0]);
}

static bool is_secret_pair(struct slice name, struct slice value)
{
	if (value.length == 0 || !is_secret_name(name) || secrecy_is_reference(value) ||
	    slice_is_listed(value, "true false yes no on off null none 0 1"))
		return false;
	if (holds_any(name, "pass pw pin secret"))
		return true;
	return !is_file_path(value) && !(is_number(value) && value.length <= PLAIN_DIGITS_MAX);
}

/* Names and prose seldom go from a letter to a digit or back, or from lower to upper case. */
bool secrecy_looks_random(struct slice word)
{
	size_t changes = 0, hex = 0;

	for (size_t i = 0; i < word.length; i++) {
		char now = word.data[i], last = word.data[i ? i - 1 : 0];

		hex = slice_has(SLICE("0123456789abcdef"), ascii_lower(now)) ? hex + 1 : hex * (now == '-');
		if (hex == HEX_LENGTH_MIN)
			return true;
		if (ascii_is_letter(last) && ascii_is_letter(now))
			changes += !is_upper(last) && is_upper(now);
		else
			changes += (ascii_is_letter(last) && ascii_is_digit(now)) ||
			           (ascii_is_digit(last) && ascii_is_letter(now));
	}
	return word.length >= RANDOM_LENGTH_MIN && changes * 6 >= word.length;
}

struct slice secrecy_take_login(struct slice *rest)
{
	struct slice url = *rest, user;
	size_t end = 0;
	bool has_dot = false;

	/* People leave / and @ in passwords unescaped, so the host follows the last @ before a path. */
	for (size_t i = 0; i < url.length && !slice_has(SLICE(SPACES "\""), url.data[i]); i++) {
		bool ends_host = url.data[i] == '?' || (url.data[i] == '/' && has_dot);

		if (slice_starts_with(slice_skip(url, i), SLICE("://")) || (end && ends_host))
			break;
		end = url.data[i] == '@' ? i : end;
		has_dot = url.data[i] == '.' || (has_dot && url.data[i] != '@');
	}

	struct slice password = slice_head(url, end);
	slice_cut(&password, ':', &user);
	size_t slash = slice_find(password, SLICE("/"));
	bool has_port = slash < password.length && is_number(slice_head(password, slash));
	if (end == 0 || slice_has(user, '/') || has_port)
		return (struct slice){0};
	*rest = slice_skip(url, end + 1);
	if (secrecy_looks_random(user) && (!password.length || holds(password, SLICE("x-oauth-basic"))))
		return user;
	return secrecy_is_reference(password) ? (struct slice){0} : password;
}

/* Returns the value if `rest`, which follows a word, goes on as in a=b, "a": "b" or a final a: b.
 */
static struct slice find_paired_value(struct slice rest)
{
	struct slice sign = skip_any(rest, SLICE(QUOTES "\\ "));
	bool is_colon = slice_starts_with(sign, SLICE(":"));

	if ((!is_colon && !slice_starts_with(sign, SLICE("="))) ||
	    slice_starts_with(sign, SLICE("://")))
		return (struct slice){0};

	struct slice value = skip_any(slice_skip(sign, 1), SLICE("\\ "));
	if (value.length && slice_has(SLICE(QUOTES), value.data[0]))
		return slice_head(slice_skip(value, 1),
		                  length_until(slice_skip(value, 1), slice_head(value, 1)));

	size_t length = length_until(is_colon ? slice_head(value, LAST_WORD_MAX) : value,
	                             SLICE(SPACES QUOTES "&;"));
	bool is_prose = is_colon && (length < value.length || holds(value, SLICE("://")));
	return slice_head(value, is_prose ? 0 : length);
}

static bool may_be_random(struct slice name)
{
	return !ends_with_any(name, public_endings) && !is_public_key(name);
}

/* Moves past one word, or one byte, and returns the secret there or the empty slice. */
static struct slice take_step(struct secrecy_scan *scan)
{
	struct slice *rest = &scan->rest;

	if (slice_take_prefix(rest, SLICE("://"))) {
		struct slice login = secrecy_take_login(rest);
		*rest = slice_skip(*rest, length_of_word(*rest, ".-_"));
		scan->is_in_url = true;
		return login;
	}

	struct slice word = slice_head(*rest, length_of_word(*rest, scan->is_in_url ? "_-+" : "_-+/"));
	if (word.length == 0) {
		scan->is_in_url &= !slice_has(SLICE(SPACES), rest->data[0]);
		*rest = slice_skip(*rest, 1);
		return word;
	}
	*rest = slice_skip(*rest, word.length);
	if (secrecy_looks_random(word) && may_be_random(scan->name))
		return word;

	struct slice value = is_secret_name(word) ? find_paired_value(*rest) : (struct slice){0};
	if (!is_secret_pair(word, value))
		return (struct slice){0};
	*rest = slice_skip(*rest, (size_t)(value.data - rest->data) + value.length);
	return value;
}

/* A database's address may lack the scheme, as in user:password@tcp(host)/name. */
static struct slice take_bare_login(struct slice *rest)
{
	if (slice_starts_with(*rest, SLICE("mailto:")) || holds(*rest, SLICE("@sha256:")))
		return (struct slice){0};
	return secrecy_take_login(rest);
}

bool secrecy_next(struct secrecy_scan *scan, struct slice *secret)
{
	/* The name of a folder can look random. */
	if (!scan->has_begun && is_file_path(scan->rest))
		return false;
	while (scan->rest.length) {
		*secret = scan->has_begun ? take_step(scan) : take_bare_login(&scan->rest);
		scan->has_begun = true;
		/* The backslash may escape a quote that follows. */
		while (slice_ends_with(*secret, SLICE("\\")))
			secret->length--;
		if (secret->length)
			return true;
	}
	return false;
}

static bool has_secret_inside(struct slice name, struct slice value)
{
	struct slice secret;

	return secrecy_next(&(struct secrecy_scan){value, .name = name}, &secret);
}

bool secrecy_is_whole(struct slice name, struct slice value)
{
	/* A token can have several parts, of which only some look random. */
	bool is_one_word = length_of_word(value, "_-+/.=~|$:") == value.length &&
	                   !holds(value, SLICE("://")) && !is_file_path(value);

	return is_secret_pair(name, value) || holds(value, SLICE("PRIVATE KEY-----")) ||
	       (is_one_word && has_secret_inside(name, value));
}

bool secrecy_is_secret(struct slice name, struct slice value)
{
	return secrecy_is_whole(name, value) || has_secret_inside(name, value);
}
