#include "host/report/flame.h"

#include <inttypes.h>

#include "host/profile/tree.h"
#include "host/report/amount.h"
#include "host/util/array.h"
#include "host/util/escape.h"

enum {
    WIDTH = 1200,
    MARGIN = 10,
    TITLE = 42,
    NOTE = 14,
    ROW = 17,
};

static const double NARROWEST = 0.25, LETTER_WIDTH = 6.7;

struct box {
    double left, width;
    size_t depth;
    uint32_t function;
    struct profile_count count;
};

struct layout {
    struct selection selection;
    ARRAY(struct box) boxes;
    ARRAY(double) next_left; /* by depth */
    uint64_t total;
    size_t rows, heading;
};

uint32_t image_colour(const struct profile *profile, uint32_t image)
{
    static const uint32_t palette[] = {0xF2A65A, 0x7FB7E6, 0x8FCB8A, 0xE58F9B, 0xB9A0DC, 0xE8D06B,
                                       0x6FCFC3, 0xD9A27F, 0xA9BC6B, 0xE3A3D2, 0x97A8E8, 0xC7B8A1};
    const uint32_t grey = 0xBFC3C9;
    size_t rank = 0;

    if (image == PROFILE_NONE)
        return grey;

    /* Images with names get the first, most distinct colours. */
    for (uint32_t other = 0; other < profile->image_count; other++) {
        bool has = profile->images[other].has_symbols, ours = profile->images[image].has_symbols;

        rank += profile->images[other].code_end && (has != ours ? has : other < image);
    }
    return palette[rank % ARRAY_SIZE(palette)];
}

static bool place(void *context, const struct tree_node *node)
{
    struct layout *layout = context;

    layout->total = node->depth ? layout->total : node->parent.cost;
    array_slot(&layout->next_left, node->depth + 1);

    struct box box = {layout->next_left.items[node->depth],
                      percent(node->total.cost, layout->total) / 100 * (WIDTH - 2 * MARGIN),
                      node->depth, node->function, node->total};

    layout->next_left.items[node->depth] += box.width;
    layout->next_left.items[node->depth + 1] = box.left;
    if (box.width < NARROWEST)
        return false;
    array_push(&layout->boxes, box);
    layout->rows = MAX(layout->rows, node->depth + 1);
    return true;
}

static void write_label(struct output *out, const char *name, double width)
{
    size_t room = (size_t)((width - 6) / LETTER_WIDTH), length = strlen(name);
    bool is_cut = length > room;

    for (length = is_cut ? room - 2 : length;
         length && ((unsigned char)name[length] & 0xC0) == 0x80;)
        length--;

    char *shown = xasprintf("%.*s%s", (int)length, name, is_cut ? ".." : "");

    output_escaped(out, shown, ESCAPE_HTML);
    free(shown);
}

static void write_box(struct output *out, const struct layout *layout, const struct box *box,
                      uint32_t colour)
{
    const struct profile *profile = layout->selection.profile;
    const char *name = profile->functions[box->function].name;
    size_t top = layout->heading + (layout->rows - 1 - box->depth) * ROW;

    output_text(out, "<g><title>");
    output_escaped(out, name, ESCAPE_HTML);
    output_printf(out, " (%" PRIu64 " samples, %.2f%%) ",
                  mean_samples(profile, layout->selection.event, box->count),
                  percent(box->count.cost, layout->total));
    output_escaped(out, function_image_name(profile, box->function), ESCAPE_HTML);
    output_printf(
        out,
        "</title><rect x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"%d\" rx=\"2\" fill=\"#%06x\"/>",
        (double)MARGIN + box->left, top, MAX(box->width - 0.5, NARROWEST), ROW - 1, colour);
    if (box->width > 6 + 4 * LETTER_WIDTH) {
        output_printf(out, "<text x=\"%.1f\" y=\"%zu\">", (double)MARGIN + box->left + 3,
                      top + ROW - 5);
        write_label(out, name, box->width);
        output_text(out, "</text>");
    }
    output_text(out, "</g>\n");
}

void flame_write(struct output *out, const struct selection *selection,
                 const struct flame_style *style)
{
    struct layout layout = {.selection = *selection, .heading = TITLE + style->notes.count * NOTE};
    const struct profile *profile = selection->profile;

    if (selection->event != PROFILE_NONE)
        tree_walk(selection->profile,
                  &(struct tree_options){
                      .event = selection->event, .by_name = true, .frames = selection_frames},
                  place, &layout);
    output_printf(out,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
                  "font-family=\"monospace\" font-size=\"11\">\n"
                  "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n<text x=\"%d\" y=\"24\" "
                  "font-size=\"16\">",
                  WIDTH, layout.heading + layout.rows * ROW + MARGIN, MARGIN);
    output_escaped(out, style->title, ESCAPE_HTML);
    for (size_t i = 0; i < style->notes.count; i++) {
        output_printf(out, "</text>\n<text x=\"%d\" y=\"%zu\" fill=\"#555\">", MARGIN,
                      TITLE + i * NOTE);
        output_escaped(out, style->notes.items[i], ESCAPE_HTML);
    }
    output_text(out, "</text>\n");
    array_each (box, &layout.boxes)
        write_box(out, &layout, box,
                  style->colour ? style->colour(style->context, box->function)
                                : image_colour(profile, profile->functions[box->function].image));
    output_text(out, "</svg>\n");
    array_free(&layout.boxes);
    array_free(&layout.next_left);
}
