#include "daemon/ipc/libraries.h"

#include "base/memory.h"

#include <ares.h>
#include <jansson.h>
#include <openssl/crypto.h>
#include <stdlib.h>

static void *allocate(size_t size)
{
	return memory_require(malloc(size ? size : 1));
}

static void *resize(void *old, size_t size)
{
	return memory_resize(old, size, 1);
}

/* Like OpenSSL's own functions, these return NULL for zero bytes. */
static void *openssl_allocate(size_t size, const char *file, int line)
{
	(void)file;
	(void)line;
	return size ? allocate(size) : NULL;
}

static void openssl_free(void *block, const char *file, int line)
{
	(void)file;
	(void)line;
	free(block);
}

static void *openssl_resize(void *old, size_t size, const char *file, int line)
{
	if (size)
		return resize(old, size);
	openssl_free(old, file, line);
	return NULL;
}

void libraries_end_without_memory(void)
{
	json_set_alloc_funcs(allocate, free);
	ares_library_init_mem(ARES_LIB_INIT_NONE, allocate, free, resize);
	/* OpenSSL declines if a preloaded library has used it already, and then keeps its defaults. */
	CRYPTO_set_mem_functions(openssl_allocate, openssl_resize, openssl_free);
}
