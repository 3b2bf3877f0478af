/* The board's functions on any Cortex-M. F_CPU is the clock that chip_start sets up. */
#include "cortex_m.h"

enum { SYSTICK_ON = 5, SYSTICK_INTERRUPT = 2, SYSTICK_MAX = 0xFFFFFF };
enum { TICKS_A_MICROSECOND = F_CPU / 1000000, TICKS_A_MILLISECOND = F_CPU / 1000 };

static volatile uint8_t received[256], received_in, received_out;
static volatile uint32_t milliseconds;
static uint32_t timer_started_at;
static unsigned serial_interrupt_number;

static void start_systick(uint32_t reload, uint32_t control) {
    SYSTICK_RELOAD = reload;
    SYSTICK_VALUE = 0;
    SYSTICK_CONTROL = control;
}

static void enable_serial_interrupt(void) {
    NVIC_ENABLE(serial_interrupt_number) = BIT(serial_interrupt_number % 32);
}

void board_init(void) {
    serial_interrupt_number = chip_start();
    enable_serial_interrupt();
    start_systick(SYSTICK_MAX, SYSTICK_ON);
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

void board_timer_start(void) {
    timer_started_at = SYSTICK_VALUE;
}

/* SysTick wraps after 16.7 million counts, far more than a model that fits can take a sample. */
uint32_t board_timer_stop(void) {
    return (timer_started_at - SYSTICK_VALUE) & SYSTICK_MAX;
}

void SysTick_Handler(void) {
    milliseconds++;
}

void board_start_clock(void) {
    start_systick(TICKS_A_MILLISECOND - 1, SYSTICK_ON | SYSTICK_INTERRUPT);
}

uint32_t board_microseconds(void) {
    uint32_t whole, ticks_left;
    do {
        whole = milliseconds;
        ticks_left = SYSTICK_VALUE;
    } while (whole != milliseconds);
    return whole * 1000 + (TICKS_A_MILLISECOND - 1 - ticks_left) / TICKS_A_MICROSECOND;
}

void board_sleep(void) {
    __asm__ volatile("dsb\n wfi" ::: "memory");
}
