/* Private to core/kube: checks on tokens, certificates and keys, so that a fault is found where it was read and not
 * in a TLS handshake. No error quotes its input. */
#pragma once

#include "core/base/arena.h"
#include "core/base/error.h"

[[nodiscard]] bool secret_check_token(const char *token, struct error *err);
/* At least one certificate, in PEM. */
[[nodiscard]] bool secret_check_certificates(const char *pem, struct error *err);
[[nodiscard]] bool secret_check_key_pair(const char *cert_pem, const char *key_pem, struct error *err);
