/* The pattern that the Noise framework calls NK, from libsodium's parts:
 *
 *     caller: MAGIC, a fresh public key
 *     callee: a fresh public key, a proof
 *
 * The caller's fresh key is exchanged with the callee's and with the job's. The proof and the keys
 * of the seal derive from both results, so nothing recorded from one connection serves in another.
 */
#include "lib/net/handshake.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

static const char magic[crypto_kdf_CONTEXTBYTES + 1] = "iolaus/1";

enum {
    MAGIC_SIZE = sizeof magic - 1,
    HELLO_SIZE = MAGIC_SIZE + KEY_SIZE,
    REPLY_SIZE = 2 * KEY_SIZE,
};

struct handshake {
    struct event_base *loop;
    struct stream *stream;
    handshake_done *done;
    void *arg;
    bool calling;
    struct secret job; /* a caller has only its public key */
    struct key fresh_public, fresh_private;
    uint8_t message[REPLY_SIZE];
    size_t received;
};

struct session {
    struct key to_callee, to_caller, proof;
};

static bool agree(const struct handshake *own, const uint8_t *peer, struct session *session)
{
    const uint8_t *public = own->fresh_public.bytes, *private = own->fresh_private.bytes;
    const uint8_t *job_public = own->job.public_key.bytes;
    struct key shared[2], master;
    bool ok;
    if (own->calling)
        ok = !crypto_kx_client_session_keys(shared[0].bytes, NULL, public, private, peer) &&
             !crypto_kx_client_session_keys(shared[1].bytes, NULL, public, private, job_public);
    else
        ok = !crypto_kx_server_session_keys(NULL, shared[0].bytes, public, private, peer) &&
             !crypto_kx_server_session_keys(NULL, shared[1].bytes, job_public,
                                            own->job.private_key.bytes, peer);
    if (!ok)
        return false;
    crypto_generichash(master.bytes, KEY_SIZE, (const uint8_t *)shared, sizeof shared, NULL, 0);
    crypto_kdf_derive_from_key(session->to_callee.bytes, KEY_SIZE, 1, magic, master.bytes);
    crypto_kdf_derive_from_key(session->to_caller.bytes, KEY_SIZE, 2, magic, master.bytes);
    crypto_kdf_derive_from_key(session->proof.bytes, KEY_SIZE, 3, magic, master.bytes);
    sodium_memzero(shared, sizeof shared);
    sodium_memzero(&master, sizeof master);
    return true;
}

static struct seal *take_reply(struct handshake *handshake, struct session *session)
{
    if (!agree(handshake, handshake->message, session) ||
        sodium_memcmp(session->proof.bytes, handshake->message + KEY_SIZE, KEY_SIZE) != 0)
        return NULL;
    return seal_new(session->to_callee.bytes, session->to_caller.bytes);
}

static struct seal *take_hello(struct handshake *handshake, struct session *session)
{
    if (memcmp(handshake->message, magic, MAGIC_SIZE) != 0)
        return NULL;
    crypto_kx_keypair(handshake->fresh_public.bytes, handshake->fresh_private.bytes);
    if (!agree(handshake, handshake->message + MAGIC_SIZE, session))
        return NULL;
    struct key reply[] = {handshake->fresh_public, session->proof};
    stream_write(handshake->stream, reply, REPLY_SIZE);
    return seal_new(session->to_caller.bytes, session->to_callee.bytes);
}

/* Reads no more than the message, since what follows is the link's. */
static void on_readable(void *arg)
{
    struct handshake *handshake = arg;
    size_t size = handshake->calling ? REPLY_SIZE : HELLO_SIZE;
    ptrdiff_t count = stream_read(handshake->stream, handshake->message + handshake->received,
                                  size - handshake->received);
    if (count == STREAM_AGAIN)
        return;
    handshake->received += (size_t)count;
    if (count != STREAM_END && handshake->received < size)
        return;
    stream_want_input(handshake->stream, false);
    struct session session;
    struct seal *seal = NULL;
    if (count != STREAM_END)
        seal = (handshake->calling ? take_reply : take_hello)(handshake, &session);
    sodium_memzero(&session, sizeof session);
    struct link *link = seal ? link_new(handshake->loop, handshake->stream, seal) : NULL;
    if (link)
        handshake->stream = NULL;
    handshake->done(handshake->arg, link, !link && count != STREAM_END);
}

static struct handshake *begin(struct event_base *loop, struct stream *stream, handshake_done *done,
                               void *arg)
{
    static const struct stream_handler handler = {.readable = on_readable};
    struct handshake *handshake = xmalloc(sizeof *handshake);
    *handshake = (struct handshake){.loop = loop, .stream = stream, .done = done, .arg = arg};
    stream_watch(stream, &handler, handshake);
    stream_want_input(stream, true);
    return handshake;
}

struct handshake *handshake_call(struct event_base *loop, struct stream *stream,
                                 const struct key *public_key, handshake_done *done, void *arg)
{
    struct handshake *handshake = begin(loop, stream, done, arg);
    handshake->calling = true;
    handshake->job.public_key = *public_key;
    crypto_kx_keypair(handshake->fresh_public.bytes, handshake->fresh_private.bytes);
    uint8_t hello[HELLO_SIZE];
    memcpy(hello, magic, MAGIC_SIZE);
    memcpy(hello + MAGIC_SIZE, handshake->fresh_public.bytes, KEY_SIZE);
    stream_write(stream, hello, sizeof hello);
    return handshake;
}

struct handshake *handshake_answer(struct event_base *loop, struct stream *stream,
                                   const struct secret *secret, handshake_done *done, void *arg)
{
    struct handshake *handshake = begin(loop, stream, done, arg);
    handshake->job = *secret;
    return handshake;
}

void handshake_free(struct handshake *handshake)
{
    if (!handshake)
        return;
    if (handshake->stream)
        stream_free(handshake->stream);
    sodium_memzero(handshake, sizeof *handshake);
    free(handshake);
}
