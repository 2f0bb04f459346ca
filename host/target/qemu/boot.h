/* Boots a target in QEMU. Commands reach this through target_open() in host/target/target.h. */
#ifndef HOST_TARGET_QEMU_BOOT_H
#define HOST_TARGET_QEMU_BOOT_H

#include "host/cli/options.h"

struct feed;
struct target_request;

enum boot_link {
    BOOT_LINK_SHM,
    BOOT_LINK_SERIAL,
};

/* Zero is the default for every field. */
struct boot_options {
    const char *disk;     /* an image or a folder; never written */
    const char *firmware; /* an OVMF image */
    const char *pmu;      /* "auto", "host", "none" or an emulated CPU */
    const char *machine;  /* "q35", "pc" or "microvm" */
    const char *until;    /* console text that ends the run with success */
    double timeout;       /* seconds after which the run fails */
    uint64_t cpus;
    uint64_t memory_mib;
    uint64_t buffer_kib; /* of the shared buffer */
    enum boot_link link;
    struct word_list qemu_arguments;
    bool quiet;   /* show neither the console nor the progress line */
    bool verbose; /* show QEMU's command line */
};

/* Exits with a message if something that the boot needs is missing. */
struct feed *boot_target(const struct target_request *wanted);

#endif
