#include "daemon/worker/core/tls.h"

#include "base/memory.h"
#include "certs/trust.h"
#include "daemon/wire/tls/client_hello.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <stdio.h>
#include <stdlib.h>

#define HTTP1_ONLY "\x08http/1.1"
static const unsigned char protocols[] = "\x02h2" HTTP1_ONLY;

struct tls {
	SSL_CTX *server, *client;
	EVP_MD *sha256;
	struct slice roots;
	bool roots_decoded;
	uint64_t roots_serial;
};

/* Unlike the server name callback, this also runs for a resumed or retried ClientHello. */
static int check_hello(SSL *connection, int *alert, void *unused)
{
	struct tls_scope *scope = SSL_get_app_data(connection);
	const unsigned char *extension;
	size_t length;
	struct host named;

	(void)unused;
	*alert = SSL_AD_UNRECOGNIZED_NAME;
	if (!scope)
		return SSL_CLIENT_HELLO_ERROR;
	if (!SSL_client_hello_get0_ext(connection, TLSEXT_TYPE_server_name, &extension, &length))
		return SSL_CLIENT_HELLO_SUCCESS;
	if (!client_hello_server_name(slice_make(extension, length), &named))
		return SSL_CLIENT_HELLO_ERROR;
	scope->named_another = !host_equal(&named, scope->host);
	return scope->named_another ? SSL_CLIENT_HELLO_ERROR : SSL_CLIENT_HELLO_SUCCESS;
}

static int choose_protocol(SSL *connection, const unsigned char **chosen, unsigned char *length,
                           const unsigned char *offered, unsigned offered_length, void *unused)
{
	unsigned char *match;

	(void)connection;
	(void)unused;
	/* With no protocol in common, the first request shows whether the client speaks HTTP/1. */
	if (offered_length == 0 ||
	    SSL_select_next_proto(&match, length, protocols, sizeof protocols - 1, offered,
	                          offered_length) != OPENSSL_NPN_NEGOTIATED)
		return SSL_TLSEXT_ERR_NOACK;
	*chosen = match;
	return SSL_TLSEXT_ERR_OK;
}

/* Ciphers and groups follow the host's configuration, with TLS 1.2 as the floor. */
static SSL_CTX *context_new(const SSL_METHOD *method)
{
	SSL_CTX *context = SSL_CTX_new(method);

	if (!context)
		return NULL;
	if (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION)
		SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
	SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION);
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
	return context;
}

struct tls *tls_new(struct error *error)
{
	struct tls *tls = NEW(struct tls);

	tls->server = context_new(TLS_server_method());
	tls->client = context_new(TLS_client_method());
	tls->sha256 = EVP_MD_fetch(NULL, "SHA256", NULL);
	if (!tls->server || !tls->client || !tls->sha256 ||
	    SSL_CTX_set_alpn_protos(tls->client, protocols, sizeof protocols - 1) != 0) {
		error_set(error, "cannot set up TLS: %s", ERR_error_string(ERR_get_error(), NULL));
		tls_free(tls);
		return NULL;
	}
	SSL_CTX_set_client_hello_cb(tls->server, check_hello, NULL);
	SSL_CTX_set_alpn_select_cb(tls->server, choose_protocol, NULL);
	SSL_CTX_set_num_tickets(tls->server, 1);
	SSL_CTX_set_verify(tls->client, SSL_VERIFY_PEER, NULL);
	X509_VERIFY_PARAM_set_hostflags(SSL_CTX_get0_param(tls->client),
	                                X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS |
	                                    X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
	return tls;
}

void tls_free(struct tls *tls)
{
	if (!tls)
		return;
	SSL_CTX_free(tls->server);
	SSL_CTX_free(tls->client);
	EVP_MD_free(tls->sha256);
	free(tls);
}

bool tls_set_keys(struct tls *tls, struct slice leaf_key, struct slice ticket_keys)
{
	const unsigned char *next = (const unsigned char *)leaf_key.data;
	EVP_PKEY *key = d2i_AutoPrivateKey(NULL, &next, (long)leaf_key.length);
	bool accepted = key && SSL_CTX_use_PrivateKey(tls->server, key) == 1 &&
	                SSL_CTX_set_tlsext_ticket_keys(tls->server, (void *)ticket_keys.data,
	                                               (long)ticket_keys.length) == 1;

	EVP_PKEY_free(key);
	return accepted;
}

void tls_set_roots(struct tls *tls, struct slice pem)
{
	if (!slice_equal(tls->roots, pem)) {
		tls->roots_decoded = false;
		tls->roots_serial++;
	}
	tls->roots = pem;
}

uint64_t tls_roots_serial(const struct tls *tls)
{
	return tls->roots_serial;
}

static bool bind_session(const struct tls *tls, SSL *connection, const struct tls_scope *scope)
{
	char storage[2 * (UINT8_MAX + 1)];
	struct buffer context = buffer_fixed(storage, sizeof storage);
	unsigned char digest[SSL_MAX_SID_CTX_LENGTH];

	buffer_add_counted(&context, slice_of(scope->sandbox), 1);
	buffer_add_counted(&context, host_slice(scope->host), 1);
	return EVP_Digest(storage, buffer_length(&context), digest, NULL, tls->sha256, NULL) == 1 &&
	       SSL_set_session_id_context(connection, digest, sizeof digest) == 1;
}

static SSL *discard(SSL *connection)
{
	SSL_free(connection);
	ERR_clear_error();
	return NULL;
}

SSL *tls_accept(struct tls *tls, X509 *leaf, struct tls_scope *scope)
{
	SSL *connection = memory_require(SSL_new(tls->server));

	SSL_set_accept_state(connection);
	if (SSL_use_certificate(connection, leaf) != 1 || !bind_session(tls, connection, scope) ||
	    SSL_set_app_data(connection, scope) != 1)
		return discard(connection);
	return connection;
}

void tls_forget_scope(SSL *connection)
{
	SSL_set_app_data(connection, NULL);
}

/*
 * In OpenSSL a wildcard does not match a label with an underscore, though it does in curl, Go and
 * browsers. So if the first label has an underscore, the literal name "*.DOMAIN" is accepted too.
 */
static bool accept_wildcard(X509_VERIFY_PARAM *check, const struct host *host)
{
	char wildcard[HOST_LENGTH_MAX + 1];
	struct slice domain = host_slice(host), label;

	slice_cut(&domain, '.', &label);
	/* "*.com" and "*.a_b.com" are not valid wildcards, but OpenSSL would match them as text. */
	if (!slice_has(label, '_') || !slice_has(domain, '.') || slice_has(domain, '_'))
		return true;
	snprintf(wildcard, sizeof wildcard, "*.%.*s", SLICE_ARGS(domain));
	return X509_VERIFY_PARAM_add1_host(check, wildcard, strlen(wildcard)) == 1;
}

static bool expect_host(SSL *connection, const struct host *host)
{
	X509_VERIFY_PARAM *check = SSL_get0_param(connection);

	if (host_is_address(host))
		return X509_VERIFY_PARAM_set1_ip_asc(check, host->text) == 1;
	return X509_VERIFY_PARAM_set1_host(check, host->text, host->length) == 1 &&
	       accept_wildcard(check, host) && SSL_set_tlsext_host_name(connection, host->text) == 1;
}

SSL *tls_connect(struct tls *tls, const struct host *host, bool offers_http2)
{
	if (!tls->roots_decoded) {
		X509_STORE *store = trust_store_new(tls->roots);
		if (!store)
			return NULL;
		SSL_CTX_set_cert_store(tls->client, store);
		tls->roots_decoded = true;
	}
	SSL *connection = memory_require(SSL_new(tls->client));
	SSL_set_connect_state(connection);
	if (!offers_http2 && SSL_set_alpn_protos(connection, (const unsigned char *)HTTP1_ONLY,
	                                         sizeof HTTP1_ONLY - 1) != 0)
		return discard(connection);
	return expect_host(connection, host) ? connection : discard(connection);
}

const char *tls_certificate_fault(const SSL *connection)
{
	long result = SSL_get_verify_result(connection);

	return result == X509_V_OK ? NULL : X509_verify_cert_error_string(result);
}

bool tls_chose_http2(const SSL *connection)
{
	const unsigned char *name;
	unsigned length;

	SSL_get0_alpn_selected(connection, &name, &length);
	return slice_equal(slice_make(name, length), SLICE("h2"));
}
