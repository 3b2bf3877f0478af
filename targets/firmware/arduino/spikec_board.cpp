/* An AVR Arduino, for firmware with a main() of its own. It takes Timer1 and stops millis(). */
#include "spikec_board.h"

#include <Arduino.h>
#include <avr/sleep.h>

static volatile uint16_t timer_overflows;

ISR(TIMER1_OVF_vect) {
    timer_overflows++;
}

void board_init(void) {
    init();
    TIMSK0 = 0; /* its interrupt would be counted as the model's work */
    TCCR1A = 0;
    TCCR1B = _BV(CS10);
    Serial.begin(115200);
}

bool board_has_byte(void) {
    return Serial.available();
}

uint8_t board_read(void) {
    for (;;) {
        cli();
        if (Serial.available()) {
            sei();
            return (uint8_t)Serial.read();
        }
        /* The instruction after SEI always runs, so no byte slips in before the sleep. */
        sleep_enable();
        sei();
        sleep_cpu();
        sleep_disable();
    }
}

void board_write(uint8_t byte) {
    Serial.write(byte);
}

void board_flush(void) {
    Serial.flush();
}

void board_timer_start(void) {
    timer_overflows = 0;
    TCNT1 = 0;
    TIFR1 = _BV(TOV1);
    TIMSK1 = _BV(TOIE1);
}

uint32_t board_timer_stop(void) {
    TIMSK1 = 0;
    const uint16_t count = TCNT1;
    const bool overflow_pending = (TIFR1 & _BV(TOV1)) && count < 0x8000;
    return (uint32_t)(timer_overflows + overflow_pending) << 16 | count;
}
