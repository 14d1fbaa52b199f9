/* The keeper's orders to add and to remove a sandbox made at run time. */
#pragma once

#include "base/reader.h"
#include "daemon/worker/core/worker.h"

MUST_USE bool worker_add_sandbox(struct worker *worker, struct reader *body);

/* Closes its connections and listeners. Its children and attachments have gone before it. */
MUST_USE bool worker_remove_sandbox(struct worker *worker, struct reader *body);
