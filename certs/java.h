/* Converts the bundle of certificates to a trust store for Java: PKCS#12, with no password. */
#pragma once

#include "base/error.h"

/* The store's name in the state folder. */
#define JAVA_STORE_FILE "bundle.p12"

/* Builds the store from the bundle in the folder `state`, unless the store is up to date. */
MUST_USE bool java_store_refresh(const char *state, struct error *error);
