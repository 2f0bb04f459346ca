#include "agent/link/shared.h"

struct shared_link {
    struct shared_header *header;
    uint32_t sequence; /* of the request in hand */
    uint32_t repeats_served;
    char request[CONTROL_MAX_MESSAGE]; /* a copy, which the host cannot change while it is parsed */
};

static void open(void *state, size_t size, const struct link_settings *settings,
                 const struct buffer *buffer, uint64_t tsc_hz)
{
    (void)size, (void)settings, (void)tsc_hz;
    ((struct shared_link *)state)->header = buffer->header;
}

static bool receive(void *state, struct span *request)
{
    struct shared_link *link = state;
    const struct shared_mailbox *mailbox = &link->header->request;

    link->sequence = __atomic_load_n(&mailbox->sequence, __ATOMIC_ACQUIRE);
    if (link->sequence == link->header->reply.sequence)
        return false;

    const uint32_t length = __atomic_load_n(&mailbox->length, __ATOMIC_RELAXED);

    *request = (struct span){link->request, length <= sizeof link->request ? length : 0};
    __builtin_memcpy(link->request, mailbox->bytes, request->length);
    return true;
}

static void reply(void *state, const struct control_reply *answer, uint32_t size)
{
    const struct shared_link *link = state;
    struct shared_mailbox *mailbox = &link->header->reply;

    __builtin_memcpy(mailbox->bytes, answer, size);
    mailbox->length = size;
    __atomic_store_n(&mailbox->sequence, link->sequence, __ATOMIC_RELEASE);
}

static bool wants_repeat(void *state)
{
    struct shared_link *link = state;
    const uint32_t served = link->repeats_served;

    link->repeats_served = __atomic_load_n(&link->header->repeat_request, __ATOMIC_ACQUIRE);
    return link->repeats_served != served;
}

const struct link_ops shared_link_ops = {
    .least_memory = sizeof(struct shared_link),
    .open = open,
    .receive = receive,
    .reply = reply,
    .wants_repeat = wants_repeat,
};
