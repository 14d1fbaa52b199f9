#include "daemon/audit/seal.h"

#include "base/codec/encoding.h"
#include "base/json/writer.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"

#include <inttypes.h>
#include <jansson.h>
#include <openssl/pem.h>
#include <stdio.h>

enum {
	KEY_FILE_MAX = 64 * 1024,
	SIGNATURE_SIZE = 64,
};

DEFINE_RELEASE(signer_release, EVP_MD_CTX, EVP_MD_CTX_free)

static bool copy_text(char *to, size_t size, const char *text)
{
	return (size_t)snprintf(to, size, "%s", text) < size;
}

bool audit_seal_parse(struct audit_seal *seal, struct slice line)
{
	SCOPED(json_decrefp)
	json_t *object = json_loadb(line.data, line.length, JSON_REJECT_DUPLICATES, NULL);
	struct buffer chain = buffer_fixed(seal->position.chain, sizeof seal->position.chain);
	const char *file, *chain_text, *time, *signature;
	json_int_t version, lines, bytes;
	int last;

	if (json_unpack(object, "{s:I, s:s, s:I, s:I, s:s, s:s, s:b, s:s}", "version", &version, "file",
	                &file, "lines", &lines, "bytes", &bytes, "chain", &chain_text, "time", &time,
	                "last", &last, "signature", &signature) < 0)
		return false;
	seal->position.lines = (uint64_t)lines;
	seal->position.bytes = (uint64_t)bytes;
	seal->last = last;
	return version == AUDIT_FORMAT_VERSION && lines > 0 && bytes > 0 &&
	       hex_decode(&chain, slice_of(chain_text)) && buffer_length(&chain) == chain.capacity &&
	       audit_time_parse(slice_of(time), &seal->wall) &&
	       copy_text(seal->file, sizeof seal->file, file) &&
	       copy_text(seal->time, sizeof seal->time, time) &&
	       copy_text(seal->signature, sizeof seal->signature, signature);
}

static void add_statement(struct buffer *out, const struct audit_seal *seal)
{
	const struct audit_position *position = &seal->position;

	buffer_format(out, "keymoat audit seal %d\n%s\n%" PRIu64 "\n%" PRIu64 "\n",
	              AUDIT_FORMAT_VERSION, seal->file, position->lines, position->bytes);
	hex_encode(out, slice_make(position->chain, sizeof position->chain));
	buffer_format(out, "\n%s\n%s\n", seal->time, seal->last ? "true" : "false");
}

bool audit_seal_write(struct buffer *line, const char *name, const struct audit_position *position,
                      bool last, EVP_PKEY *seal_key)
{
	SCOPED(buffer_release) struct buffer statement = buffer_growing(SIZE_MAX);
	struct audit_seal seal = {.position = *position, .last = last};
	struct buffer time = buffer_fixed(seal.time, AUDIT_TIME_LENGTH);
	struct buffer signature = buffer_fixed(seal.signature, sizeof seal.signature);
	char chain_storage[2 * sizeof position->chain];
	struct buffer chain = buffer_fixed(chain_storage, sizeof chain_storage);

	clock_format(&time, clock_wall());
	hex_encode(&chain, slice_make(position->chain, sizeof position->chain));
	if (!copy_text(seal.file, sizeof seal.file, name))
		return false;
	add_statement(&statement, &seal);
	if (!audit_sign(&signature, buffer_slice(&statement), seal_key))
		return false;
	jsonw_open(line, NULL, '{');
	jsonw_number(line, "version", AUDIT_FORMAT_VERSION);
	jsonw_text(line, "file", name);
	jsonw_number(line, "lines", position->lines);
	jsonw_number(line, "bytes", position->bytes);
	jsonw_string(line, "chain", buffer_slice(&chain));
	jsonw_string(line, "time", buffer_slice(&time));
	jsonw_boolean(line, "last", last);
	jsonw_string(line, "signature", buffer_slice(&signature));
	jsonw_close(line, '}');
	buffer_add_byte(line, '\n');
	return !line->overflowed;
}

bool audit_seal_is_signed(const struct audit_seal *seal, EVP_PKEY *public_key)
{
	SCOPED(buffer_release) struct buffer statement = buffer_growing(SIZE_MAX);

	add_statement(&statement, seal);
	return audit_signature_holds(buffer_slice(&statement), seal->signature, public_key);
}

bool audit_sign(struct buffer *out, struct slice statement, EVP_PKEY *seal_key)
{
	SCOPED(signer_release) EVP_MD_CTX *signer = memory_require(EVP_MD_CTX_new());
	uint8_t signature[SIGNATURE_SIZE];
	size_t length = sizeof signature;

	if (EVP_DigestSignInit(signer, NULL, NULL, NULL, seal_key) != 1 ||
	    EVP_DigestSign(signer, signature, &length, (const uint8_t *)statement.data,
	                   statement.length) != 1)
		return false;
	base64_encode(out, slice_make(signature, length));
	return true;
}

bool audit_signature_holds(struct slice statement, const char *signature, EVP_PKEY *public_key)
{
	uint8_t storage[AUDIT_SIGNATURE_TEXT_SIZE];
	struct buffer bytes = buffer_fixed(storage, sizeof storage);
	EVP_MD_CTX *checker = memory_require(EVP_MD_CTX_new());
	bool holds = base64_decode(&bytes, slice_of(signature)) &&
	             EVP_DigestVerifyInit(checker, NULL, NULL, NULL, public_key) == 1 &&
	             EVP_DigestVerify(checker, storage, buffer_length(&bytes),
	                              (const uint8_t *)statement.data, statement.length) == 1;

	EVP_MD_CTX_free(checker);
	return holds;
}

EVP_PKEY *audit_public_key_load(const char *path, struct error *error)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(KEY_FILE_MAX);

	if (!file_read(path, &text, error))
		return NULL;

	BIO *input = memory_require(BIO_new_mem_buf(buffer_text(&text), -1));
	EVP_PKEY *key = PEM_read_bio_PUBKEY(input, NULL, NULL, (char[]){""});

	BIO_free(input);
	if (key && EVP_PKEY_is_a(key, "ED25519"))
		return key;
	EVP_PKEY_free(key);
	error_write(error, "%s is not an Ed25519 public key in PEM, as seal.pub is", path);
	return NULL;
}
