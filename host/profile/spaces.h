/* The processes and threads, and what is mapped where, at this point of the log. */
#ifndef HOST_PROFILE_SPACES_H
#define HOST_PROFILE_SPACES_H

#include "host/profile/state.h"

struct process *process_of(struct profile *profile, int32_t pid);
uint32_t thread_of(struct profile *profile, int32_t pid, uint32_t tid);
struct space *space_of(struct profile *profile, int32_t pid);

bool space_has_room(struct profile *profile, int32_t pid); /* else it counts a record as left out */
void space_map(struct profile *profile, int32_t pid, struct image_mapping place, uint64_t tsc);
void space_unmap(struct profile *profile, int32_t pid, uint64_t start, uint64_t end, uint64_t tsc);
void space_fork(struct profile *profile, int32_t parent, int32_t child);
const struct mapping *space_find(const struct space *space, uint64_t address);

/* Forgets every mapping, process and thread. */
void spaces_reset(struct profile *profile);

#endif
