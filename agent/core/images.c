#include "agent/core/images.h"

#include "agent/core/requests.h"
#include "agent/core/service.h"

void agent_add_image(struct agent *agent, const struct image_record *image)
{
    const uint64_t flags = agent_lock(agent);

    journal_add(&agent->journal, EXTENSION_IMAGE, image, image_record_size(image),
                agent_now(agent));
    agent_unlock(agent, flags);
}

void agent_remove_image(struct agent *agent, struct address_range range)
{
    const uint64_t flags = agent_lock(agent);

    /* Once a CPU has answered, its samples in the image are in its ring, ahead of the map-out. */
    requests_post_to_all(agent, range);
    agent_settle(agent);

    const struct pmclog_map_out record = {
        pmclog_make_header(PMCLOG_MAP_OUT, sizeof record, agent_now(agent)), PMCLOG_KERNEL_PID, 0,
        range.start, range.end};

    journal_add_record(&agent->journal, &record.header);
    agent_unlock(agent, flags);
}
