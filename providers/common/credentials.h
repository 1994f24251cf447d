/* The provider's current credentials: fetched on first use, renewed ahead of their expiry, and fetched again when a
 * file that they came from changes. */
#pragma once

#include "core/base/file_stamps.h"
#include "providers/common/job.h"

struct credentials {
    const char *identity; /* for messages, so never a secret: "role arn:aws:iam::1:role/autoscaler" */
    const char *remedy;   /* what to check if they are refused */
    const char *key_id, *secret;
    const char *token; /* a bearer token, or the one that goes with temporary keys */
    double lifetime;   /* seconds from now; 0 means for ever */
};

/* Zeroed at first. */
struct credential_cache {
    struct arena arena;
    struct credentials current; /* valid until `expires_at` */
    struct fault failure;       /* of the last attempt, if its message is set */
    double renew_at, expires_at;
    file_stamp_list files;
    bool renewing;
    struct subprocess *program; /* set while signing in waits for one; see credential_program.h */
};

[[nodiscard]] bool credentials_get(struct cloud_job *job, struct credentials *credentials);
/* Notes that the cloud has refused these credentials, so the next credentials_get fetches new ones. */
void credentials_reject(struct cloud_job *job, const struct credentials *credentials);

/* The functions below are for a provider's `sign_in`. */

/* Makes the credentials that are being fetched expire when this file changes or appears. */
void credentials_watch(struct cloud_job *job, const char *path);
/* Watches a file that signing in has itself just written, so that this write does not count as a change. */
void credentials_watch_anew(struct cloud_job *job, const char *path);
/* The trimmed text of a file, which is watched and treated as a secret. */
[[nodiscard]] const char *credentials_read_file(struct cloud_job *job, const char *path);
/* A JSON Web Token, signed with RS256 and treated as a secret. `key_name` is the header's member for `key_id`. NULL,
 * with no fault set, unless `key` is an RSA private key in PEM form. */
const char *credentials_sign_jwt(struct cloud_job *job, const char *key, const char *key_name, const char *key_id,
                                 const cJSON *claims);
/* Sets the lifetime from an instant on the cloud's clock. */
void credentials_expire_at(struct credentials *credentials, double instant);
/* Checks the long-lived keys that the caller has filled in from `source`. Sets the identity and the remedy. */
[[nodiscard]] bool credentials_check_keys(struct cloud_job *job, const char *source, struct credentials *credentials);
/* Reads temporary keys from a reply: AccessKeyId, Expiration, and the members that hold the secret and the token. */
[[nodiscard]] bool credentials_take_keys(struct cloud_job *job, const cJSON *reply, const char *secret_key,
                                         const char *token_key, struct credentials *credentials);
/* Takes OAuth's access_token and expires_in, or Google's accessToken and expireTime. A NULL reply is a failed call. */
[[nodiscard]] bool credentials_take_token(struct cloud_job *job, const cJSON *reply, struct credentials *credentials);
