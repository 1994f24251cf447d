/* Alibaba Cloud's signature for RPC-style APIs, version 1.0. */
#pragma once

#include "core/base/arena.h"

/* `form` holds every parameter but the signature, percent-encoded, in any order. Gives base64. */
const char *alicloud_signature(struct arena *arena, const char *method, const char *form, const char *secret);
