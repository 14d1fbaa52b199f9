#include "broker/aws/sigv4.h"

#include "base/codec/encoding.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "policy/secrets/aws.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdlib.h>

/* The buffers here need no real limit: their text comes from one head, whose size is limited. */
#define TEXT_MAX (SIZE_MAX / 2)

bool sigv4_date_is_near(struct slice date, int64_t wall)
{
	for (int64_t days = -1; days <= 1; days++) {
		char text[sizeof "2026-12-25T10:00:00.123Z"] = "";
		struct buffer out = buffer_fixed(text, sizeof text);
		clock_format(&out, wall + days * DAY);
		const char day[] = {text[0], text[1], text[2], text[3], text[5], text[6], text[8], text[9]};
		if (slice_equal(date, slice_make(day, sizeof day)))
			return true;
	}
	return false;
}

static bool is_name(struct slice name)
{
	for (size_t i = 0; i < name.length; i++)
		if (!ascii_is_letter(name.data[i]) && !slice_has(SLICE("0123456789-_"), name.data[i]))
			return false;
	return name.length && name.length <= SIGV4_NAME_MAX;
}

bool sigv4_scope_fits(const struct sigv4_scope *scope, const struct host *host)
{
	struct aws_endpoint endpoint = aws_endpoint_of(host);

	return is_name(scope->region) && is_name(scope->service) &&
	       aws_endpoint_takes(&endpoint, scope->service, scope->region);
}

/* Computes HMAC-SHA256. `out` may overlap `key`. */
static void authenticate(struct slice key, struct slice text, struct sigv4_key *out)
{
	struct sigv4_key result;

	memory_require(HMAC(EVP_sha256(), key.data, (int)key.length, (const unsigned char *)text.data,
	                    text.length, result.bytes, NULL));
	*out = result;
	explicit_bzero(&result, sizeof result);
}

void sigv4_derive(struct slice secret, const struct sigv4_scope *scope, struct sigv4_key *key)
{
	SCOPED(buffer_release) struct buffer first = {.limit = TEXT_MAX, .sensitive = true};
	const struct slice steps[] = {scope->region, scope->service, SLICE("aws4_request")};

	buffer_add_text(&first, "AWS4");
	buffer_add(&first, secret);
	authenticate(buffer_slice(&first), scope->date, key);
	for (size_t i = 0; i < COUNT_OF(steps); i++)
		authenticate(slice_make(key->bytes, sizeof key->bytes), steps[i], key);
}

static struct sigv4_hex hex_of(const unsigned char bytes[SIGV4_KEY_SIZE])
{
	struct sigv4_hex hex;
	struct buffer out = buffer_fixed(hex.digits, sizeof hex.digits);

	hex_encode(&out, slice_make(bytes, SIGV4_KEY_SIZE));
	return hex;
}

struct sigv4_hex sigv4_hash(struct slice bytes)
{
	unsigned char hash[SHA256_DIGEST_LENGTH];

	return hex_of(memory_require(SHA256((const unsigned char *)bytes.data, bytes.length, hash)));
}

/* OpenSSL's SHA-256 fails only for lack of memory. */
static void require_success(int result)
{
	if (result != 1)
		abort();
}

void sigv4_hasher_add(struct sigv4_hasher *hasher, struct slice bytes)
{
	if (!hasher->context) {
		hasher->context = memory_require(EVP_MD_CTX_new());
		require_success(EVP_DigestInit_ex(hasher->context, EVP_sha256(), NULL));
	}
	require_success(EVP_DigestUpdate(hasher->context, bytes.data, bytes.length));
}

struct sigv4_hex sigv4_hasher_finish(struct sigv4_hasher *hasher)
{
	unsigned char hash[SHA256_DIGEST_LENGTH];

	sigv4_hasher_add(hasher, SLICE(""));
	require_success(EVP_DigestFinal_ex(hasher->context, hash, NULL));
	sigv4_hasher_release(hasher);
	return hex_of(hash);
}

void sigv4_hasher_release(struct sigv4_hasher *hasher)
{
	EVP_MD_CTX_free(STEAL(hasher->context));
}

static void add_scope(struct buffer *out, const struct sigv4_scope *scope)
{
	buffer_format(out, "%.*s/%.*s/%.*s/aws4_request", SLICE_ARGS(scope->date),
	              SLICE_ARGS(scope->region), SLICE_ARGS(scope->service));
}

struct sigv4_hex sigv4_sign_text(const struct sigv4_signer *signer, const char *suffix,
                                 struct slice rest)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(TEXT_MAX);
	struct sigv4_key signature;

	buffer_format(&text, SIGV4_ALGORITHM "%s\n%.*s\n", suffix, SLICE_ARGS(signer->time));
	add_scope(&text, &signer->scope);
	buffer_add_byte(&text, '\n');
	buffer_add(&text, rest);
	authenticate(slice_make(signer->key->bytes, SIGV4_KEY_SIZE), buffer_slice(&text), &signature);
	return hex_of(signature.bytes);
}

/* S3 signs an object's name as it is, encoded once. */
static void add_object_path(struct buffer *out, struct slice path)
{
	SCOPED(buffer_release) struct buffer plain = buffer_growing(TEXT_MAX);

	percent_decode(&plain, path.length ? path : SLICE("/"));
	percent_encode(out, buffer_slice(&plain), SLICE("/"));
}

/* Services other than S3 drop empty and dot segments, and encode the sent path a second time. */
static void add_normal_path(struct buffer *out, struct slice path)
{
	size_t start = buffer_length(out);

	for (struct slice rest = path, segment; rest.length;) {
		slice_cut(&rest, '/', &segment);
		if (slice_equal(segment, SLICE(".."))) {
			size_t end = buffer_length(out);
			while (end > start && buffer_slice(out).data[--end] != '/')
				continue;
			buffer_truncate(out, end);
		} else if (segment.length && !slice_equal(segment, SLICE("."))) {
			buffer_add_byte(out, '/');
			percent_encode(out, segment, SLICE(""));
		}
	}
	if (buffer_length(out) == start || slice_ends_with(path, SLICE("/")))
		buffer_add_byte(out, '/');
}

static struct slice encode_again(struct slice text, struct arena *arena)
{
	SCOPED(buffer_release) struct buffer plain = {.limit = TEXT_MAX, .sensitive = true};
	SCOPED(buffer_release) struct buffer encoded = {.limit = TEXT_MAX, .sensitive = true};

	for (bool more = true; more;) {
		struct slice word;
		more = slice_cut(&text, '+', &word);
		percent_decode(&plain, word);
		buffer_add_text(&plain, more ? " " : "");
	}
	percent_encode(&encoded, buffer_slice(&plain), SLICE(""));
	return arena_copy(arena, buffer_slice(&encoded));
}

/* Names and values end in NUL. */
static int compare_pairs(const void *left, const void *right)
{
	const struct field *a = left, *b = right;
	int order = strcmp(a->name.data, b->name.data);

	return order ? order : strcmp(a->value.data, b->value.data);
}

static void add_query(struct buffer *out, struct slice query, struct arena *arena)
{
	size_t most = 1, count = 0;

	for (size_t i = 0; i < query.length; i++)
		most += query.data[i] == '&';

	struct field *pairs = ARENA_NEW(arena, struct field, most);
	for (struct slice value, name; query.length;) {
		slice_cut(&query, '&', &value);
		if (!value.length)
			continue;
		slice_cut(&value, '=', &name);
		pairs[count++] = (struct field){encode_again(name, arena), encode_again(value, arena)};
	}
	qsort(pairs, count, sizeof *pairs, compare_pairs);
	for (size_t i = 0; i < count; i++)
		buffer_format(out, "%s%s=%s", i ? "&" : "", pairs[i].name.data, pairs[i].value.data);
}

static void add_value(struct buffer *out, struct slice value)
{
	value = slice_trim(value);
	for (size_t i = 0; i < value.length; i++) {
		if (!slice_has(SLICE(" \t"), value.data[i]))
			buffer_add_byte(out, value.data[i]);
		else if (!slice_has(SLICE(" \t"), value.data[i - 1]))
			buffer_add_byte(out, ' ');
	}
}

struct header {
	const char *name; /* in lower case */
	const struct field *field;
};

/* Sorts by name. Fields with the same name keep their order. */
static int compare_headers(const void *left, const void *right)
{
	const struct header *a = left, *b = right;
	int order = strcmp(a->name, b->name);

	return order ? order : (a->field > b->field) - (a->field < b->field);
}

static void add_headers(struct buffer *out, struct buffer *names, const struct fields *fields,
                        struct arena *arena)
{
	struct header *headers = ARENA_NEW(arena, struct header, fields->count);

	for (size_t i = 0; i < fields->count; i++) {
		const struct field *field = &fields->items[i];
		char *name = ARENA_NEW(arena, char, field->name.length + 1);
		for (size_t j = 0; j < field->name.length; j++)
			name[j] = ascii_lower(field->name.data[j]);
		headers[i] = (struct header){name, field};
	}
	qsort(headers, fields->count, sizeof *headers, compare_headers);
	for (size_t i = 0; i < fields->count; i++) {
		if (i && strcmp(headers[i - 1].name, headers[i].name) == 0) {
			buffer_add_byte(out, ',');
		} else {
			buffer_format(out, "\n%s:", headers[i].name);
			buffer_format(names, "%s%s", i ? ";" : "", headers[i].name);
		}
		add_value(out, headers[i].field->value);
	}
}

struct slice sigv4_authorize(const struct sigv4_signer *signer, struct slice key_id,
                             const struct sigv4_request *request, struct arena *arena,
                             struct sigv4_hex *signature)
{
	SCOPED(buffer_release) struct buffer text = {.limit = TEXT_MAX, .sensitive = true};
	SCOPED(buffer_release) struct buffer names = buffer_growing(TEXT_MAX);
	bool is_s3 = slice_equal(signer->scope.service, SLICE("s3"));

	buffer_format(&text, "%.*s\n", SLICE_ARGS(request->method));
	(is_s3 ? add_object_path : add_normal_path)(&text, request->path);
	buffer_add_byte(&text, '\n');
	add_query(&text, slice_skip(request->query, 1), arena);
	add_headers(&text, &names, &request->fields, arena);
	buffer_format(&text, "\n\n%s\n%.*s", buffer_text(&names), SLICE_ARGS(request->payload));

	struct sigv4_hex hash = sigv4_hash(buffer_slice(&text));
	*signature = sigv4_sign_text(signer, "", sigv4_hex_slice(&hash));
	buffer_truncate(&text, 0);
	buffer_format(&text, SIGV4_ALGORITHM " Credential=%.*s/", SLICE_ARGS(key_id));
	add_scope(&text, &signer->scope);
	buffer_format(&text, ", SignedHeaders=%s, Signature=", buffer_text(&names));
	buffer_add(&text, sigv4_hex_slice(signature));
	return arena_copy(arena, buffer_slice(&text));
}
