#include "lib/net/secret.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

bool keys_init(struct error *error)
{
    return sodium_init() >= 0 || fail(error, "cannot initialise libsodium");
}

struct key key_random(void)
{
    struct key key;
    randombytes_buf(key.bytes, KEY_SIZE);
    return key;
}

struct key key_fingerprint(const struct key *key)
{
    struct key hash;
    crypto_generichash(hash.bytes, KEY_SIZE, (const uint8_t *)"fingerprint", strlen("fingerprint"),
                       key->bytes, KEY_SIZE);
    return hash;
}

bool key_equal(const struct key *a, const struct key *b)
{
    return sodium_memcmp(a->bytes, b->bytes, KEY_SIZE) == 0;
}

struct key_text key_format(const struct key *key)
{
    struct key_text digits;
    sodium_bin2hex(digits.text, sizeof digits.text, key->bytes, KEY_SIZE);
    return digits;
}

bool key_parse(const char *text, struct key *key)
{
    size_t size = 0;
    return strlen(text) == KEY_DIGITS &&
           sodium_hex2bin(key->bytes, KEY_SIZE, text, KEY_DIGITS, NULL, &size, NULL) == 0 &&
           size == KEY_SIZE;
}

void put_key(struct buf *out, const struct key *key)
{
    buf_add(out, key->bytes, KEY_SIZE);
}

struct key get_key(struct reader *in)
{
    struct key key;
    for (size_t i = 0; i < KEY_SIZE; i++)
        key.bytes[i] = get_u8(in);
    return key;
}

struct secret *secret_new(const struct key *seed)
{
    struct secret *secret = xmalloc(sizeof *secret);
    secret->seed = *seed;
    crypto_kx_seed_keypair(secret->public_key.bytes, secret->private_key.bytes, seed->bytes);
    return secret;
}

void secret_free(struct secret *secret)
{
    if (secret)
        sodium_memzero(secret, sizeof *secret);
    free(secret);
}
