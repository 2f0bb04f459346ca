/* Source lines and inlined frames from DWARF in ELF files. */
#ifndef HOST_SYMBOLS_DWARF_H
#define HOST_SYMBOLS_DWARF_H

#include "host/symbols/object_file.h"

size_t dwarf_source_frames(struct object *object, uint64_t address, struct source_frame *frames);
void dwarf_reader_free(struct dwarf_reader *reader);

#endif
