/* The acts of a call to a git repository. Each comment says what the act's name is. */
#pragma once

#include "policy/inspect/inspector_spec.h"

extern const struct act_kind act_fetch;        /* none */
extern const struct act_kind act_push_start;   /* none; lists refs for a push, or is git's probe */
extern const struct act_kind act_push;         /* the ref, in full */
extern const struct act_kind act_delete;       /* the ref, in full */
extern const struct act_kind act_push_option;  /* the option, without its value */
extern const struct act_kind act_lfs_download; /* none; listing the locks counts as a download */
extern const struct act_kind act_lfs_upload;   /* the ref, if the client names one */
extern const struct act_kind act_lfs_lock;     /* the ref, if the client names one */
