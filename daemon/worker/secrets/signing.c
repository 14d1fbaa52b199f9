#include "daemon/worker/secrets/signing.h"

#include "base/codec/encoding.h"
#include "base/os/clock.h"
#include "base/text/number.h"
#include "policy/decide/grant.h"
#include "policy/secrets/aws.h"

#define PAYLOAD_FIELD "X-Amz-Content-SHA256"
#define TOKEN_FIELD "X-Amz-Security-Token"
#define COPY_FIELD "X-Amz-Copy-Source"
#define CHUNKS "STREAMING-" SIGV4_ALGORITHM "-PAYLOAD"
#define CHUNKS_AND_TRAILER CHUNKS "-TRAILER"

static const struct held_secret *held_secret_of(const struct secret_set *secret_set,
                                                enum aws_part part)
{
	for (size_t i = 0; i < secret_set->count; i++)
		if (aws_part_of(secret_set->items[i].spec->name) == part)
			return &secret_set->items[i];
	return NULL;
}

static struct slice value_of(const struct message *request, const char *name)
{
	const struct field *field = fields_find(&request->fields, slice_of(name));

	return field ? field->value : SLICE("");
}

static bool contains(struct slice text, struct slice part)
{
	return slice_find(text, part) < text.length;
}

bool signing_is_asked(const struct secret_set *secret_set, const struct message *request)
{
	const struct held_secret *id = held_secret_of(secret_set, AWS_KEY_ID);

	return id && contains(value_of(request, "Authorization"), id->placeholder);
}

bool signing_needs_body(const struct message *request)
{
	return request->body != BODY_NONE && !value_of(request, PAYLOAD_FIELD).length;
}

static bool out_of_scope(struct failure *failure, const char *cause)
{
	return failure_set(failure, REASON_SECRET_OUT_OF_SCOPE, cause);
}

/* Reads "ID/DATE/REGION/SERVICE/aws4_request". */
static bool read_credential(struct slice text, struct slice id, struct sigv4_scope *scope)
{
	return slice_take_prefix(&text, id) && slice_take_prefix(&text, SLICE("/")) &&
	       slice_cut(&text, '/', &scope->date) && slice_cut(&text, '/', &scope->region) &&
	       slice_cut(&text, '/', &scope->service) && slice_equal(text, SLICE("aws4_request"));
}

/* The sandbox's own signature proves nothing, so it is not checked. */
static bool read_authorization(struct signing *signing, struct slice text, struct slice id,
                               struct failure *failure)
{
	struct slice credential = {0};

	if (slice_starts_with(text, SLICE("AWS4-ECDSA-")))
		return failure_malformed(failure, "SigV4a cannot be signed again; use a regional endpoint");
	if (!slice_take_prefix(&text, SLICE(SIGV4_ALGORITHM " ")))
		return failure_malformed(failure, "an AWS key signs only with " SIGV4_ALGORITHM);
	for (struct slice item; text.length;) {
		slice_cut(&text, ',', &item);
		item = slice_trim(item);
		if (slice_take_prefix(&item, SLICE("Credential=")))
			credential = item;
		else if (slice_take_prefix(&item, SLICE("SignedHeaders=")))
			signing->names = item;
	}
	return (read_credential(credential, id, &signing->scope) && signing->names.length) ||
	       failure_malformed(failure, "its AWS signature lacks a Credential or SignedHeaders");
}

static bool is_time_on(struct slice time, struct slice date)
{
	uint64_t unused;

	return slice_take_prefix(&time, date) && slice_take_prefix(&time, SLICE("T")) &&
	       number_parse(slice_head(time, 6), UINT64_MAX, &unused) &&
	       slice_equal(slice_skip(time, 6), SLICE("Z"));
}

static bool is_known_payload(struct slice payload)
{
	char storage[SIGV4_KEY_SIZE];
	struct buffer hash = buffer_fixed(storage, sizeof storage);

	return !payload.length || (payload.length == SIGV4_HEX_SIZE && hex_decode(&hash, payload)) ||
	       slice_is_listed(payload, "UNSIGNED-PAYLOAD STREAMING-UNSIGNED-PAYLOAD-TRAILER " CHUNKS
	                                " " CHUNKS_AND_TRAILER);
}

static bool repeats_field(const struct fields *fields)
{
	for (size_t i = 0; i < fields->count; i++) {
		const struct field *field = &fields->items[i];
		if (slice_is_listed(field->name,
		                    "Authorization X-Amz-Date " PAYLOAD_FIELD " " COPY_FIELD) &&
		    fields_find(fields, field->name) != field)
			return true;
	}
	return false;
}

static bool read_request(struct signing *signing, const struct message *request, struct slice id,
                         struct failure *failure)
{
	signing->time = value_of(request, "X-Amz-Date");
	signing->payload = value_of(request, PAYLOAD_FIELD);
	if (repeats_field(&request->fields))
		return failure_malformed(failure, "it repeats a header that its AWS signature rests on");
	if (!read_authorization(signing, value_of(request, "Authorization"), id, failure))
		return false;
	if (!sigv4_date_is_near(signing->scope.date, clock_wall()) ||
	    !is_time_on(signing->time, signing->scope.date))
		return failure_malformed(failure, "X-Amz-Date must match the signature and be near today");
	return is_known_payload(signing->payload) ||
	       failure_malformed(failure, "its kind of " PAYLOAD_FIELD " cannot be signed again");
}

/* S3 also takes its headers from the query. */
static bool query_names_source(struct slice query)
{
	SCOPED(buffer_release) struct buffer plain = buffer_growing(REQUEST_HEAD_MAX);

	percent_decode(&plain, slice_skip(query, 1));
	for (struct slice rest = buffer_slice(&plain), pair, name; rest.length;) {
		slice_cut(&rest, '&', &pair);
		slice_cut(&pair, '=', &name);
		if (slice_equal_caseless(name, SLICE(COPY_FIELD)))
			return true;
	}
	return false;
}

static bool counts_uses(const struct used_grants *used_grants)
{
	for (size_t i = 0; i < COUNT_OF(used_grants->grants); i++)
		if (used_grants->grants[i] && used_grants->grants[i]->uses_left)
			return true;
	return false;
}

/* An S3 copy reads the object that a header names, so the sandbox must be allowed to GET it. */
static bool may_copy(const struct permit *permit, const struct secret_spec *key,
                     struct slice source, struct arena *arena)
{
	SCOPED(buffer_release) struct buffer plain = buffer_growing(REQUEST_HEAD_MAX);
	SCOPED(buffer_release) struct buffer path = buffer_growing(4 * (size_t)REQUEST_HEAD_MAX);
	struct target read = {.origin = permit->target->origin, .method = SLICE("GET")};
	struct slice own_bucket = aws_endpoint_of(&read.origin.host).prefix, bucket;

	percent_decode(&plain, slice_head(source, slice_find(source, SLICE("?"))));
	source = buffer_slice(&plain);
	slice_take_prefix(&source, SLICE("/"));
	if (own_bucket.length && !(slice_cut(&source, '/', &bucket) && slice_equal(bucket, own_bucket)))
		return false;
	buffer_add_byte(&path, '/');
	percent_encode(&path, source, SLICE("/"));
	read.path = arena_copy(arena, buffer_slice(&path));

	struct verdict verdict = policy_decide(permit->sandbox, &read);
	return verdict_allows(&verdict) && !counts_uses(&verdict.used_grants) &&
	       policy_secret_scope(key, &read) == SCOPE_WITHIN;
}

static bool plan_secrets(const struct permit *permit, const struct secret_set *secret_set,
                         struct arena *arena, struct swap_plan *plan, struct failure *failure)
{
	for (enum aws_part part = 0; part < AWS_PART_COUNT; part++) {
		const struct held_secret *held_secret = held_secret_of(secret_set, part);
		if (!held_secret && part == AWS_SESSION_TOKEN)
			continue;
		if (!held_secret)
			return out_of_scope(failure, "the sandbox does not hold AWS_SECRET_ACCESS_KEY");
		if (policy_secret_scope(held_secret->spec, permit->target) != SCOPE_WITHIN)
			return out_of_scope(failure, NULL);
		if (!held_secret->value->length)
			return failure_set(failure, REASON_SECRET_UNAVAILABLE, NULL);
		swap_plan_add(plan, secret_set, held_secret, arena);
	}
	return true;
}

/* Any other session token is kept, so that the check for foreign credentials refuses it. */
static struct fields without_credentials(const struct fields *fields,
                                         const struct held_secret *token, struct arena *arena)
{
	struct fields kept = {ARENA_NEW(arena, struct field, fields->count), 0};

	for (size_t i = 0; i < fields->count; i++) {
		const struct field *field = &fields->items[i];
		bool is_own_token = token && slice_equal_caseless(field->name, SLICE(TOKEN_FIELD)) &&
		                    slice_equal(field->value, token->placeholder);
		if (!is_own_token && !slice_equal_caseless(field->name, SLICE("Authorization")))
			kept.items[kept.count++] = *field;
	}
	return kept;
}

/* A form can carry a key of its own, as a browser's upload to S3 does. */
static bool is_guarded_form(const struct permit *permit, const struct secret_spec *id,
                            const struct message *request)
{
	struct slice value = value_of(request, "Content-Type"), type;

	slice_cut(&value, ';', &type);
	return !id->allows_foreign && slice_equal(request->method, SLICE("POST")) &&
	       slice_is_listed(slice_trim(type),
	                       "multipart/form-data application/x-www-form-urlencoded") &&
	       policy_secret_names_host(id, &permit->target->origin.host);
}

bool signing_plan(struct signing *signing, const struct permit *permit,
                  const struct secret_set *secret_set, const struct message *request,
                  struct arena *arena, struct swap_plan *plan, struct fields *rest,
                  struct failure *failure)
{
	const struct held_secret *id = held_secret_of(secret_set, AWS_KEY_ID);

	if (!id)
		return true;
	if (contains(request->query, id->placeholder))
		return out_of_scope(failure, "a presigned URL is not signed again; sign in the header");
	if (!signing_is_asked(secret_set, request))
		return !is_guarded_form(permit, id->spec, request) ||
		       failure_set(failure, REASON_FOREIGN_CREDENTIAL,
		                   "an unsigned form could hold any key");
	if (!plan_secrets(permit, secret_set, arena, plan, failure) ||
	    !read_request(signing, request, id->placeholder, failure))
		return false;
	if (!sigv4_scope_fits(&signing->scope, &permit->target->origin.host))
		return out_of_scope(failure,
		                    "its signature names a region or service that is not the host's");

	struct slice source = value_of(request, COPY_FIELD);
	if (query_names_source(request->query) ||
	    (source.length &&
	     !may_copy(permit, held_secret_of(secret_set, AWS_SECRET_KEY)->spec, source, arena)))
		return out_of_scope(failure, "it copies from an object that it may not read on this host");
	*rest = without_credentials(rest, held_secret_of(secret_set, AWS_SESSION_TOKEN), arena);
	signing->wanted = true;
	return true;
}

bool signing_hash_step(struct signing *signing, struct slice body)
{
	if (!signing->wanted || signing->payload.length)
		return false;

	struct slice piece = slice_head(slice_skip(body, signing->hashed), SIGV4_STEP);
	sigv4_hasher_add(&signing->hasher, piece);
	signing->hashed += piece.length;
	if (signing->hashed < body.length)
		return true;
	signing->body_hash = sigv4_hasher_finish(&signing->hasher);
	signing->payload = sigv4_hex_slice(&signing->body_hash);
	return false;
}

bool signing_take_key(struct signing *signing, const struct secret_set *secret_set,
                      const struct sigv4_key *key)
{
	const struct held_secret *id = held_secret_of(secret_set, AWS_KEY_ID);
	const struct held_secret *token = held_secret_of(secret_set, AWS_SESSION_TOKEN);

	if (!key || !id || !id->value->length || (token && !token->value->length))
		return false;
	signing->key = *key;
	secret_assign(&signing->key_id, secret_reveal(id->value));
	if (token)
		secret_assign(&signing->token, secret_reveal(token->value));
	return true;
}

/* These three may still be dropped, split or joined on the way, so they are never signed. */
static bool is_to_be_signed(const struct signing *signing, struct slice name)
{
	if (slice_is_listed(name, "Expect Trailer Cookie"))
		return false;
	for (struct slice names = signing->names, listed; names.length;) {
		slice_cut(&names, ';', &listed);
		if (slice_equal_caseless(listed, name))
			return true;
	}
	return false;
}

struct filter *signing_apply(const struct signing *signing, struct message *request,
                             struct arena *arena)
{
	const struct sigv4_signer signer = {&signing->key, signing->scope, signing->time};
	struct fields sent = {ARENA_NEW(arena, struct field, request->fields.count + 2), 0};
	struct fields covered = {ARENA_NEW(arena, struct field, request->fields.count + 2), 0};
	struct sigv4_hex signature;

	arena->sensitive = true;
	covered.items[covered.count++] = (struct field){SLICE("Host"), request->host};
	for (size_t i = 0; i < request->fields.count; i++) {
		struct field field = request->fields.items[i];
		if (slice_is_listed(field.name, "Authorization " TOKEN_FIELD))
			continue;
		sent.items[sent.count++] = field;
		if (is_to_be_signed(signing, field.name))
			covered.items[covered.count++] = field;
	}
	if (signing->token.length)
		sent.items[sent.count++] = covered.items[covered.count++] =
			(struct field){SLICE(TOKEN_FIELD), secret_reveal(&signing->token)};

	struct sigv4_request whole = {request->method, request->path, request->query, covered,
	                              signing->payload};
	sent.items[sent.count++] = (struct field){
		SLICE("Authorization"),
		sigv4_authorize(&signer, secret_reveal(&signing->key_id), &whole, arena, &signature),
	};
	request->fields = sent;
	if (request->body == BODY_NONE ||
	    !slice_is_listed(signing->payload, CHUNKS " " CHUNKS_AND_TRAILER))
		return NULL;
	return sigv4_chunks_new(&signer, &signature,
	                        slice_is_listed(signing->payload, CHUNKS_AND_TRAILER));
}

void signing_release(struct signing *signing)
{
	list_remove(&signing->claim.link);
	explicit_bzero(&signing->key, sizeof signing->key);
	sigv4_hasher_release(&signing->hasher);
	secret_release(&signing->key_id);
	secret_release(&signing->token);
}
