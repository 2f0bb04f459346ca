#include "drivers/uart/uart.h"

#include "arch/x86_64/hw.h"

enum uart_register {
    DATA = 0,
    DIVISOR_HIGH = 1,
    FIFO_CONTROL = 2,
    LINE_CONTROL = 3,
    MODEM_CONTROL = 4,
    LINE_STATUS = 5,
};

enum {
    EIGHT_BITS = 0x03,
    DIVISOR_ACCESS = 0x80,
    FIFO_ENABLE = 0x01,
    FIFO_TRIGGER_14 = 0xC0,
    FIFO_IS_ENABLED = 0xC0,
    DTR_AND_RTS = 0x03,
    DATA_READY = 0x01,
    FIFO_EMPTY = 0x20,
    LINE_IDLE = 0x40,

    PC_CLOCK = 1843200,
    DEFAULT_BAUD = 115200,
    /* Of 16: an NMI can fall between a console's check for room and its write. */
    FIFO_BURST = 14,
    MOST_BURSTS = 8, /* an emulated port is never full */
    BITS_PER_BYTE = 10,
    MOST_IDLE_POLLS = 100000, /* a port access takes a microsecond: a full FIFO at 9600 baud */
};

static uint8_t get(const struct uart *uart, enum uart_register number)
{
    const struct uart_address *at = &uart->address;

    if (at->stride >= 4)
        return (uint8_t)hw_read32(at->base + number * at->stride);
    return at->stride ? hw_read8(at->base + number * at->stride)
                      : hw_in8((uint16_t)(at->base + number));
}

static void put(const struct uart *uart, enum uart_register number, uint8_t value)
{
    const struct uart_address *at = &uart->address;

    if (at->stride >= 4)
        hw_write32(at->base + number * at->stride, value);
    else if (at->stride)
        hw_write8(at->base + number * at->stride, value);
    else
        hw_out8((uint16_t)(at->base + number), value);
}

static bool parse_place(struct span name, uintptr_t mmio_offset, struct uart_address *address)
{
    static const struct {
        char name[6];
        uint16_t port;
    } ports[] = {{"com1", 0x3F8}, {"com2", 0x2F8}, {"com3", 0x3E8}, {"com4", 0x2E8}};
    struct span rest = name;
    uint64_t number = 0;

    if (span_is(name, "console"))
        return address->base;
    if (span_is(span_split(&rest, ':'), "mmio") && span_to_number(rest, &number)) {
        *address = (struct uart_address){.base = number + mmio_offset, .stride = 1};
        return true;
    }
    for (size_t i = 0; i < sizeof ports / sizeof *ports; i++)
        number = span_is(name, ports[i].name) ? ports[i].port : number;
    if (!number && !span_to_number(name, &number))
        return false;
    *address = (struct uart_address){.base = number,
                                     .shared = number == ports[0].port || number == ports[1].port};
    return number && number <= UINT16_MAX - 7;
}

bool uart_parse_address(struct span text, uintptr_t mmio_offset, struct uart_address *address,
                        struct message *why)
{
    const struct span name = span_split(&text, ',');

    if (!parse_place(name, mmio_offset, address))
        return message_add(why,
                           "no serial port is known as '%.*s'; give com1 to com4, a port number "
                           "or mmio:ADDRESS",
                           SPAN_ARGS(name));
    while (text.length) {
        struct span value = span_split(&text, ',');
        const struct span key = span_split(&value, '=');
        uint64_t number = 0;
        const bool has_number = span_to_number(value, &number) && number && number <= UINT32_MAX;

        if (span_is(key, "control"))
            address->shared = false;
        else if (span_is(key, "paced"))
            address->paced = true;
        else if (span_is(key, "clock") && has_number)
            address->clock = (uint32_t)number;
        else if (span_is(key, "stride") && has_number && address->stride && number <= 64)
            address->stride = (uint32_t)number;
        else
            return message_add(why, "bad serial port setting '%.*s'", SPAN_ARGS(key));
    }
    return true;
}

/* A change of rate or FIFO mode garbles bytes in flight, and a busy DesignWare port ignores it. */
static void wait_until_idle(const struct uart *uart)
{
    for (unsigned polls = 0; polls < MOST_IDLE_POLLS && !(get(uart, LINE_STATUS) & LINE_IDLE);)
        polls++;
}

static void set_line(const struct uart *uart, const uint8_t divisor[2], uint8_t line, uint8_t modem)
{
    put(uart, LINE_CONTROL, DIVISOR_ACCESS | line);
    put(uart, DATA, divisor[0]);
    put(uart, DIVISOR_HIGH, divisor[1]);
    put(uart, LINE_CONTROL, line);
    put(uart, MODEM_CONTROL, modem);
}

static void close(void *state)
{
    const struct uart *uart = state;

    wait_until_idle(uart);
    if (!uart->had_fifo && !uart->address.shared) /* a console may have come to count on it */
        put(uart, FIFO_CONTROL, 0);
    if (uart->programmed)
        set_line(uart, uart->found_divisor, uart->found_line_control, uart->found_modem_control);
}

/* An interrupted console driver may be setting the divisor, which shares the data register. */
static bool shows(const struct uart *uart, uint8_t status)
{
    const uint8_t found = get(uart, LINE_STATUS);

    return found != UINT8_MAX && (found & status) && !(get(uart, LINE_CONTROL) & DIVISOR_ACCESS);
}

static size_t write(void *state, const uint8_t *bytes, size_t size)
{
    struct uart *uart = state;
    const uint64_t now = hw_rdtsc();
    size_t written = 0;

    for (unsigned burst = 0; burst < MOST_BURSTS && written < size; burst++) {
        const size_t count = size - written < uart->burst ? size - written : uart->burst;

        if (now < uart->line_free_tsc || !shows(uart, FIFO_EMPTY))
            break;
        for (size_t i = 0; i < count; i++)
            put(uart, DATA, bytes[written++]);

        /* The FIFO empties while its last byte is still on the line. */
        if (now - uart->line_free_tsc >= uart->byte_ticks)
            uart->line_free_tsc = now;
        uart->line_free_tsc += count * uart->byte_ticks;
    }
    return written;
}

static bool read(void *state, uint8_t *byte)
{
    if (!shows(state, DATA_READY))
        return false;
    *byte = get(state, DATA);
    return true;
}

static bool has_drained(void *state)
{
    return shows(state, LINE_IDLE);
}

bool uart_open(struct uart *uart, const struct uart_address *address, uint32_t baud,
               uint64_t tsc_hz, struct transport *transport, struct message *why)
{
    static const struct transport_ops ops = {write, read, has_drained, close};
    const uint32_t top_rate = (address->clock ? address->clock : PC_CLOCK) / 16;

    *uart = (struct uart){.address = *address};
    uart->found_line_control = get(uart, LINE_CONTROL);
    uart->found_modem_control = get(uart, MODEM_CONTROL);
    if (get(uart, LINE_STATUS) == UINT8_MAX && uart->found_line_control == UINT8_MAX)
        return message_add(why, "there is no serial port at 0x%lx", address->base);
    wait_until_idle(uart);
    put(uart, LINE_CONTROL, DIVISOR_ACCESS | uart->found_line_control);
    uart->found_divisor[0] = get(uart, DATA);
    uart->found_divisor[1] = get(uart, DIVISOR_HIGH);
    put(uart, LINE_CONTROL, uart->found_line_control);

    const uint32_t found = uart->found_divisor[0] | (uint32_t)uart->found_divisor[1] << 8;
    const uint32_t wanted = baud ? baud : DEFAULT_BAUD;
    const bool is_set_up = found && (uart->found_line_control & EIGHT_BITS) == EIGHT_BITS;
    const uint32_t divisor = is_set_up && !baud ? found : (top_rate + wanted / 2) / wanted;

    uart->baud = divisor && divisor <= UINT16_MAX ? top_rate / divisor : 0;
    if (!uart->baud || (baud && (uart->baud > baud + baud / 32 || uart->baud < baud - baud / 32)))
        return message_add(why,
                           "the port cannot run at %u baud; its top rate is %u, or give ,clock=HZ",
                           wanted, top_rate);
    uart->programmed = !is_set_up || divisor != found;
    if (uart->programmed) {
        set_line(uart, (const uint8_t[]){(uint8_t)divisor, (uint8_t)(divisor >> 8)}, EIGHT_BITS,
                 uart->found_modem_control | DTR_AND_RTS);
    }
    uart->had_fifo = (get(uart, FIFO_CONTROL) & FIFO_IS_ENABLED) == FIFO_IS_ENABLED;

    /* QEMU fills the FIFO only to its trigger level, so with a low one requests trickle in. */
    if (!uart->had_fifo)
        put(uart, FIFO_CONTROL, FIFO_ENABLE | (address->shared ? 0 : FIFO_TRIGGER_14));
    uart->burst = (get(uart, FIFO_CONTROL) & FIFO_IS_ENABLED) == FIFO_IS_ENABLED ? FIFO_BURST : 1;
    uart->byte_ticks = address->paced ? tsc_hz * BITS_PER_BYTE / uart->baud + 1 : 0;
    *transport = (struct transport){&ops, uart, uart->baud, !address->shared};
    return true;
}
