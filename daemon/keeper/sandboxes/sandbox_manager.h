/*
 * The life of the sandboxes made at run time. Each change is stored, recorded, and then sent to the
 * workers; workers_await() tells when they all have it.
 */
#pragma once

#include "daemon/ipc/snapshot.h"
#include "policy/sandboxes/dynamic_sandbox.h"

struct keeper;

/* Part of `struct keeper`. The zero value is closed. */
struct sandbox_manager {
	bool keeps; /* of the daemons on a state folder only one does, and only it can make more */
	int lock;
	struct table terms; /* of those that expire, by name */
};

/* Serves the stored sandboxes, unless another daemon does. */
MUST_USE bool sandbox_manager_open(struct keeper *keeper, struct error *error);

/* Lets another daemon take over. This one still ends its own. */
void sandbox_manager_resign(struct keeper *keeper);

void sandbox_manager_close(struct keeper *keeper);

/* A failure changes nothing. */
MUST_USE struct dynamic_sandbox *sandbox_manager_create(struct keeper *keeper,
                                                        const struct sandbox_spec *spec,
                                                        const char *user, struct error *error);

/*
 * Ends it and its descendants, whatever the result. False if the state folder may still hold one.
 * `user` is NULL if nobody asked.
 */
MUST_USE bool sandbox_manager_remove(struct keeper *keeper, struct dynamic_sandbox *dynamic,
                                     const char *user, const char *cause, struct error *error);

/* For a reload: adds to `next` each whose template and parent it has. It fails on a clash. */
MUST_USE bool sandbox_manager_carry(struct keeper *keeper, struct snapshot *next,
                                    struct error *error);

/* Ends the others, once nothing can keep `next` from coming into force. */
void sandbox_manager_prune(struct keeper *keeper, const struct policy *next);
