/* The board's functions on any Cortex-M. F_CPU is the clock that chip_start sets up. */
#include "cortex_m.h"

enum { SYSTICK_ON_WITH_INTERRUPT = 7, SYSTICK_PERIOD = 1 << 24 };
enum { TICKS_A_MICROSECOND = F_CPU / 1000000, TICKS_A_MILLISECOND = F_CPU / 1000 };

static volatile uint8_t received[256], received_in, received_out;
static volatile uint32_t periods;
static uint32_t timer_started_at;
static unsigned serial_interrupt_number;

void SysTick_Handler(void) {
    periods++;
}

static void start_systick(uint32_t period) {
    SYSTICK_RELOAD = period - 1;
    SYSTICK_VALUE = 0;
    SYSTICK_CONTROL = SYSTICK_ON_WITH_INTERRUPT;
    periods = 0;
}

/* Returns the whole periods since the start, and gives the ticks that are left of this one. */
static uint32_t read_systick(uint32_t *ticks_left) {
    uint32_t whole;
    do {
        whole = periods;
        *ticks_left = SYSTICK_VALUE;
    } while (whole != periods);
    return whole;
}

static void enable_serial_interrupt(void) {
    NVIC_ENABLE(serial_interrupt_number) = BIT(serial_interrupt_number % 32);
}

void board_init(void) {
    serial_interrupt_number = chip_start();
    enable_serial_interrupt();
}

void serial_interrupt(void) {
    uint8_t byte;
    while ((uint8_t)(received_in + 1) != received_out) {
        if (!chip_receive(&byte)) {
            return;
        }
        received[received_in++] = byte;
    }
    /* The buffer is full: leave the byte where it is until board_read has emptied it. */
    NVIC_DISABLE(serial_interrupt_number) = BIT(serial_interrupt_number % 32);
}

bool board_has_byte(void) {
    enable_serial_interrupt();
    return received_in != received_out;
}

uint8_t board_read(void) {
    while (received_in == received_out) {
        /* Masked, an interrupt still ends the sleep, and none slips in before it. */
        __asm__ volatile("cpsid i" ::: "memory");
        enable_serial_interrupt();
        if (received_in == received_out) {
            board_sleep();
        }
        __asm__ volatile("cpsie i\n isb" ::: "memory");
    }
    return received[received_out++];
}

void board_flush(void) {
}

/* Starting afresh keeps SysTick's own interrupt out of all but the longest calls. */
void board_timer_start(void) {
    start_systick(SYSTICK_PERIOD);
    timer_started_at = SYSTICK_VALUE;
}

uint32_t board_timer_stop(void) {
    uint32_t ticks_left;
    const uint32_t whole = read_systick(&ticks_left);
    return whole * SYSTICK_PERIOD + timer_started_at - ticks_left;
}

void board_start_clock(void) {
    start_systick(TICKS_A_MILLISECOND);
}

uint32_t board_microseconds(void) {
    uint32_t ticks_left;
    const uint32_t milliseconds = read_systick(&ticks_left);
    return milliseconds * 1000 + (TICKS_A_MILLISECOND - 1 - ticks_left) / TICKS_A_MICROSECOND;
}

void board_sleep(void) {
    __asm__ volatile("dsb\n wfi" ::: "memory");
}
